"""doctor: each check fires on its fault, and stays quiet just short of it."""
import json

import pytest

from support import GIB, KIB, MIB, REPO
from support.exporter import UNPRIVILEGED, metrics, run, serve
from support.machine import PAGE, Device
from support.mock_server import ollama_blob, ollama_model, ollama_routes

APU, CARD = "0000:c5:00.0", "0000:03:00.0"


def doctor(machine, *flags, **options):
    """The findings. Their order and the exit status are checked on the way."""
    result = run("doctor", "--json", machine.flag, *flags, status=None, **options)
    answer = json.loads(result.stdout)
    levels = [["critical", "warning", "info"].index(finding["level"]) for finding in answer["findings"]]
    assert levels == sorted(levels) and answer["version"] == 1
    assert answer["warnings"] == sum(level < 2 for level in levels)
    assert result.returncode == bool(answer["warnings"])
    assert all(finding["evidence"] and finding["remedy"] for finding in answer["findings"])
    return answer["findings"]


def found(machine, check, *flags, **options):
    """One check's levels, by subject or else by device."""
    return {finding.get("subject", finding.get("device")): finding["level"]
            for finding in doctor(machine, *flags, **options) if finding["check"] == check}


def words(machine, check, *flags, **options):
    finding, = (finding for finding in doctor(machine, *flags, **options) if finding["check"] == check)
    return f"{finding['evidence']} {finding['remedy']}"


def boot(machine, line):
    machine.write("proc/cmdline", f"BOOT_IMAGE=/vmlinuz root=UUID=private {line}\n")


def configure(machine, **config):
    return f"--config.file={machine.write('config.yaml', json.dumps(config))}"


def load(machine, ollama, device, claim, held, cgroup="/system.slice/ollama.service", **memory):
    machine.process(100, "ollama", machine.cgroup(cgroup, GIB), ["serve"])
    machine.process(200, "ollama", cgroup, ["runner", "--model", ollama_blob("m")], parent=100,
                    **memory).client(device, held)
    ollama.routes = ollama_routes(ollama_model("m", claim or GIB, size_vram=claim))


@pytest.fixture
def apu(machine):
    """Idle, with 48 of the host's 64 GiB as its limits."""
    machine.ttm_limit(48 * GIB)
    machine.icd()
    return machine.apu(gtt_total=48 * GIB, gtt_used=64 * MIB)


def test_a_tuned_apu_has_no_finding(machine, apu):
    assert doctor(machine) == []


@pytest.mark.parametrize("gpus", ["", "apu", "intel", "discrete", "discrete apu", "nvidia intel", "platform",
                                  "driverless"])
def test_a_machine_as_it_comes_has_no_warning(machine, gpus):
    for gpu in gpus.split():
        device = getattr(machine, gpu)()
        if device.driver == "amdgpu":
            device.counters(gtt_used=64 * MIB, vram_used=200 * MIB)
            machine.ttm_limit(32 * GIB)
    machine.process(1, "systemd").path.joinpath("fd").chmod(0)
    assert {finding["level"] for finding in doctor(machine, prefix=UNPRIVILEGED)} <= {"info"}


def test_the_sample_has_no_warning_and_lists_its_collectors():
    lines = [line.split() for line in run("doctor", "--replay", REPO / "testdata/strix-halo").stdout.splitlines()]
    assert ["setup", "available"] in lines and ["vulkaninfo", "unavailable", "disabled"] in lines
    assert ["No", "warnings."] in lines


def test_case_4_gtt_was_raised_and_the_page_limit_was_not(machine, apu):
    machine.meminfo(MemTotal=2 * 16305357 * 4096, MemAvailable=117 * GIB)
    apu.counters(gtt_total=128849018880)
    machine.ttm_limit(16305357 * 4096, "amdttm")
    machine.ttm_limit(31457280 * 4096)
    boot(machine, "amdgpu.gtt_size=122880")
    assert "gtt_size is no amdgpu parameter" in words(machine, "boot_parameter_unknown")
    said = words(machine, "gtt_above_ttm_limit")
    assert "ttm module's 120.0 GiB does nothing" in said and f"`amdttm.pages_limit={120 * GIB // PAGE}`" in said
    machine.ttm_limit(120 * GIB - MIB, "amdttm")
    assert not found(machine, "gtt_above_ttm_limit")


def test_an_old_kernels_floor_on_gtt_is_no_fault(machine, apu):
    machine.meminfo(MemTotal=4 * GIB, MemAvailable=3 * GIB)
    machine.ttm_limit(2 * GIB)
    apu.counters(gtt_total=3 * GIB)
    assert doctor(machine) == []


@pytest.mark.parametrize("kernel, more", [("6.12.9-amd64", ""), ("7.2.0", ""), ("6.1.0-18", " amdgpu.gttsize=98304")])
def test_case_5_the_default_is_half_of_ram(machine, apu, kernel, more):
    machine.write("proc/sys/kernel/osrelease", f"{kernel}\n")
    machine.meminfo(MemTotal=2 * 67075309568, MemAvailable=120 * GIB)
    machine.ttm_limit(67075309568)
    apu.counters(gtt_total=67075309568)
    assert found(machine, "gtt_half_of_ram") == {APU: "info"}
    said = words(machine, "gtt_half_of_ram")
    assert f"`ttm.pages_limit={96 * GIB // PAGE}{more}`" in said and "reboot" in said


def test_case_6_both_limits_exceed_ram(machine, apu):
    machine.meminfo(MemTotal=117 * GIB + 512 * MIB)
    machine.ttm_limit(124 * GIB)
    apu.counters(gtt_total=133143986176)
    assert found(machine, "gtt_above_ram") == {APU: "warning"}
    assert "(124.0 GiB) and the TTM limit (124.0 GiB) protect nothing" in words(machine, "gtt_above_ram")
    machine.lxcfs()
    assert not found(machine, "gtt_above_ram")
    machine.remove("proc/self")
    apu.counters(gtt_total=117 * GIB)
    assert not found(machine, "gtt_above_ram")


LIMIT = 48 * GIB // PAGE


@pytest.mark.parametrize("line, check, remedy", [
    (f"amdttm.pages_limit={LIMIT}", "module", f"`ttm.pages_limit={LIMIT}`"),
    (f"ttm.page_limit={56 * GIB // PAGE}", "unknown", f"`ttm.pages_limit={56 * GIB // PAGE}`"),
    (f"amdgpu.pages_limit={LIMIT}", "unknown", f"`ttm.pages_limit={LIMIT}`"),
    (f"tmm.pages-limit={LIMIT}", "unknown", f"`ttm.pages_limit={LIMIT}`"),
    ("amdgpu.GTTsize=49152", "unknown", f"`ttm.pages_limit={LIMIT}`"),
    ("amdgpu.no_system_memlimit=1", "unknown", "`amdgpu.no_system_mem_limit=1`"),
    ("amdgpu.gttsize=48G", "unit", "amdgpu.gttsize=49152"),
    ("amdgpu.gttsize=48", "unit", "amdgpu.gttsize=49152"),
    (f"ttm.pages_limit={48 * GIB}", "unit", f"`ttm.pages_limit={LIMIT}`"),
    (f"ttm.pages_limit={'9' * 40}", "unit", f"`ttm.pages_limit={LIMIT}`"),
    (f"ttm.pages_limit={LIMIT} ttm.pages_limit=4096", "unit", f"`ttm.pages_limit={LIMIT}`"),
    (f"ttm.pages_limit={56 * GIB // PAGE}", "overridden", "grep -r pages_limit"),
    ("amdgpu.gttsize=57344", "overridden", "grep -r gttsize"),
])
def test_a_boot_parameter_that_did_not_take_effect(machine, apu, line, check, remedy):
    boot(machine, line)
    finding, = doctor(machine)
    assert (finding["check"], finding["level"]) == (f"boot_parameter_{check}", "warning")
    assert remedy in finding["remedy"] and "private" not in json.dumps(finding)


@pytest.mark.parametrize("line", [
    f"ttm.pages_limit={LIMIT} amdgpu.gttsize=49152 ttm.page_pool_size=1024", f"ttm.pages-limit={LIMIT:#x}",
    f'"ttm.pages_limit={LIMIT}" amdgpu.gttsize="49152"', f"ttm.pages_limit=1 ttm.pages_limit={LIMIT}",
    f"ttm.pages_limit={LIMIT} amdttm.pages_limit={LIMIT}", "amdgpu.gttsize=-1 ttm.pages_limit=0",
    "-- amdgpu.gtt_size=1", 'note="a amdgpu.gtt_size=1"', 'amdgpu.gartsize=512 amdgpu.dyndbg="+p"',
    "amdgpu.no_system_mem_limit amdgpu.dc=1 amd_iommu=off i915.enable_guc=3",
])
def test_valid_boot_parameters_pass(machine, apu, line):
    boot(machine, line)
    assert doctor(machine) == []
    machine.write("sys/module/amdgpu/parameters/dc", 1)
    assert doctor(machine) == []


def test_only_a_loaded_module_tells_that_another_name_is_wrong(machine, apu):
    machine.write("proc/cmdline", b"amdgpu.turbo\x1b\xff=1 amdgpu.turbo\x1b\xfe=1\n")
    assert doctor(machine) == []
    machine.write("sys/module/amdgpu/parameters/gartsize", 512)
    assert metrics(machine.flag).by("subject", "finding", level="info") == {"amdgpu.turbo\ufffd\ufffd": 1}


def test_a_carve_out_that_stands_idle(machine, apu):
    apu.counters(vram_total=16 * GIB, vram_used=GIB)
    assert "15.0 GiB of the 16.0 GiB" in words(machine, "carveout_strands_ram")
    apu.counters(vram_used=12 * GIB)
    assert not found(machine, "carveout_strands_ram")


def test_a_gpu_with_no_driver(machine, apu):
    machine.driverless(CARD)
    assert found(machine, "no_kernel_driver") == {CARD: "info"}


@pytest.mark.parametrize("gpu, files, expected", [
    ("apu", ["etc/vulkan/icd.d/amd_icd64.json"], True),
    ("intel", ["usr/share/vulkan/icd.d/intel_icd.x86_64.json", ".dockerenv"], True),
    ("apu", ["usr/share/vulkan/icd.d/lvp_icd.json", "usr/share/vulkan/icd.d/radeon_icd.json.bak"], False),
    ("nvidia", [], False), ("apu", [".dockerenv"], "containerized"), ("apu", ["run/.containerenv"], "containerized"),
])
def test_a_vulkan_driver_on_the_host(machine, gpu, files, expected):
    address = getattr(machine, gpu)().address
    for file in files:
        machine.write(file, "{}")
    device, = json.loads(run("status", "--json", machine.flag).stdout)["devices"]
    assert device.get("has_icd_reason", device["has_icd"]) == expected
    assert found(machine, "no_vulkan_icd") == ({address: "info"} if expected is False else {})


def test_no_vulkan_driver_is_a_warning_once_a_model_is_on_the_cpu(machine, apu, ollama):
    machine.remove("usr")
    load(machine, ollama, apu, claim=0, held=0)
    assert found(machine, "no_vulkan_icd", ollama.flag) == {APU: "warning"}
    assert found(machine, "model_on_cpu", ollama.flag) == {"ollama/m": "info"}
    load(machine, ollama, apu, claim=MIB, held=MIB)
    assert found(machine, "no_vulkan_icd", ollama.flag) == {APU: "info"}
    assert not found(machine, "model_on_cpu", ollama.flag)


def test_a_vulkan_driver_in_a_container(machine, apu):
    machine.kfd_node(apu)
    for pid, name in enumerate(["bare", "wrong", "right", "rocm", "video", "unseen"], 100):
        machine.process(pid, "ffmpeg" if name == "video" else "ollama", machine.docker(name), ["serve"]).client(apu)
        if name != "unseen":
            machine.mkdir(f"proc/{pid}/root")
    machine.icd("intel", "proc/101/root/")
    machine.icd("radeon", "proc/102/root/")
    machine.kfd_process(103, apu)
    assert found(machine, "container_without_icd") == {"bare": "warning", "wrong": "warning", "video": "info"}


def test_rocms_limit_on_host_ram(machine, apu):
    def limit():
        return json.loads(run("status", "--json", machine.flag).stdout)["host"].get("rocm_limit_bytes")

    assert limit() == 64 * GIB - GIB - 1536 * MIB
    boot(machine, "amdgpu.no-system-mem-limit=1")
    assert limit() is None
    machine.write("sys/module/amdgpu/parameters/no_system_mem_limit", "N\n")
    assert limit() == 64 * GIB - GIB - 1536 * MIB


@pytest.mark.parametrize("size, expected", [(512 * MIB, {"radv": "warning"}), (32 * GIB, {})])
def test_a_device_local_heap_that_is_only_the_carve_out(machine, apu, size, expected):
    dump = machine.write("dump", "GPU0:\n\tdeviceType = PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU\n"
                         "\tdriverID = DRIVER_ID_MESA_RADV\n\trenderMinor = 128\nVkPhysicalDeviceMemoryProperties:\n"
                         f"\tmemoryHeaps[0]:\n\t\tsize = {size}\n\t\tflags: count = 1\n"
                         "\t\t\tMEMORY_HEAP_DEVICE_LOCAL_BIT\nmemoryTypes: count = 0\n")
    assert found(machine, "heap_is_carveout", f"--collector.vulkaninfo.file={dump}") == expected


@pytest.mark.parametrize("mode, level", [(0o444, "warning"), (0o666, None)])
def test_nodes_that_the_user_cannot_open(machine, apu, mode, level):
    nodes = ["/dev/dri/renderD128", "/dev/kfd"]
    machine.kfd_node(apu)
    for node in nodes:
        machine.write(node[1:], "", mode)
    assert found(machine, "node_not_accessible", prefix=UNPRIVILEGED) == dict.fromkeys(nodes * bool(level), level)


@pytest.mark.parametrize("apu_minor, card_minor, expected", [(129, 128, {APU: "info"}), (128, 129, {})])
def test_a_hybrid_hosts_first_render_node(machine, apu_minor, card_minor, expected):
    machine.apu(render=apu_minor)
    machine.discrete(render=card_minor)
    assert found(machine, "render_node_order") == expected


def test_case_12_queues_and_sharers(machine):
    card = machine.discrete(vram_used=0)
    machine.icd()
    machine.kfd_node(card)
    cap = configure(machine, max_sharers=2)
    for pid in 100, 101:
        machine.kfd_process(pid, card, compute=3, sdma=1)
    assert doctor(machine, cap) == []
    machine.kfd_process(102, card, compute=3, sdma=1)
    assert "9 compute queues on 8 slots, 1 too many" in words(machine, "queues_oversubscribed")
    assert found(machine, "too_many_sharers", cap) == {CARD: "warning"}
    assert not found(machine, "too_many_sharers")


def test_no_dmem_limit_beside_limited_ones(machine):
    card, other = machine.discrete(), machine.discrete("0000:04:00.0")
    holders = [("a", card, GIB), ("b", card, GIB), ("c", card, MIB), ("d", other, GIB)]
    for pid, (name, device, size) in enumerate(holders, 100):
        machine.process(pid, name, machine.service(f"{name}.service")).client(device, vram=size)
        machine.dmem(f"/system.slice/{name}.service", device, size)
    assert not found(machine, "no_dmem_limit")
    machine.dmem("/system.slice/a.service", card, GIB, limit=2 * GIB)
    assert found(machine, "no_dmem_limit") == {"b.service": "warning", "c.service": "info"}


def test_a_memory_limit_that_does_not_bound_gtt(machine, apu):
    for pid, (name, gtt, limit) in enumerate([("over", 3 * GIB, 2 * GIB), ("under", 1700 * MIB, 2 * GIB),
                                              ("small", 100 * MIB, 2 * GIB), ("free", 3 * GIB, "max")], 100):
        machine.process(pid, name, machine.docker(name, 300 * MIB, limit)).client(apu, gtt)
    assert found(machine, "limit_misses_gtt") == {"over": "warning", "under": "info"}


def test_one_check_makes_a_bounded_number_of_series(machine, apu):
    for pid in range(100, 155):
        machine.process(pid, "x", machine.service(f"{pid}.service", MIB, 2 * MIB)).client(apu, 4 * MIB)
    assert len(metrics(machine.flag).find("finding", check="limit_misses_gtt")) == 50


@pytest.mark.parametrize("level, status, npu_used, fires", [
    ("auto", "active", True, True), ("high", "active", True, False), ("auto", "suspended", True, False),
    ("auto", "active", False, False)])
def test_an_automatic_fabric_clock(machine, apu, level, status, npu_used, fires):
    npu = Device(machine.path / "sys/class/accel/accel0/device", "0000:c6:00.1", "amdxdna_accel_driver")
    apu.write("power_dpm_force_performance_level", f"{level}\n")
    apu.write("power/runtime_status", f"{status}\n")
    apu.counters(gtt_used=8 * GIB)
    if npu_used:
        machine.process(100, "flm").open("/dev/accel/accel0", f"drm-driver:\t{npu.driver}\ndrm-pdev:\t{npu.address}\n")
    assert found(machine, "fabric_clock_auto") == ({APU: "info"} if fires else {})


@pytest.mark.parametrize("swap, gtt, fires", [(0, 8 * GIB, True), (GIB, 8 * GIB, False), (0, GIB, False)])
def test_no_swap_beside_gpu_memory(machine, apu, swap, gtt, fires):
    machine.meminfo(SwapTotal=swap, SwapFree=swap)
    apu.counters(gtt_used=gtt)
    assert found(machine, "no_swap") == ({None: "info"} if fires else {})


@pytest.mark.parametrize("swap, expected", [(513 * MIB, {"ollama/m": "warning"}), (512 * MIB, {})])
def test_a_model_in_swap(machine, apu, ollama, swap, expected):
    load(machine, ollama, apu, GIB, GIB, swap=swap)
    assert found(machine, "model_swapped", ollama.flag) == expected


def test_case_15_the_claim_is_far_from_the_kernels_figure(machine, apu, ollama):
    load(machine, ollama, apu, 44000000000, 8192 * KIB, anon=41 * GIB)
    said = words(machine, "claim_differs", ollama.flag)
    assert "claims 41.0 GiB" in said and "sees 8.0 MiB" in said and "CPU" in said and "managed memory" in said
    load(machine, ollama, apu, 40 * GIB, 30 * GIB)
    assert not found(machine, "claim_differs", ollama.flag)


def test_case_11_vram_with_no_holder(machine):
    monitor = machine.process(100, "nvtop")
    for bus in range(8):
        monitor.client(machine.discrete(f"0000:1{bus}:00.0", vram_total=274861129728, vram_used=48350887936))
    leaks = [finding for finding in doctor(machine) if finding["level"] == "warning"]
    assert [(leak["check"], leak["device"]) for leak in leaks] == [
        ("memory_without_holder", device.address) for device in machine.devices]
    assert all("45.0 GiB" in leak["evidence"] for leak in leaks) and "nvtop" not in json.dumps(leaks)
    assert not found(machine, "blind_sweep")
    machine.process(200, "hidden").path.joinpath("fd").chmod(0)
    assert not found(machine, "memory_without_holder", prefix=UNPRIVILEGED)
    assert found(machine, "blind_sweep", prefix=UNPRIVILEGED) == {"denied": "info"}


@pytest.mark.parametrize("used, held", [(GIB, 0), (40 * GIB, 38 * GIB)])
def test_a_small_remainder_is_the_kernels_own(machine, apu, used, held):
    apu.counters(gtt_used=used)
    machine.process(100, "x").client(apu, held)
    assert doctor(machine) == []


def test_a_tenant_over_its_quota_shows_in_every_view(machine, apu):
    for pid, name in enumerate(["<a>", "b"], 100):
        machine.process(pid, name).client(apu, 3 * GIB)
    flags = machine.flag, configure(machine, tenants=[{"name": "<i>", "workloads": ["<a>"], "quota": "2GiB"},
                                                      {"name": "full", "workloads": ["b"], "quota": "3GiB"}])
    assert [labels for labels, _ in metrics(*flags).find("finding")] == [
        {"check": "tenant_over_quota", "level": "warning", "subject": "<i>"}]
    status = run("status", *flags).stdout
    assert "1 warning: see `gpumem_exporter doctor`." in status and "Remedy" not in status
    row, = (line for line in status.splitlines() if "<i>" in line)
    assert row.split()[-6:] == "3.0 GiB 2.0 GiB 1.0 GiB".split()
    with serve(*flags) as server:
        page = server.request("/").body.decode()
    assert "Tenants" in page and "3.0 GiB against a quota of 2.0 GiB" in page and "<i>" not in page
    assert "doctor" not in run("status", machine.flag).stdout


def test_a_saved_snapshot_gives_the_same_answer(machine, apu):
    machine.ttm_limit(16 * GIB, "amdttm")
    boot(machine, "amdgpu.gtt_size=49152")
    saved = machine.write("saved.json", run("status", "--json", machine.flag).stdout)
    assert run("doctor", "--snapshot", saved, status=1).stdout == run("doctor", machine.flag, status=1).stdout
