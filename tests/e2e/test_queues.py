"""KFD: queue slots, compute units and open queues."""
import shutil

import pytest

from support.exporter import metrics, serve

FIGURES = ("device_queue_slots", "device_queue_pipes", "device_compute_units", "device_wgp_compute_units")
# name: the buses of render minors 128 and up (None for a partition), arch, FIGURES
TOPOLOGIES = {
    "gfx1201": ([0x03], "gfx1201", (4, 2, 64, 2)),
    "mi210": ([0x63, 0x43, 0x03, 0x26, 0xe3, 0xc3, 0x83, 0xa3], "gfx90a", (24, 4, 104, None)),
    "mi300-cpx": ([0x05] + [None] * 7, "gfx942", (24, 4, 38, None)),
    # This kernel prints neither a target nor the slots.
    "vega10": ([0x19], None, ("unsupported", "unsupported", 64, "unsupported")),
}


def test_every_captured_topology_is_covered(captures):
    assert {path.name for path in captures.glob("kfd/*")} == set(TOPOLOGIES)


@pytest.mark.parametrize("name", TOPOLOGIES)
def test_captured_topology(captures, machine, name):
    buses, arch, figures = TOPOLOGIES[name]
    devices = [machine.discrete(f"0000:{bus:02x}:00.0", core=None) if bus else
               machine.platform(f"amdgpu_xcp_{index}", "amdgpu_xcp_drv") for index, bus in enumerate(buses)]
    shutil.copytree(captures / "kfd" / name / "topology", machine.kfd().path / "topology")
    scrape = metrics(machine.flag)
    for device in devices:
        assert scrape.labels("device_info", device=device.address).get("arch") == arch
        assert tuple(scrape.get(metric, device=device.address) for metric in FIGURES) == figures


def test_compute_queues_are_counted_per_device_without_sdma(machine):
    def counts():
        scrape = server.scrape()
        return [(scrape.get("device_queues", device=device.address),
                 scrape.get("device_compute_processes", device=device.address)) for device in (card, apu)]

    card, apu = machine.discrete(), machine.apu()
    machine.kfd_node(apu)
    machine.kfd_node(card, gfx_target_version=110000)
    with serve(machine.flag) as server:
        assert [server.scrape().get(metric, device=apu.address) for metric in FIGURES] == [8, 4, 40, 2]
        assert counts() == [(0, 0), (0, 0)]
        for pid in 100, 200, 300:
            process = machine.kfd_process(pid, card, compute=3, sdma=1)
        machine.kfd_process(100, apu, compute=1)
        machine.kfd_process(400, card, compute=0, sdma=2)
        assert counts() == [(9, 3), (1, 1)]
        machine.remove(process.path)
        assert counts() == [(6, 2), (1, 1)]
        machine.kfd().write("proc/200/queues/0/type", "what")
        assert counts()[0] == ("malformed", "malformed")
