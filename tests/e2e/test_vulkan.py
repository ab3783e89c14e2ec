"""Vulkan heaps: from saved dumps, from a stand-in for vulkaninfo, and derived from the counters."""
import os
import time

import pytest

from support import GIB, MIB
from support.exporter import metrics, serve, wait_for
from support.machine import Folder

SHIM = {("0000:04:00.0", "radv"): [(5675122688, 5675122688, False), (11350245376, 11350245376, True)]}
# dump: {(address, icd): [(size, budget, device-local), ...]}
DUMPS = {
    "anv-adl_1.3.204": {("0000:00:02.0", "anv"): [(12274556928, 10781458432, True)]},
    "hybrid-radv-raven-nvidia_1.3.204": {
        ("0000:08:00.0", "radv"): [(1789566976, 1519513600, False), (3579142144, 3039019008, True)],
        ("0000:01:00.0", "nvidia"): [(8589934592, 2575761408, True), (17264824320, 17264824320, False),
                                     (257949696, 252116992, True)]},
    "nvidia-2080ti_1.2.131": {
        ("0000:03:00.0", "nvidia"): [(11811160064, 8775729152, True), (25216204800, 25216204800, False)]},
    "radv-apu-gfx1150-shim-unified_1.4.341": {("0000:04:00.0", "radv"): [(17025368064, 17025368064, True)]},
    "radv-apu-gfx1150-shim_1.3.239": SHIM,
    "radv-apu-gfx1150-shim_1.4.341": SHIM,
    "radv-discrete-navi31-shim_1.3.290": {
        ("0000:04:00.0", "radv"): [(33254252544, 33254252544, False), (25753026560, 25753026560, True)]},
    "radv-discrete-polaris10_1.3.204.trimmed": {
        ("0000:01:00.0", "radv"): [(4026531840, 2580123648, True), (4294967296, 4231057408, False),
                                   (268435456, 204521472, True)]},
    "llvmpipe_1.4.341": {},
    "nvidia-k620-no-budget_1.1.73.trimmed": {},
    "summary-no-heaps_1.4.341": {},
}
DUMP = ("GPU0:\n\tdeviceType = PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU\n\tdriverID = DRIVER_ID_MESA_RADV\n"
        "\tpciDomain = 0\n\tpciBus = 197\n\tpciDevice = 0\n\tpciFunction = 0\n"
        "VkPhysicalDeviceMemoryProperties:\n\tmemoryHeaps[0]:\n\t\tsize = 9000 (0x2328)\n\t\tbudget = 7000\n"
        "\t\tflags: count = 1\n\t\t\tMEMORY_HEAP_DEVICE_LOCAL_BIT\nmemoryTypes: count = 0\n")
DUMP_HEAPS = {("0000:c5:00.0", "radv"): [(9000, 7000, True)]}


def heaps(scrape, source="vulkaninfo"):
    found = {}
    for labels, size in sorted(scrape.find("vulkan_heap_size_bytes"), key=lambda heap: heap[0]["heap"]):
        siblings = found.setdefault((labels["device"], labels["icd"]), [])
        assert (labels["source"], labels["heap"]) == (source, str(len(siblings)))
        siblings.append((size, scrape.get("vulkan_heap_budget_bytes", **labels),
                         {"true": True, "false": False}[labels["local"]]))
    return found


@pytest.fixture
def stand_in(tmp_path):
    """Puts a shell script on PATH as vulkaninfo. It adds its arguments to `runs`, and may print `dump`."""
    folder = Folder(tmp_path / "bin")
    folder.write("dump", DUMP)

    def install(script):
        folder.write("vulkaninfo",
                     f'#!/bin/sh\ncd "${{0%/*}}"\necho "[$*$DISPLAY]" >>runs\n{script}\n', 0o755)
        return {"PATH": f"{folder.path}:{os.environ['PATH']}", "DISPLAY": "none"}
    install.folder, install.runs = folder, folder.path / "runs"
    return install


def test_every_captured_dump_is_covered(captures):
    assert {path.stem for path in captures.glob("vulkaninfo/*.txt")} == set(DUMPS)


@pytest.mark.parametrize("name", DUMPS)
def test_captured_dump_joins_by_identity(captures, machine, name):
    # The first card has the first render minor too, and must get nothing by its position.
    machine.nvidia("0000:77:00.0")
    for address, icd in reversed(DUMPS[name]):
        {"radv": machine.discrete, "anv": machine.intel, "nvidia": machine.nvidia}[icd](address)
    scrape = metrics(machine.flag, f"--collector.vulkaninfo.file={captures}/vulkaninfo/{name}.txt")
    assert heaps(scrape) == DUMPS[name]


def test_without_a_probe_an_apus_heaps_are_derived(machine, stand_in):
    apu = machine.apu(gtt_total=16488497152, gtt_used=3 * GIB, vram_total=512 * MIB, vram_used=0)
    machine.discrete()
    free = 16488497152 + 512 * MIB - 3 * GIB
    local = free * 2 // 3 // 4096 * 4096
    # The sizes are those that real RADV gives for these totals.
    assert heaps(metrics(machine.flag, env=stand_in("cat dump")), "derived") == {
        (apu.address, "radv"): [(5675122688, free - local, False), (11350245376, local, True)]}
    assert not stand_in.runs.exists()


def test_the_probe_runs_in_the_background_once(machine, stand_in):
    machine.apu()
    env, start = stand_in("while [ ! -e go ] && [ -e dump ]; do sleep 0.02; done; cat dump"), int(time.time())
    stand_in.folder.path.chmod(0o777)  # for the user that root serves as
    with serve(machine.flag, "--collector.vulkaninfo", env=env) as server:
        waiting = server.scrape()
        stand_in.folder.write("go", "")
        assert waiting.get("device_used_bytes", region="gtt") == 8 * GIB
        assert not waiting.find("vulkan_heap_size_bytes", source="vulkaninfo")
        wait_for(lambda: server.scrape().find("vulkan_heap_size_bytes", source="vulkaninfo"))
        scrape = server.scrape()
    assert heaps(scrape) == DUMP_HEAPS
    assert start <= scrape.get("vulkan_probe_timestamp_seconds") <= time.time()
    assert stand_in.runs.read_text() == "[]\n"


@pytest.mark.parametrize("script, reason", [
    ("cat dump; exit 1", "no_driver"), ("echo nonsense", "malformed"), ("head -n 10 dump", "malformed"),
    ("head -c 40000000 /dev/zero", "malformed"), ("cat dump; exec sleep 25", "timeout"), (None, "absent")])
def test_a_failed_probe_gives_no_heaps(machine, stand_in, script, reason):
    machine.discrete("0000:c5:00.0")
    env = stand_in(script) if script else {"PATH": str(stand_in.folder.path)}
    scrape = metrics(machine.flag, "--collector.vulkaninfo", env=env)
    assert scrape.get("vulkan_heap_size_bytes") == reason
    assert scrape.get("device_used_bytes", region="vram") == 6 * GIB


def test_a_dump_file_is_followed_and_never_served_stale(machine):
    machine.discrete("0000:c5:00.0")
    path = machine.write("dump.txt", "\ufeff" + DUMP.replace("\n", "\r\n"))
    with serve(machine.flag, f"--collector.vulkaninfo.file={path}") as server:
        assert heaps(server.scrape()) == DUMP_HEAPS
        machine.write("dump.txt", DUMP.replace("7000", "9001"))
        assert server.scrape().get("vulkan_heap_budget_bytes") == "implausible"
        machine.write("dump.txt", "")
        assert server.scrape().get("vulkan_heap_size_bytes") == "malformed"
        path.unlink()
        assert server.scrape().get("vulkan_heap_size_bytes") == "absent"
