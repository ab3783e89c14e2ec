"""A bad file makes only the values that depend on it unknown, and they come back with it."""
import time

import pytest

from support import GIB
from support.exporter import UNPRIVILEGED, metrics, serve, wait_for

APU = "sys/devices/pci0000:00/0000:c5:00.0"
HEADROOM = {"device_limit_headroom_bytes", "device_headroom_bytes"}
HOST = {"host_memory_size_bytes", "host_memory_available_bytes", "host_swap_size_bytes",
        "host_swap_used_bytes"}
LEDGER, UNATTRIBUTED = {"host_ledger_bytes"}, {"device_unattributed_bytes"}
# file: (metrics that must go unknown, others that may)
DEPENDENTS = {
    f"{APU}/mem_info_gtt_used": ({"device_used_bytes", "vulkan_heap_budget_bytes"} | HEADROOM | LEDGER
                                 | UNATTRIBUTED, set()),
    f"{APU}/mem_info_gtt_total": ({"device_size_bytes", "vulkan_heap_size_bytes"} | HEADROOM,
                                  {"vulkan_heap_budget_bytes"}),
    f"{APU}/mem_info_vram_used": ({"device_used_bytes", "device_headroom_bytes"} | UNATTRIBUTED, set()),
    "proc/meminfo": (HOST | HEADROOM | LEDGER, {"host_cma_free_bytes"}),
    "proc/vmstat": ({"host_oom_kills_total"}, set()),
    "proc/pressure/memory": ({"host_memory_stalled_seconds_total"}, set()),
    "sys/kernel/debug/ttm/page_pool": ({"ttm_pool_bytes"} | LEDGER, set()),
}
FAULTS = [
    ("absent", lambda machine, name: machine.remove(name)),
    ("malformed", lambda machine, name: machine.write(name, "")),
    ("malformed", lambda machine, name: machine.write(name, b"12\xff\x00garbage\n")),
    ("malformed", lambda machine, name: machine.write(name, "1" * 2000000)),
    ("denied", lambda machine, name: machine.write(name, "1\n", mode=0)),
]


@pytest.fixture
def apu(machine):
    machine.ttm_limit(40 * GIB)
    machine.ttm_pool(0)
    return machine.apu()


@pytest.mark.parametrize("name", DEPENDENTS)
def test_each_fault_on_each_file(machine, apu, name):
    def check(reason):
        figures = server.scrape().figures()
        changed = {key: value for key, value in figures.items() if healthy.get(key) != value}
        # The ledger's last part takes in whatever went unknown.
        changed.pop(("host_ledger_bytes", frozenset({("part", "other")})), None)
        assert set(changed.values()) == {reason}, changed
        assert must <= {metric for metric, _ in changed} <= must | may

    must, may = DEPENDENTS[name]
    content = (machine.path / name).read_bytes()
    with serve(machine.flag, "--scrape.timeout=500ms", prefix=UNPRIVILEGED) as server:
        healthy = server.scrape().figures()
        for reason, spoil in FAULTS:
            spoil(machine, name)
            check(reason)
            machine.write(name, content)
            assert server.scrape().figures() == healthy
        with machine.hanging(name):
            check("timeout")
        wait_for(lambda: server.scrape().figures() == healthy)


def test_counters_that_do_not_parse_or_cannot_be_true(machine, apu):
    cases = [("gtt", "0\n", 0), ("gtt", b"4096\n" + bytes(4091), 4096), ("gtt", 34 * GIB, 34 * GIB),
             ("gtt", 34 * GIB + 1, "implausible"), ("gtt", 2 ** 64 - 1, "implausible"),
             ("gtt", 10 ** 30, "implausible"), ("vram", GIB // 2, GIB // 2),
             ("vram", GIB // 2 + 1, "implausible"),
             *(("gtt", text, "malformed") for text in ("-1\n", "1.5\n", "0x10\n", "12 kB\n", "1\n2\n"))]
    with serve(machine.flag) as server:
        for file, content, expected in cases:
            apu.write(f"mem_info_{file}_used", content)
            region = "gtt" if file == "gtt" else "carveout"
            assert server.scrape().get("device_used_bytes", region=region) == expected, content


def test_an_unreadable_limit_makes_headroom_unknown(machine, apu):
    machine.write("sys/module/ttm/parameters/pages_limit", "many\n")
    scrape = metrics(machine.flag)
    assert scrape.get("device_headroom_bytes", region="gtt") == "malformed"
    assert scrape.get("device_limit_headroom_bytes", limit="gtt_size") == 24 * GIB
    assert scrape.get("collector_state", collector="amdgpu", state="available") == 1
    assert scrape.labels("collector_state", collector="ttm")["state"] == "degraded"


def test_an_unreadable_class_folder_is_not_a_machine_without_gpus(machine, apu):
    (machine.path / "sys/class/drm").chmod(0)
    assert metrics(machine.flag, prefix=UNPRIVILEGED).get("device_used_bytes") == "denied"


@pytest.mark.threads
def test_a_stuck_counter_costs_only_itself(machine, apu):
    def used():
        return server.scrape().by("device", "device_used_bytes", region="gtt")

    others = {machine.discrete(f"0000:{bus}:00.0", gtt_used=GIB).address: GIB for bus in ("03", "e3")}
    with serve(machine.flag) as server:
        assert used() == {apu.address: 8 * GIB, **others}
        with apu.hanging("mem_info_gtt_used"):
            start = time.monotonic()
            assert used() == {apu.address: "timeout", **others}
            assert 0.8 < time.monotonic() - start < 3
            threads = server.count("task")
            for _ in range(20):
                assert used() == {apu.address: "timeout", **others}
            assert server.count("task") <= threads + 1
        wait_for(lambda: used() == {apu.address: 8 * GIB, **others})


@pytest.mark.threads
def test_a_stuck_reader_does_not_prevent_exit(machine, apu):
    with apu.hanging("mem_info_gtt_used"):
        flags = machine.flag, "--scrape.timeout=500ms"
        assert metrics(*flags).get("device_used_bytes", region="gtt") == "timeout"
        with serve(*flags) as server:
            assert server.scrape().get("device_used_bytes", region="gtt") == "timeout"
