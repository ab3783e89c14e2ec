"""States that users have met, and the headroom worked out by hand for each."""
import pytest

from support import GIB, KIB, MIB
from support.exporter import metrics

LIMITS = ("gtt_size", "ttm_limit", "host_ram")
IDLE = 64 * MIB


# The last column is the headroom in GiB under each limit.
@pytest.mark.parametrize("gtt_total, gtt_used, available_gib, expected_gib", [
    pytest.param(133143986176, 42949672960, 78, (84, 84, 78), id="gtt-in-use-is-not-taken-off-twice"),
    pytest.param(16374562816, IDLE, 23.1, (15.19, 15.19, 23.1), id="beside-a-large-carve-out"),
    pytest.param(67075309568, IDLE, 120, (62.41, 62.41, 120), id="default-half-of-ram"),
    pytest.param(133143986176, IDLE, 113, (123.94, 123.94, 113), id="limits-exceed-ram"),
    pytest.param(128849018880, IDLE, 118, (119.94, 119.94, 118), id="vulkan-shows-less"),
    pytest.param(103079215104, IDLE, 110, (95.94, 95.94, 110), id="container-given-the-hosts-meminfo"),
    pytest.param(8589934592, 5046796288, 1, (3.3, 3.3, 1), id="slow-leak"),
    pytest.param(118111600640, IDLE, 79, (109.94, 109.94, 79), id="model-not-on-the-gpu"),
    pytest.param(32 * GIB, 33 * GIB, 20, (0, 0, 20), id="slightly-overcommitted"),
])
def test_the_least_limit_binds(machine, gtt_total, gtt_used, available_gib, expected_gib):
    machine.meminfo(MemTotal=128 * GIB, MemAvailable=int(available_gib * GIB))
    machine.apu(gtt_total=gtt_total, gtt_used=gtt_used)
    machine.ttm_limit(gtt_total)
    machine.ttm_pool(0)
    scrape = metrics(machine.flag)
    limits = scrape.by("limit", "device_limit_headroom_bytes")
    assert tuple(round(limits[name] / GIB, 2) for name in LIMITS) == expected_gib
    assert scrape.get("device_headroom_bytes", region="gtt") == min(limits.values())


@pytest.mark.parametrize("size, used, room", [(2147483648, 2123862016, 23621632),
                                              (103079215104, 25631309824, 77447905280)])
def test_host_ram_does_not_limit_the_carve_out(machine, size, used, room):
    machine.apu(vram_total=size, vram_used=used)
    assert metrics(machine.flag).get("device_headroom_bytes", region="carveout") == room


def test_the_dkms_copy_of_ttm_is_the_one_that_limits(machine):
    machine.meminfo(MemTotal=124 * GIB, MemAvailable=117 * GIB)
    machine.apu(gtt_total=120 * GIB, gtt_used=2 * GIB)
    machine.ttm_limit(120 * GIB)
    machine.ttm_limit(62 * GIB, module="amdttm")
    assert metrics(machine.flag).get("device_headroom_bytes", region="gtt") == 60 * GIB


def test_a_containers_meminfo_is_not_the_hosts(machine):
    machine.meminfo(MemTotal=8 * GIB, MemFree=GIB, MemAvailable=6 * GIB)
    machine.lxcfs()
    machine.apu(gtt_total=96 * GIB, gtt_used=IDLE)
    machine.ttm_limit(96 * GIB)
    scrape = metrics(machine.flag)
    assert scrape.by("limit", "device_limit_headroom_bytes") == dict(
        zip(LIMITS, (96 * GIB - IDLE, 96 * GIB - IDLE, "containerized")))
    assert scrape.get("device_headroom_bytes", region="gtt") == "containerized"
    assert scrape.get("host_memory_available_bytes") == "containerized"


def test_an_intel_igpu_has_host_ram_and_the_pool(machine):
    machine.meminfo(MemTotal=30 * GIB, MemFree=GIB, MemAvailable=12 * GIB)
    machine.intel(driver="xe")
    machine.ttm_limit(15 * GIB)
    machine.ttm_pool(16 * GIB)
    scrape = metrics(machine.flag)
    assert scrape.by("limit", "device_limit_headroom_bytes") == {"host_ram": 28 * GIB}
    assert scrape.by("region", "device_headroom_bytes") == {"gtt": 28 * GIB}
    assert scrape.get("host_memory_available_bytes") == 12 * GIB


@pytest.mark.parametrize("reclaim, pool, room", [(4 * GIB, 4 * GIB, 52 * GIB),
                                                 (70 * GIB, "implausible", 48 * GIB),
                                                 (None, "absent", 48 * GIB)])
def test_the_pool_from_meminfo_or_left_out(machine, reclaim, pool, room):
    machine.meminfo(GPUReclaim=reclaim)
    machine.apu()
    scrape = metrics(machine.flag)
    assert scrape.get("ttm_pool_bytes") == pool
    assert scrape.get("ttm_limit_bytes") is None
    assert scrape.by("limit", "device_limit_headroom_bytes") == {"gtt_size": 24 * GIB, "host_ram": room}


@pytest.mark.parametrize("cma_free, room", [(9355144 * KIB, 0), (8 * GIB, 512 * MIB)])
def test_gtt_cannot_use_cma(machine, cma_free, room):
    machine.meminfo(MemAvailable=8704 * MIB, MemFree=10119960 * KIB, CmaFree=cma_free)
    machine.apu(gtt_total=133143986176, gtt_used=120259084288)
    assert metrics(machine.flag).get("device_headroom_bytes", region="gtt") == room


def test_gpus_share_one_ttm_limit(machine):
    size = 119345774592
    machine.meminfo(MemTotal=222 * GIB, MemAvailable=190 * GIB)
    machine.ttm_limit(size)
    machine.apu(gtt_total=size, gtt_used=GIB)
    for bus, used in (3, 10 * GIB), (4, 5 * GIB):
        machine.discrete(f"0000:0{bus}:00.0", gtt_total=size, gtt_used=used)
    rooms = metrics(machine.flag).by("device", "device_headroom_bytes", region="gtt")
    assert list(rooms.values()) == [size - 16 * GIB] * 3


def test_each_card_has_its_own_vram_headroom_unless_it_sleeps(machine):
    cards = [machine.discrete(f"0000:1{bus}:00.0", vram_total=274861129728, vram_used=48350887936)
             for bus in range(8)]
    cards[2].write("power/runtime_status", "suspended\n")
    assert metrics(machine.flag).by("device", "device_headroom_bytes", region="vram") == {
        card.address: "suspended" if card is cards[2] else 274861129728 - 48350887936 for card in cards}
