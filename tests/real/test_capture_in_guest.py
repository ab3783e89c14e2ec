"""A capture made under a real kernel replays here as the guest scraped it."""
import base64
import io
import tarfile

import pytest

from real.rigs.guest import boot_busybox
from real.rigs.stage import PAGE, Stage
from support.exporter import metrics
from support.scrape import Scrape

MOVING = ("host_", "collector_duration", "workload_footprint", "workload_cgroup", "device_headroom",
          "device_limit_headroom")


@pytest.fixture(scope="module")
def stage(tmp_path_factory):
    with boot_busybox(tmp_path_factory.mktemp("guest")) as guest:
        stage = Stage(guest)
        stage.act(f"join {stage.service('a')} user 1000 0 open fill 33 pause")
        stage.act(f"join {stage.service('b')} user 1001 0 open fill 7 thread pause")
        # As in a container that was given the node under another number.
        guest.run("mv /dev/dri/renderD128 /dev/dri/renderD140")
        yield stage


def steady(scrape):
    return {key: value for key, value in scrape.series.items() if not key[0].startswith(MOVING)}


@pytest.mark.parametrize("uid, hidepid, pages", [
    (0, 0, {"a.service": 33, "b.service": 7}), (1000, 0, {"a.service": 33}), (1000, 2, {"a.service": 33})])
def test_the_replay_is_the_guests_scrape(stage, tmp_path, uid, hidepid, pages):
    def exporter(command):
        user = f"user {uid} 0" if uid else ""
        return stage.guest.run(f"actor {user} exec gpumem_exporter {command} --scrape.timeout=30s")

    stage.guest.run(f"mount -o remount,hidepid={hidepid} /proc; chmod 1777 /tmp")
    exporter(f"capture /tmp/saved{uid}.{hidepid}")
    live = Scrape(exporter("metrics").encode())
    packed = base64.b64decode(stage.guest.run(f"tar -C /tmp/saved{uid}.{hidepid} -cz . | base64"))
    with tarfile.open(fileobj=io.BytesIO(packed)) as archive:
        archive.extractall(tmp_path)

    replayed = metrics("--replay", tmp_path)
    held = {labels["workload"]: value / PAGE for labels, value in replayed.find("workload_used_bytes")}
    assert held == pages
    assert {labels["device"] for labels, _ in live.find("workload_used_bytes")} == {"testdrm"}
    assert steady(replayed) == steady(live)
    assert replayed.unknowns == live.unknowns
    assert replayed.get("host_memory_size_bytes") == live.get("host_memory_size_bytes")
