"""Which GPUs are listed, of what kind, and with which counters."""
import tarfile

import pytest

from support import GIB, MIB
from support.exporter import metrics, run, serve

# archive: kind, driver, card, address, PCI id, {region: (used, size) or the reason for both}
CAPTURED = {
    "strixpoint": ("integrated", "amdgpu", "card1", "0000:c1:00.0", "1002:150e",
                   {"carveout": (514580480, 536870912), "gtt": (3946811392, 16441004032)}),
    "vangogh": ("integrated", "amdgpu", "card0", "0000:04:00.0", "1002:163f",
                {"carveout": "absent", "gtt": "absent"}),
    "rx6900xt": ("discrete", "amdgpu", "card0", "0000:0c:00.0", "1002:73bf",
                 {"vram": (668274688, 17163091968), "gtt": (62369792, 16786171904)}),
    "rx9070": ("discrete", "amdgpu", "card1", "0000:03:00.0", "1002:7550",
               {"vram": "absent", "gtt": "absent"}),
    "cometlake": ("integrated", "i915", "card0", "0000:00:02.0", "8086:9b41", {"gtt": "unsupported"}),
    "tigerlake": ("integrated", "xe", "card0", "0000:00:02.0", "8086:9a49", {"gtt": "unsupported"}),
    "a380": ("discrete", "i915", "card1", "0000:0b:00.0", "8086:56a5",
             {"vram": "unsupported", "gtt": "unsupported"}),
    "a380-xe": ("discrete", "xe", "card0", "0000:08:00.0", "8086:56a5",
                {"vram": "unsupported", "gtt": "unsupported"}),
    "rtx4080": ("discrete", "nvidia", "card1", "0000:09:00.0", "10de:2704", {"vram": "unsupported"}),
}
CAPTURED_KFD = {"strixpoint": ("gfx1150", 12, 8), "vangogh": ("gfx1033", 8, 8)}


def test_every_captured_machine_is_covered(captures):
    assert {path.name.removesuffix(".tar.gz") for path in captures.glob("machines/*.tar.gz")} == set(CAPTURED)


@pytest.mark.parametrize("name", CAPTURED)
def test_captured_machine(captures, tmp_path, name):
    kind, driver, card, address, pci_id, regions = CAPTURED[name]
    with tarfile.open(captures / f"machines/{name}.tar.gz") as archive:
        archive.extractall(tmp_path)
    scrape = metrics(f"--path.rootfs={tmp_path / name}")
    assert scrape.labels("device_info").items() >= dict(
        device=address, kind=kind, driver=driver, card=card, pci_id=pci_id, render_node="renderD128").items()
    for index, metric in enumerate(("device_used_bytes", "device_size_bytes")):
        assert scrape.by("region", metric, device=address) == {
            region: pair if isinstance(pair, str) else pair[index] for region, pair in regions.items()}
    assert scrape.get("host_memory_available_bytes") == "absent"
    if name in CAPTURED_KFD:
        assert (scrape.labels("device_info")["arch"], scrape.get("device_compute_units"),
                scrape.get("device_queue_slots")) == CAPTURED_KFD[name]
    assert address in run("status", f"--path.rootfs={tmp_path / name}").stdout


def test_cards_are_told_from_connectors_and_displays(machine):
    apu = machine.apu(card=10, render=135)
    machine.link("sys/class/drm/card10-DP-1", apu.mkdir("drm/card10/card10-DP-1"))
    apu.link("drm/card10/card10-DP-1/device", apu.path / "drm/card10")
    machine.write("sys/class/drm/version", "drm 1.1.0 20060810\n")
    machine.pci("0000:02:00.0", "ast", "1a03:2000", render=False)
    machine.platform("simple-framebuffer.0", "simple-framebuffer", render=False)
    assert metrics(machine.flag).labels("device_info") == dict(
        device=apu.address, card="card10", render_node="renderD135", driver="amdgpu", kind="integrated",
        pci_id="1002:1586", arch="gfx1151")


@pytest.mark.parametrize("files, kind", [
    ({"board_info": "type : cem\n"}, "discrete"),
    ({"hwmon/hwmon3/in1_label": "vddnb\n"}, "integrated"),
    ({"hwmon/hwmon3/in0_label": "vddgfx\n"}, "discrete"),
    ({"gpu_metrics": b"\x08\x01\x03\x00"}, "integrated"),
    ({"gpu_metrics": b"\x78\x00\x01\x03"}, "discrete"),
    ({"gpu_metrics": b"\x78\x00\x01\x03", "power/runtime_status": "suspended\n"}, "unknown"),
    ({}, "unknown"),
])
def test_kind_follows_evidence_and_not_the_gtt_counter(machine, files, kind):
    device = machine.pci("0000:03:00.0", "amdgpu", "1002:1234")
    device.counters(gtt_total=GIB, gtt_used=MIB)
    for name, content in files.items():
        device.write(name, content)
    scrape = metrics(machine.flag)
    assert scrape.labels("device_info")["kind"] == kind
    assert scrape.get("device_used_bytes", region="gtt") == MIB


def test_mixed_machine(machine):
    apu, card, nvidia = machine.apu(), machine.discrete(), machine.nvidia(card=False)
    intel, arm, bare = machine.intel(), machine.platform(), machine.driverless("0000:44:00.0")
    scrape = metrics(machine.flag)
    assert {device: scrape.by("region", "device_used_bytes", device=device.address)
            for device in (apu, card, nvidia, intel)} == {
        apu: {"gtt": 8 * GIB, "carveout": 128 * MIB}, card: {"gtt": 64 * MIB, "vram": 6 * GIB},
        nvidia: {"vram": "unsupported"}, intel: {"gtt": "unsupported"}}
    assert set(scrape.by("region", "device_used_bytes", device=arm.address).values()) == {"unsupported"}
    assert set(scrape.by("region", "device_used_bytes", device=bare.address).values()) == {"no_driver"}
    assert scrape.labels("device_info", device="fb000000.gpu")["driver"] == "panthor"


def test_name_comes_from_the_card_or_else_the_pci_database(machine):
    machine.write("usr/share/misc/pci.ids", "1001  Other\n\t1586  Wrong\n1002  AMD\n\t1586  Strix Halo\n")
    apu, card = machine.apu(), machine.discrete()
    card.write("product_name", "Radeon PRO W7900\n")
    scrape = metrics(machine.flag)
    assert scrape.labels("device_info", device=apu.address)["name"] == "Strix Halo"
    assert scrape.labels("device_info", device=card.address)["name"] == "Radeon PRO W7900"


def test_no_gpu_is_said_and_never_replaced_by_a_sample(machine):
    scrape = metrics(machine.flag)
    assert scrape.get("device_used_bytes") == "no_device"
    assert not scrape.find("device_info")
    assert scrape.get("host_memory_size_bytes") == 64 * GIB
    assert "make demo" in run("status", machine.flag, status=None).stdout
    with serve(machine.flag) as server:
        assert b"make demo" in server.request("/").body


def test_devices_come_and_go_without_a_restart(machine):
    def vram():
        return server.scrape().by("device", "device_used_bytes", region="vram")

    with serve(machine.flag) as server:
        assert server.scrape().get("device_used_bytes") == "no_device"
        first, second = machine.discrete(vram_used=GIB), machine.discrete("0000:04:00.0", vram_used=2 * GIB)
        assert vram() == {first.address: GIB, second.address: 2 * GIB}
        second.counters(vram_used=5 * GIB)
        machine.unplug(first)
        heir = machine.discrete("0000:05:00.0", vram_used=3 * GIB)
        assert heir.card == first.card
        assert vram() == {second.address: 5 * GIB, heir.address: 3 * GIB}
        machine.unplug(second)
        machine.unplug(heir)
        assert server.scrape().get("device_used_bytes") == "no_device"


def test_host_figures(machine):
    machine.meminfo(MemAvailable=41234567 * 1024, CmaFree=GIB)
    machine.vmstat(oom_kill=7)
    machine.pressure(full_us=2500001)
    machine.ttm_limit(20 * GIB)
    machine.ttm_pool(3 * GIB)
    machine.apu()
    expected = {"host_memory_size_bytes": 64 * GIB, "host_memory_available_bytes": 41234567 * 1024,
                "host_cma_free_bytes": GIB, "host_swap_size_bytes": 8 * GIB, "host_swap_used_bytes": GIB,
                "host_oom_kills_total": 7, "host_memory_stalled_seconds_total": 2.500001,
                "ttm_limit_bytes": 20 * GIB, "ttm_pool_bytes": 3 * GIB}
    with serve(machine.flag) as server:
        for scrape in server.scrape(), server.scrape(openmetrics=False):
            assert {name: scrape.get(name) for name in expected} == expected


@pytest.mark.parametrize("collector, metric, labels", [
    ("drm", "device_used_bytes", {}), ("amdgpu", "device_used_bytes", {"region": "gtt"}),
    ("meminfo", "host_memory_available_bytes", {}), ("vmstat", "host_oom_kills_total", {}),
    ("pressure", "host_memory_stalled_seconds_total", {}), ("ttm", "ttm_limit_bytes", {}),
    ("kfd", "device_queue_slots", {}), ("ollama", "server_models", {}),
])
def test_a_collector_that_is_off_gives_no_value(machine, ollama, collector, metric, labels):
    machine.kfd_node(machine.apu())
    machine.ttm_limit(GIB)
    scrape = metrics(machine.flag, ollama.flag, f"--no-collector.{collector}")
    assert scrape.get(metric, **labels) == "disabled"
    assert bool(ollama.requests) == (collector != "ollama")


def test_sysfs_and_procfs_move_apart(machine):
    machine.apu()
    sys, proc = ((machine.path / name).rename(machine.path / f"host-{name}") for name in ("sys", "proc"))
    scrape = metrics(machine.flag, "--path.sysfs", sys, "--path.procfs", proc)
    assert scrape.get("device_used_bytes", region="gtt") == 8 * GIB
    assert scrape.get("host_memory_available_bytes") == 48 * GIB
