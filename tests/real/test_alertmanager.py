"""The shipped rules and example configuration, with their waits cut short, deliver to a webhook."""
import contextlib
import json
import re

import pytest

from real.rigs.daemon import daemon, fetch, free_address
from real.rigs.prometheus import run_prometheus
from support import GIB, REPO, rules
from support.exporter import serve, wait_for
from support.mock_server import MockServer


@pytest.fixture
def webhook():
    with MockServer({"/chat": {}, "/pager": {}}) as server:
        yield server


@pytest.fixture
def alertmanager(tmp_path, webhook):
    text = (REPO / "alerts/alertmanager.yml").read_text().replace("http://127.0.0.1:5001", webhook.url)
    (tmp_path / "am.yml").write_text(re.sub(r"(group_wait|group_interval): \w+", r"\1: 1s", text))
    address = free_address()
    with daemon(["prometheus-alertmanager", f"--config.file={tmp_path}/am.yml", "--cluster.listen-address=",
                 f"--storage.path={tmp_path}/am", f"--web.listen-address={address}"],
                f"http://{address}/-/ready", tmp_path / "am.log"):
        yield address


def delivered(webhook):
    return {(request.path, alert["labels"]["alertname"], alert["status"]): alert["annotations"]["summary"]
            for request in webhook.requests for alert in json.loads(request.body)["alerts"]}


def states(alertmanager):
    return {alert["labels"]["alertname"]: alert["status"]["state"]
            for alert in json.loads(fetch(f"http://{alertmanager}/api/v2/alerts"))}


def test_gtt_fills_pages_and_resolves(machine, tmp_path, webhook, alertmanager):
    apu = machine.apu(gtt_total=60 * GIB)
    machine.kfd_node(apu, num_cp_queues=1)
    runner = machine.process(100, "runner", machine.service("llm.service"))

    def hold(gib, available):
        runner.remove("fd")
        apu.counters(gtt_used=gib * GIB)
        runner.client(apu, gib * GIB)
        machine.meminfo(MemAvailable=available * GIB)

    def await_delivery(*key):
        return wait_for(lambda: delivered(webhook).get(key), 60)

    hold(8, 48)
    for pid in 200, 300:
        machine.kfd_process(pid, apu)
    (tmp_path / "rules.yml").write_text(re.sub(r"for: \w+", "for: 2s", rules.FILE.read_text()))
    with contextlib.ExitStack() as running:
        exporter = running.enter_context(serve(machine.flag))
        with run_prometheus(tmp_path / "prometheus", exporter.url, ["--rules.alert.resend-delay=1s"],
                            rule_files=[str(tmp_path / "rules.yml")],
                            alerting={"alertmanagers": [{"static_configs": [{"targets": [alertmanager]}]}]}):
            wait_for(lambda: states(alertmanager) == {"GpumemQueuesOversubscribed": "active"}, 60)
            hold(56, 6)
            assert "4GiB of GTT left under gtt_size" in await_delivery("/chat", "GpumemGttHeadroomLow", "firing")
            assert not webhook.count("/pager")

            hold(59, 1)
            page = await_delivery("/pager", "GpumemGttHeadroomCritical", "firing")
            assert "1GiB of host_ram left" in page and f"{59 / 64:.2%}" in page and "llm.service" in page
            assert states(alertmanager)["GpumemGttHeadroomLow"] == "suppressed"

            hold(8, 48)
            await_delivery("/pager", "GpumemGttHeadroomCritical", "resolved")
            running.close()
            await_delivery("/chat", "GpumemExporterDown", "firing")
    assert {name for _, name, _ in delivered(webhook)} == {
        "GpumemGttHeadroomLow", "GpumemGttHeadroomCritical", "GpumemExporterDown"}


def test_a_dead_exporter_silences_its_own_machine_alone(alertmanager):
    alerts = [("GpumemExporterDown", "warning", "dead"), ("GpumemHostStalling", "critical", "dead"),
              ("GpumemHostSwapping", "warning", "other"), ("SomeoneElses", "warning", "dead")]
    request = [{"labels": {"alertname": name, "severity": severity, "instance": instance}}
               for name, severity, instance in alerts]
    fetch(f"http://{alertmanager}/api/v2/alerts", request)
    wait_for(lambda: states(alertmanager) == {"GpumemExporterDown": "active", "GpumemHostStalling": "suppressed",
                                              "GpumemHostSwapping": "active", "SomeoneElses": "active"})
