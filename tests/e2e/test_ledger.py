"""The ledger, which splits MemTotal. A made-up machine has 64 GiB, of which 48 are available."""
from support import GIB, KIB, MIB
from support.exporter import UNPRIVILEGED, metrics


def check(machine, total=64 * GIB, **parts):
    """`other` must be the rest, and take in the parts that are unknown."""
    parts = {"available": 48 * GIB, "anon": 512 * MIB, "shmem": 128 * MIB, **parts}
    other = total - sum(size for size in parts.values() if isinstance(size, int))
    assert metrics(machine.flag, prefix=UNPRIVILEGED).by("part", "host_ledger_bytes") == {
        **parts, "other": other}


def test_gtt_of_every_device_is_host_ram_and_vram_is_not(machine):
    machine.apu(gtt_used=8 * GIB)
    machine.discrete(gtt_used=GIB)
    machine.ttm_pool(2 * GIB)
    check(machine, gpu=9 * GIB, gpu_pool=2 * GIB)
    (machine.path / "sys/kernel/debug").chmod(0)
    check(machine, gpu=9 * GIB, gpu_pool="denied")


def test_gpu_memory_in_shmem_is_counted_once(machine):
    machine.meminfo(Shmem=3 * GIB)
    machine.ttm_pool(0)
    machine.process(100, "app").client(machine.intel(), 2 * GIB)
    machine.process(200, "app").client(machine.intel("0000:0a:00.0", "xe"), 4 * GIB, vram=GIB)
    check(machine, gpu=6 * GIB, gpu_pool=0, shmem=GIB)
    (machine.process(300, "hidden").path / "fd").chmod(0)
    assert metrics(machine.flag, prefix=UNPRIVILEGED).get("host_ledger_bytes", part="gpu") == "incomplete"


def test_parts_that_overlap_still_sum(machine):
    machine.apu(gtt_used=15 * GIB)
    machine.ttm_pool(2 * GIB)
    check(machine, gpu=15 * GIB, gpu_pool=GIB, anon=0, shmem=0)


def test_case_10_the_pool_keeps_what_the_server_freed(machine):
    total = 31834767 * KIB
    machine.meminfo(MemTotal=total, MemAvailable=12 * GIB, MemFree=10 * GIB)
    machine.intel(driver="xe")
    machine.ttm_pool(16 * GIB)
    check(machine, total, available=12 * GIB, gpu=0, gpu_pool=16 * GIB)
    scrape = metrics(machine.flag)
    assert not scrape.find("workload_info") and not scrape.find("device_unattributed_bytes")


def test_a_containers_meminfo_gives_no_ledger(machine):
    machine.apu()
    machine.lxcfs()
    ledger = metrics(machine.flag).by("part", "host_ledger_bytes")
    assert {ledger[part] for part in ("available", "anon", "shmem", "other")} == {"containerized"}
