"""Once a tree has been steady its paths are not looked up, and still every change shows on the next scrape."""
import os
import shutil

import pytest

from support import GIB
from support.exporter import UNPRIVILEGED, metrics, serve
from support.machine import KFD, Machine


def swap_device(machine, apu):
    copy = shutil.copytree(apu.path, apu.path.with_name("copy"), symlinks=True)
    (copy / "mem_info_gtt_used").write_text("4096\n")
    apu.path.rename(apu.path.with_name("old"))
    copy.rename(apu.path)


def swap_root(machine, apu):
    copy = shutil.copytree(machine.path, machine.path.with_name("copy"), symlinks=True)
    machine.path.rename(machine.path.with_name("old"))
    copy.rename(machine.path)
    apu.counters(gtt_used=4096)


CHANGES = {
    "written in place": lambda machine, apu: (apu.path / "mem_info_gtt_used").write_text("4096\n"),
    "replaced": lambda machine, apu: apu.counters(gtt_used=4096),
    "removed": lambda machine, apu: apu.remove("mem_info_gtt_used"),
    "closed": lambda machine, apu: (apu.path / "mem_info_gtt_used").chmod(0),
    "a missing file appears": lambda machine, apu: machine.ttm_pool(GIB),
    "a folder behind a link moves": lambda machine, apu: os.rename(machine.path / "sys/devices/virtual",
                                                                   machine.path / "sys/devices/elsewhere"),
    "a folder is swapped": swap_device,
    "the root is swapped": swap_root,
    "a link is turned": lambda machine, apu: machine.link("sys/class/kfd/kfd", machine.mkdir(f"{KFD}-empty")),
    "a card appears": lambda machine, apu: machine.discrete(),
    "a queue appears": lambda machine, apu: machine.kfd_process(100, apu),
    "a process appears": lambda machine, apu: machine.process(200, "new").client(apu, GIB),
    "a descriptor appears": lambda machine, apu: machine.first.client(apu, GIB),
    "a process ends": lambda machine, apu: machine.remove("proc/100"),
}


@pytest.mark.parametrize("prefix", [(), UNPRIVILEGED], ids=["as started", "in one process"])
@pytest.mark.parametrize("change", CHANGES)
def test_a_change_shows_at_once(machine, change, prefix):
    apu = machine.apu()
    machine.kfd_node(apu)
    machine.first = machine.process(100, "model")
    machine.first.client(apu, GIB)
    with serve(machine.flag, "--no-collector.setup", prefix=prefix) as server:
        for _ in range(6):
            before = server.scrape().figures()
        CHANGES[change](machine, apu)
        after = server.scrape().figures()
    assert after != before
    assert after == metrics(machine.flag, "--no-collector.setup", prefix=UNPRIVILEGED).figures()


@pytest.mark.parametrize("through_link, swapped", [(False, "old/tree"), (False, "old"), (True, "link")])
def test_a_change_on_the_way_to_the_root_shows_at_once(tmp_path, through_link, swapped):
    for name, used in ("old", GIB), ("new", 2 * GIB):
        Machine(tmp_path / name / "tree").apu(gtt_used=used)
    (tmp_path / "link").symlink_to("old")
    (tmp_path / "other").symlink_to("new")
    with serve(f"--path.rootfs={tmp_path}/{'link' if through_link else 'old'}/tree", prefix=UNPRIVILEGED) as server:
        assert {server.scrape().get("device_used_bytes", region="gtt") for _ in range(6)} == {GIB}
        os.rename(tmp_path / swapped, tmp_path / "gone")
        os.rename(tmp_path / ("other" if through_link else swapped.replace("old", "new")), tmp_path / swapped)
        assert server.scrape().get("device_used_bytes", region="gtt") == 2 * GIB
