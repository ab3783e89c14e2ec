"""DRM clients: what fdinfo says, counted once, and what nobody holds."""
import shutil

import pytest

from support import GIB, KIB, MIB
from support.exporter import UNPRIVILEGED, metrics, run, serve, snapshot, wait_for

# name: the device that it came from, resident KiB by region
FDINFO = {
    "amdgpu-new-keys": (lambda m: m.discrete("0000:04:00.0"), {"gtt": 20480, "vram": 155068}),
    "amdgpu-old-keys": (lambda m: m.discrete("0000:08:00.0"), {"gtt": 8192, "vram": 2068}),
    "i915-discrete": (lambda m: m.intel("0000:0a:00.0"), {"gtt": 272, "vram": 19848}),
    "i915-integrated": (lambda m: m.intel(), {"gtt": 6044}),
    "xe-discrete": (lambda m: m.intel("0000:03:00.0", "xe"), {"gtt": 192, "vram": 23992}),
    "panfrost": (lambda m: m.platform(driver="panfrost"), {"gtt": 36496}),
    "panthor": (lambda m: m.platform(), {"gtt": 16480}),
}
# name: resident MiB
GUEST = {"shmem-touched-64m": 64, "shmem-untouched-64m": 0, "shmem-dup-fork-8m": 8,
         "shmem-prime-shared-16m": 16}
RENDER_NODE = "/dev/dri/renderD128"


def gtt(scrape):
    """Use by workload, attributed and unattributed."""
    return (scrape.by("workload", "workload_used_bytes", region="gtt"),
            scrape.get("device_attributed_bytes", region="gtt"),
            scrape.get("device_unattributed_bytes", region="gtt"))


def test_every_capture_is_covered(captures):
    apart = {"amdgpu-llm-excerpt", "amdxdna-excerpt", "msm-no-memory-keys"}
    assert {path.stem for path in captures.glob("fdinfo/*")} == {*FDINFO, *apart}
    assert {path.parent.name for path in captures.glob("guest/*/cgroup.txt")} == {*GUEST, "bochs-ttm-32m"}


@pytest.mark.parametrize("name", FDINFO)
def test_captured_fdinfo(captures, machine, name):
    add_device, kib = FDINFO[name]
    device = add_device(machine)
    machine.process(100, "app").open(RENDER_NODE, (captures / f"fdinfo/{name}.txt").read_text())
    scrape, expected = metrics(machine.flag), {region: size * KIB for region, size in kib.items()}
    assert scrape.by("region", "workload_used_bytes", workload="app", device=device.address) == expected
    assert scrape.by("region", "device_attributed_bytes") == expected
    if device.driver != "amdgpu":
        assert scrape.get("device_used_bytes", region="gtt") == "unsupported"
        assert scrape.get("device_unattributed_bytes", region="gtt") == "unsupported"


def test_a_client_without_memory_keys_is_not_zero(captures, machine):
    machine.platform(driver="msm")
    machine.process(100, "app").open(RENDER_NODE, (captures / "fdinfo/msm-no-memory-keys.txt").read_text())
    assert gtt(metrics(machine.flag))[:2] == ({"app": "unsupported"}, "unsupported")


def test_an_npu_client_is_a_holding_and_not_a_device(captures, machine):
    apu, idle = machine.apu(), (captures / "fdinfo/amdxdna-excerpt.txt").read_text()
    machine.process(100, "idle").open("/dev/accel/accel0", idle)
    busy = idle.replace("\t76", "\t77").replace("total-memory:\t0", "total-memory:\t12 MiB")
    machine.process(200, "busy").open("/dev/accel/accel0", busy)
    scrape = metrics(machine.flag)
    assert scrape.by("workload", "workload_used_bytes", device="0000:c5:00.1", region="gtt") == {
        "idle": 0, "busy": 12 * MIB}
    assert scrape.by("device", "device_attributed_bytes", region="gtt") == {apu.address: 0}


@pytest.mark.parametrize("node, flags, uevent", [("accel/accel0", (), None), ("dri/renderD128", (), "junk\n"),
                                                 ("dri/renderD128", ("--no-collector.drm",), None)])
def test_a_client_that_tells_no_memory_is_unknown_even_with_no_gpu_to_its_name(machine, node, flags, uevent):
    apu = machine.apu()
    if uevent:
        apu.write("uevent", uevent)
    machine.process(100, "model", machine.service("a.service", GIB)).open(f"/dev/{node}", "pos:\t0\nflags:\t02\n")
    scrape = metrics(machine.flag, *flags)
    assert scrape.get("workload_used_bytes", workload="a.service", region="gtt") == "unsupported"
    assert scrape.get("workload_footprint_bytes", workload="a.service") == "unsupported"


def test_a_client_of_a_card_that_is_no_gpu_is_no_holder(machine):
    machine.apu()
    machine.process(100, "Xorg").open("/dev/dri/card7", "pos:\t0\nflags:\t02\ndrm-driver:\tast\n")
    assert not metrics(machine.flag).by("workload", "workload_info")


def load_guest(machine, folder, node):
    """Lays out what was saved under a real kernel as one service."""
    cgroup, processes = machine.service("guest.service"), {}
    shutil.copytree(folder, machine.path / f"sys/fs/cgroup{cgroup}", dirs_exist_ok=True)
    for path in folder.glob("pid*-fdinfo-*"):
        pid, text = int(path.name[3:].split("-")[0]), path.read_text()
        if pid not in processes:
            processes[pid] = machine.process(pid, "holder", cgroup)
        processes[pid].open("/dmabuf:" if "exp_name" in text else node, text)


@pytest.mark.parametrize("name", GUEST)
def test_guest_shmem_is_counted_once_and_is_already_charged(captures, machine, name):
    machine.platform("testdrm", "testdrm")
    load_guest(machine, captures / "guest" / name, RENDER_NODE)
    scrape, charge = metrics(machine.flag), int((captures / "guest" / name / "memory.current").read_text())
    assert gtt(scrape)[:2] == ({"guest.service": GUEST[name] * MIB}, GUEST[name] * MIB)
    assert scrape.get("workload_cgroup_bytes") == scrape.get("workload_footprint_bytes") == charge


def test_a_card_without_a_render_node_has_no_holders(captures, machine):
    machine.pci("0000:00:02.0", "bochs-drm", "1234:1111", render=False)
    machine.apu()
    load_guest(machine, captures / "guest/bochs-ttm-32m", "/dev/dri/card0")
    scrape = metrics(machine.flag)
    assert gtt(scrape) == ({}, 0, 8 * GIB) and not scrape.find("workload_info")


def test_vgem_tells_no_memory(captures, machine):
    machine.platform("vgem", "vgem")
    machine.process(100, "app").open(RENDER_NODE, (captures / "guest/vgem-fdinfo.txt").read_text())
    assert gtt(metrics(machine.flag))[:2] == ({"app": "unsupported"}, "unsupported")


def test_case_2_a_runner_with_two_descriptors_of_one_client(captures, machine):
    apu = machine.apu(gtt_total=51002736640, gtt_used=25878855680)
    runner = machine.process(100, "runner", machine.service("ollama.service", 1610612736))
    for _ in range(2):
        runner.open(RENDER_NODE, f"drm-driver:\tamdgpu\ndrm-pdev:\t{apu.address}\ndrm-client-id:\t9\n"
                    + (captures / "fdinfo/amdgpu-llm-excerpt.txt").read_text())
    scrape = metrics(machine.flag)
    assert gtt(scrape) == ({"ollama.service": 25864192000}, 25864192000, 14663680)
    assert scrape.get("workload_used_bytes", region="carveout") == 5476352
    assert scrape.get("workload_footprint_bytes") == 25864192000 + 1610612736


def test_keys_units_and_bad_values(machine):
    cases = [("drm-total-gtt:\t9 MiB\ndrm-memory-gtt: \t5 MiB\ndrm-resident-gtt:\t3 MiB\n", 3 * MIB),
             ("drm-memory-gtt: \t5 KiB\ndrm-total-gtt:\t9 MiB\n", 5 * KIB), ("drm-total-gtt:\t4097\n", 4097),
             ("drm-resident-gtt:\t0\ndrm-resident-cpu:\t0\ndrm-resident-doorbell:\t8 KiB\n", 0),
             *((f"drm-resident-gtt:\t{text}\n", "malformed") for text in ("lots", "-1", "3 pages")),
             (f"drm-resident-gtt:\t{2 ** 60} MiB\n", "implausible")]
    apu, process = machine.apu(), machine.process(100, "app")
    fd = process.client(apu)
    with serve(machine.flag) as server:
        for keys, expected in cases:
            process.write(f"fdinfo/{fd}", f"drm-driver:\tamdgpu\ndrm-pdev:\t{apu.address}\n"
                                          f"drm-client-id:\t1\ndrm-resident-vram:\t0\n{keys}")
            assert gtt(server.scrape())[:2] == ({"app": expected}, expected), keys


def test_a_passed_client_goes_to_the_lowest_pid_that_is_no_service_manager(machine):
    apu = machine.apu()
    for pid, name, cgroup in ((1, "systemd", "/init.scope"), (90, "first", "/"), (200, "second", "/")):
        machine.process(pid, name, cgroup).client(apu, GIB, client_id=7)
    held, attributed, _ = gtt(metrics(machine.flag))
    assert ({name: size for name, size in held.items() if size}, attributed) == ({"first": GIB}, GIB)


def test_equal_client_ids_on_two_devices_are_two_clients(machine):
    sizes, process = {}, machine.process(100, "app")
    for size, device in enumerate([machine.apu(), machine.platform("a.gpu"), machine.platform("b.gpu")], 1):
        process.client(device, size * MIB, client_id=7)
        sizes[device.address] = size * MIB
    assert metrics(machine.flag).by("device", "workload_used_bytes", region="gtt") == sizes


def test_shared_buffers_neither_inflate_nor_go_negative(machine):
    apu = machine.apu(gtt_used=8 * GIB)
    machine.process(100, "compositor").client(apu, 5 * GIB, shared=4 * GIB)
    game = machine.process(200, "game")
    game.client(apu, 5 * GIB, shared=3 * GIB)
    game.client(apu, 3 * GIB, shared=3 * GIB)
    held = {"compositor": 5 * GIB, "game": 5 * GIB}
    assert gtt(metrics(machine.flag)) == (held, (1 + 2 + 4) * GIB, GIB)
    apu.counters(gtt_used=6 * GIB)
    assert gtt(metrics(machine.flag)) == (held, 6 * GIB, 0)


def test_holders_are_followed_as_they_grow_exit_and_give_up_their_pid(machine):
    apu = machine.apu()
    with serve(machine.flag) as server:
        assert gtt(server.scrape()) == ({}, 0, 8 * GIB)
        first = machine.process(100, "first", machine.service("first.service"))
        first.client(apu, GIB)
        assert gtt(server.scrape()) == ({"first.service": GIB}, GIB, 7 * GIB)
        first.client(apu, 2 * GIB)
        assert gtt(server.scrape()) == ({"first.service": 3 * GIB}, 3 * GIB, 5 * GIB)
        machine.remove(first.path)
        second = machine.process(100, "second")
        fd = second.client(apu, 4 * GIB)
        assert gtt(server.scrape()) == ({"second": 4 * GIB}, 4 * GIB, 4 * GIB)
        second.remove(f"fdinfo/{fd}")
        assert gtt(server.scrape()) == ({"second": "absent"}, "absent", "absent")
        second.remove(f"fd/{fd}")
        machine.mkdir("proc/300")  # gone but for its folder
        assert gtt(server.scrape()) == ({}, 0, 8 * GIB)


def test_kfd_fills_in_and_is_never_added(machine):
    apu, card = machine.apu(), machine.discrete()
    machine.kfd_node(apu)
    machine.kfd_node(card, pool=24 * GIB)
    machine.process(100, "both").client(apu, 2 * GIB)
    machine.kfd_process(100, apu, vram=GIB)
    machine.process(200, "kfd-only").open("/dev/kfd", "pos:\t0\n")
    machine.kfd_process(200, apu, vram=3 * GIB)
    machine.kfd_process(200, card, vram=5 * GIB)
    scrape = metrics(machine.flag)
    assert scrape.by("workload", "workload_used_bytes", device=apu.address, region="gtt") == {
        "both": 2 * GIB, "kfd-only": 3 * GIB}
    assert scrape.get("device_attributed_bytes", device=apu.address, region="gtt") == 5 * GIB
    assert scrape.get("workload_used_bytes", workload="kfd-only", region="vram") == 5 * GIB


@pytest.mark.parametrize("vram, expected", [(96 * MIB, 96 * MIB), (2 ** 64 - 4096, "implausible")])
def test_kfd_names_a_holder_whose_descriptors_are_denied(machine, vram, expected):
    apu = machine.apu()
    machine.kfd_node(apu, pool=512 * MIB)
    machine.kfd_process(100, apu, vram=vram)
    (machine.process(100, "rocm").path / "fd").chmod(0)
    scrape = metrics(machine.flag, prefix=UNPRIVILEGED)
    assert scrape.get("workload_used_bytes", workload="rocm", region="carveout") == expected
    assert scrape.get("device_unattributed_bytes", region="carveout") == "incomplete"


def test_case_11_vram_with_no_holder(machine):
    monitor = machine.process(100, "monitor")
    for bus in range(1, 9):
        monitor.client(machine.discrete(f"0000:0{bus}:00.0", vram_total=274861129728, vram_used=48350887936))
    scrape = metrics(machine.flag)
    assert [size for _, size in scrape.find("device_unattributed_bytes", region="vram")] == [48350887936] * 8
    assert {size for _, size in scrape.find("workload_used_bytes")} == {0}
    (machine.process(200, "hidden").path / "fd").chmod(0)
    left = metrics(machine.flag, prefix=UNPRIVILEGED).by("device", "device_unattributed_bytes", region="vram")
    assert list(left.values()) == ["incomplete"] * 8


def mount_proc(machine, options):
    machine.write("proc/self/mountinfo", f"21 20 0:5 / /proc rw - proc proc rw,{options}\n")


def pid_namespace(machine, number):
    for name in "1", "self":
        machine.symlink(f"proc/{name}/ns/pid", f"pid:[{number}]")


@pytest.mark.parametrize("cause, remedy, blind", [
    ("denied", "CAP_SYS_PTRACE", lambda m: (m.process(200, "hidden").path / "fd").chmod(0)),
    ("hidepid", "hidepid", lambda m: mount_proc(m, "hidepid=invisible")),
    ("pid_namespace", "PID namespace", lambda m: pid_namespace(m, 4026532500))])
def test_a_blind_sweep_lists_what_it_sees_and_claims_no_leak(machine, cause, remedy, blind):
    machine.process(100, "seen").client(machine.apu(), GIB)
    blind(machine)
    scrape = metrics(machine.flag, prefix=UNPRIVILEGED)
    assert gtt(scrape) == ({"seen": GIB}, "incomplete", "incomplete")
    assert scrape.unknowns["workload_used_bytes", frozenset()] == "incomplete"
    assert scrape.get("host_ledger_bytes", part="gpu") == 8 * GIB
    assert scrape.labels("collector_state", collector="fdinfo")["state"] == "degraded"
    assert snapshot(machine.flag, prefix=UNPRIVILEGED)["sweep"]["blind"] == cause
    assert remedy in run("status", machine.flag, prefix=UNPRIVILEGED).stdout


def test_what_can_hold_nothing_does_not_blind_the_sweep(machine):
    machine.apu()
    mount_proc(machine, "hidepid=off")
    pid_namespace(machine, 4026531836)
    for process in (machine.process(2, "kthreadd", flags=0x208040), machine.process(50, "zombie", state="Z"),
                    machine.process(60, "exiting", flags=0x400104)):
        (process.path / "fd").chmod(0)
    assert gtt(metrics(machine.flag, prefix=UNPRIVILEGED)) == ({}, 0, 8 * GIB)


def test_nvidia_tells_nothing_of_its_clients(machine):
    machine.nvidia()
    assert metrics(machine.flag).get("device_attributed_bytes", region="vram") == "unsupported"


def test_a_sleeping_xe_is_not_asked(machine):
    def held():
        return server.scrape().by("workload", "workload_used_bytes", region="vram")

    xe, card = machine.intel("0000:0a:00.0", "xe"), machine.discrete()
    sleeper = machine.process(100, "on-xe")
    fd = sleeper.client(xe, vram=GIB)
    machine.process(200, "on-amd").client(card, vram=2 * GIB)
    for device in xe, card:
        device.write("power/runtime_status", "suspended\n")
    with serve(machine.flag) as server:
        with sleeper.hanging(f"fdinfo/{fd}"):
            assert held() == {"on-xe": "suspended", "on-amd": 2 * GIB}
            scrape = server.scrape()
            assert scrape.get("device_attributed_bytes", device=xe.address, region="vram") == "suspended"
            assert scrape.get("device_unattributed_bytes", device=card.address, region="vram") == "suspended"
        xe.write("power/runtime_status", "active\n")
        assert held() == {"on-xe": GIB, "on-amd": 2 * GIB}


def test_a_stuck_sweep_leaves_the_counters_and_comes_back(machine):
    process = machine.process(100, "app")
    fd = process.client(machine.apu(), GIB)
    with serve(machine.flag, "--scrape.timeout=500ms") as server:
        with process.hanging(f"fdinfo/{fd}"):
            scrape = server.scrape()
            assert gtt(scrape) == ({}, "timeout", "timeout")
            assert scrape.get("device_used_bytes", region="gtt") == 8 * GIB
        wait_for(lambda: gtt(server.scrape()) == ({"app": GIB}, GIB, 7 * GIB))
    assert gtt(metrics(machine.flag, "--no-collector.fdinfo")) == ({}, "disabled", "disabled")
