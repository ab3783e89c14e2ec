"""The alert rules, on their own tests and on what the exporter really says of a machine."""
import json
import re
import subprocess

import pytest
import yaml

from support import GIB, MIB, REPO, rules
from support.exporter import UNPRIVILEGED, metrics
from support.mock_server import ollama_blob, ollama_model, ollama_routes

TESTS = REPO / "alerts/rules_test.yml"


def promtool_test(path):
    result = subprocess.run(["promtool", "test", "rules", path], capture_output=True, text=True, timeout=200)
    assert result.returncode == 0, result.stdout + result.stderr


def test_the_rules_pass_their_tests():
    promtool_test(TESTS)


def test_each_alert_has_a_severity_a_runbook_a_firing_test_and_a_near_miss():
    tests = {test["name"]: test for test in yaml.safe_load(TESTS.read_text())["tests"]}
    sections = re.findall(r"(?m)^### (\w+)$", (REPO / "docs/alerts.md").read_text())
    assert sorted(sections) == sorted(tests) == sorted(rules.ALERTS)
    for name, rule in rules.ALERTS.items():
        given = {re.search(r'instance="(.*?)"', row["series"])[1] for row in tests[name]["input_series"]}
        fired = {alert["exp_labels"]["instance"] for check in tests[name]["alert_rule_test"]
                 for alert in check.get("exp_alerts", [])}
        assert fired and fired < given, name
        assert rule["labels"]["severity"] in ("info", "warning", "critical")
        assert rule["annotations"]["runbook"] == f"docs/alerts.md#{name.lower()}"


@pytest.fixture
def expect(tmp_path):
    """Holds a scrape steady for 40 minutes, and checks which alerts fire and how many of each."""
    def check(scrape, **counts):
        lines = [line.rsplit(" ", 1) for line in scrape.text.splitlines() if not line.startswith("#")]
        (tmp_path / "test.yml").write_text(json.dumps({"rule_files": [str(rules.FILE)], "tests": [{
            "interval": "1m",
            "input_series": [{"series": series, "values": f"{value}+0x40"} for series, value in lines],
            "promql_expr_test": [{
                "expr": 'count by (alertname) (ALERTS{alertstate="firing"})', "eval_time": "40m",
                "exp_samples": [{"labels": f'{{alertname="Gpumem{name}"}}', "value": count}
                                for name, count in counts.items()]}]}]}))
        promtool_test(tmp_path / "test.yml")
    return check


def test_the_sample_machine_and_one_with_no_gpu_are_quiet(machine, expect):
    expect(metrics("--replay", REPO / "testdata/strix-halo"))
    expect(metrics(machine.flag))


def test_case_1_a_full_carveout_is_quiet(machine, expect):
    machine.meminfo(MemTotal=126 * GIB, MemAvailable=78 * GIB)
    apu = machine.apu(vram_total=2147483648, vram_used=2123862016, gtt_total=133143986176, gtt_used=40 * GIB)
    machine.process(100, "model").client(apu, 40 * GIB, 2000 * MIB)
    expect(metrics(machine.flag))


def test_a_nearly_full_gtt_on_a_healthy_host_only_warns(machine, expect):
    machine.meminfo(MemTotal=126 * GIB, MemAvailable=12 * GIB)
    machine.process(100, "model").client(machine.apu(gtt_total=110 * GIB, gtt_used=109 * GIB), 109 * GIB)
    expect(metrics(machine.flag), GttHeadroomLow=1)


def test_case_9_pods_fill_the_host(machine, expect):
    machine.meminfo(MemTotal=16 * GIB, MemAvailable=GIB, MemFree=GIB)
    apu = machine.apu(gtt_total=8 * GIB, gtt_used=5046796288)
    for pid, name, size in (100, "a", 3072 * MIB), (200, "b", 1700 * MIB):
        machine.process(pid, "embed", machine.pod(f"ml/{name}/c", 300 * MIB, 2 * GIB)).client(apu, size)
    expect(metrics(machine.flag), GttHeadroomCritical=1, WorkloadOverLimit=1)


def test_an_intel_machine_can_page_and_a_blind_one_is_quiet(machine, expect):
    machine.meminfo(MemTotal=32 * GIB, MemAvailable=GIB, MemFree=GIB)
    machine.process(100, "model").client(machine.intel(driver="xe"), 24 * GIB)
    expect(metrics(machine.flag), GttHeadroomLow=1, GttHeadroomCritical=1)
    (machine.process(200, "hidden").path / "fd").chmod(0)
    expect(metrics(machine.flag, prefix=UNPRIVILEGED))


def test_case_11_vram_with_no_holder(machine, expect):
    for bus in range(1, 9):
        machine.discrete(f"0000:0{bus}:00.0", vram_total=274861129728, vram_used=48350887936)
    expect(metrics(machine.flag), MemoryWithoutHolder=8)
    (machine.process(200, "hidden").path / "fd").chmod(0)
    expect(metrics(machine.flag, prefix=UNPRIVILEGED))


def test_case_12_queues(machine, expect):
    card = machine.discrete(vram_used=0)
    machine.kfd_node(card)
    for pid in 100, 200:
        machine.kfd_process(pid, card, compute=3, sdma=1)
    expect(metrics(machine.flag))
    machine.kfd_process(300, card, compute=3, sdma=1)
    expect(metrics(machine.flag), QueuesOversubscribed=1)


def test_case_15_the_kernel_disagrees(machine, ollama, expect):
    ollama.routes = ollama_routes(ollama_model("big", 44000000000))
    machine.process(100, "ollama", arguments=["serve"])
    runner = machine.process(101, "ollama", arguments=["runner", "--model", ollama_blob("big")], parent=100)
    runner.client(machine.apu(gtt_used=64 * MIB), 8 * MIB)
    expect(metrics(machine.flag, ollama.flag), ClaimDiffers=1)
