"""Real RADV answers the probe of the real vulkaninfo."""
import os
import time

from real.rigs.radv import ADDRESS, shimmed_vulkaninfo
from support.exporter import UNPRIVILEGED, metrics, serve, wait_for

# What the shim's kernel reports for each GPU. It reports no use.
GFX1150 = {"gtt_total": 16488497152, "vram_total": 536870912, "gtt_used": 0, "vram_used": 0}
NAVI31 = {"gtt_total": 33254252544, "vram_total": 25753026560, "gtt_used": 0, "vram_used": 0}


def with_radv(tmp_path, gpu):
    return {"PATH": f"{shimmed_vulkaninfo(tmp_path / 'bin', gpu).parent}:{os.environ['PATH']}"}


def heaps(scrape, source):
    """Each heap's device, index, locality, size and budget."""
    return sorted((labels["device"], labels["heap"], labels["local"], size,
                   scrape.get("vulkan_heap_budget_bytes", **labels))
                  for labels, size in scrape.find("vulkan_heap_size_bytes", icd="radv", source=source))


def test_derived_heaps_are_radvs_own(machine, tmp_path):
    machine.apu(ADDRESS, core=(11, 5, 0), **GFX1150)
    env, started = with_radv(tmp_path, "gfx1150"), int(time.time())
    # Root would serve as another user, to whom the cache is closed.
    with serve(machine.flag, "--collector.vulkaninfo", env=env, prefix=UNPRIVILEGED) as exporter:
        wait_for(lambda: heaps(exporter.scrape(), "vulkaninfo"), 20)
        scrape = exporter.scrape()

    probed = heaps(scrape, "vulkaninfo")
    assert [heap[:2] for heap in probed] == [(ADDRESS, "0"), (ADDRESS, "1")]
    assert sum(heap[3] for heap in probed) == GFX1150["gtt_total"] + GFX1150["vram_total"]
    assert heaps(scrape, "derived") == []
    assert started <= scrape.get("vulkan_probe_timestamp_seconds") <= time.time()

    assert heaps(metrics(machine.flag), "derived") == probed


def test_heaps_join_the_card_at_their_address(machine, tmp_path):
    machine.discrete("0000:03:00.0", render=129)
    machine.discrete(ADDRESS, render=128, **NAVI31)
    probed = heaps(metrics(machine.flag, "--collector.vulkaninfo", env=with_radv(tmp_path, "navi31")),
                   "vulkaninfo")
    assert [(device, size) for device, _, _, size, _ in probed] == [
        (ADDRESS, NAVI31["gtt_total"]), (ADDRESS, NAVI31["vram_total"])]
