"""What keeps a large machine cheap must not change an answer."""
import json

import pytest

from support import MIB
from support.exporter import metrics, run, snapshot


@pytest.mark.parametrize("pattern, claimed", [
    ("*", 7), ("lab-*", 1), ("*-b.service", 2), ("?ab-*", 3), ("[lw]*", 5), ("*[!a].service", 6), ("*b-*.s*", 7),
    ("web-c.service", 4), ("lab", 0)])
def test_a_tenants_pattern_may_have_its_wildcards_anywhere(machine, pattern, claimed):
    apu = machine.apu()
    for mib, name in (1, "lab-a"), (2, "cab-b"), (4, "web-c"):
        machine.process(100 + mib, "job", machine.service(f"{name}.service")).client(apu, mib * MIB)
    config = machine.write("config.yaml", json.dumps({"tenants": [
        {"name": "first", "workloads": [pattern]}, {"name": "rest", "workloads": ["*"]}]}))
    assert metrics(machine.flag, "--config.file", config).by("tenant", "tenant_used_bytes") == {
        "first": claimed * MIB, "rest": (7 - claimed) * MIB}


def test_clients_of_a_gpu_that_is_not_listed_are_summed(machine):
    machine.apu()
    gone = machine.discrete()
    for pid in 100, 200:
        machine.process(pid, "job").client(gone, vram=pid * MIB)
    machine.unplug(gone)
    assert metrics(machine.flag).get("workload_used_bytes", device=gone.address, region="vram") == 300 * MIB


def test_a_long_name_in_a_later_column_does_not_widen_status(machine):
    machine.process(100, "job").client(machine.apu(), MIB)
    saved = snapshot(machine.flag)
    widths = []
    for length in 100, 250:
        saved["workloads"][0]["uses"][0]["device"] = "x" * length
        shown = run("status", "--snapshot", machine.write("saved.json", json.dumps(saved))).stdout
        assert "xx...xx" in shown
        widths.append(max(map(len, shown.splitlines())))
    assert widths[0] == widths[1]
