"""NVIDIA GPUs, with a stand-in for NVML and without the library."""
import subprocess

import pytest

from support import GIB, MIB, REPO
from support.exporter import UNPRIVILEGED, metrics, run, serve, wait_for
from support.mock_server import ollama_blob, ollama_model, ollama_routes

ON = "--collector.nvml"
TOTAL, RESERVED, USED = 16 * GIB, 512 * MIB, 7 * GIB
FREE = TOTAL - RESERVED - USED
NOT_AVAILABLE = 2**64 - 1
UUID = "GPU-0a1b2c3d-0000-4000-8000-123456789abc"


@pytest.fixture(scope="module")
def libraries(tmp_path_factory):
    """The stand-in's folder, by the version of its calls."""
    folders = {level: tmp_path_factory.mktemp("nvml") for level in (1, 2, 3)}
    for level, folder in folders.items():
        folder.chmod(0o755)  # for the user that root serves as
        subprocess.run(["cc", "-shared", "-fPIC", f"-DLEVEL={level}", "-I", REPO, "-o", folder / "libnvidia-ml.so.1",
                        REPO / "tests/support/nvml_stand_in.c"], check=True)
    return folders


def bus_id(device):
    return "0000" + device.address.upper()


class Driver:
    """Scripts the stand-in, and adds the driver's files to a machine."""

    def __init__(self, machine, library):
        self.machine, self.lines = machine, []
        self.log = machine.write("nvml.log", "", 0o666)
        self.env = {"LD_LIBRARY_PATH": str(library), "NVML_SCRIPT": str(self.set()), "NVML_LOG": str(self.log)}

    def set(self, *faults):
        return self.machine.write("nvml.script", "".join(f"{line}\n" for line in (*self.lines, *faults)))

    def gpu(self, address="0000:0a:00.0", minor=0, total=TOTAL, used=USED, **nodes):
        device = self.machine.nvidia(address, **nodes)
        device.node = f"/dev/nvidia{minor}"
        self.machine.write(f"proc/driver/nvidia/gpus/{address}/information",
                           f"GPU UUID: \t {UUID}\nBus Location: \t {address}\nDevice Minor: \t {minor}\n")
        self.lines.append(f"gpu {bus_id(device)} {total} {RESERVED} {used}")
        self.set()
        return device

    def use(self, device, pid, size, lists="C", instance=2**32 - 1):
        self.lines += [f"{kind} {bus_id(device)} {pid} {size} {instance}" for kind in lists]
        self.set()

    def holder(self, device, pid, name, size, lists="C", **details):
        process = self.machine.process(pid, name, **details)
        process.open(device.node, "pos:\t0\n")
        self.use(device, pid, size, lists)
        return process

    def metrics(self, *flags, **options):
        return metrics(self.machine.flag, ON, *flags, env=self.env, **options)

    def calls(self):
        return self.log.read_text().split()


@pytest.fixture
def driver(machine, libraries):
    return Driver(machine, libraries[3])


def vram(scrape, device, *names):
    return [scrape.get(f"device_{name}_bytes", device=device.address, region="vram") for name in names]


def held(scrape, **labels):
    return scrape.by("workload", "workload_used_bytes", region="vram", **labels)


@pytest.mark.parametrize("level, used", [(1, USED + RESERVED), (2, USED), (3, USED)])
def test_each_version_of_the_calls(machine, libraries, level, used):
    driver = Driver(machine, libraries[level])
    gpu = driver.gpu()
    driver.holder(gpu, 100, "trainer", 4 * GIB)
    driver.holder(gpu, 200, "blender", 2 * GIB, "CG").client(gpu)
    driver.holder(gpu, 300, "Xorg", 256 * MIB, "G")
    driver.holder(gpu, 400, "watcher", 0, "")
    scrape = driver.metrics()
    assert held(scrape) == {"trainer": 4 * GIB, "blender": 2 * GIB, "Xorg": 256 * MIB}
    attributed = 6 * GIB + 256 * MIB
    assert vram(scrape, gpu, "size", "used", "headroom", "attributed", "unattributed") == [
        TOTAL, used, FREE, attributed, used - attributed]
    assert scrape.get("device_compute_processes") == 2


def test_gpus_join_by_address_with_or_without_a_card(driver):
    second, first = driver.gpu("00ab:c1:00.0", 0, used=GIB, card=False), driver.gpu(minor=1)
    driver.holder(second, 100, "split", GIB)
    driver.use(first, 100, 3 * GIB)
    scrape = driver.metrics()
    assert scrape.by("device", "device_used_bytes") == {first.address: USED, second.address: GIB}
    assert scrape.by("device", "workload_used_bytes") == {first.address: 3 * GIB, second.address: GIB}


def test_a_list_that_grows_between_calls(driver):
    gpu = driver.gpu()
    for pid in range(1000, 1400):
        driver.use(gpu, pid, MIB)
    driver.set("late 330")
    scrape = driver.metrics()
    assert (scrape.get("device_compute_processes"), *vram(scrape, gpu, "attributed")) == (400, 400 * MIB)


def test_parts_on_mig_instances_are_added(driver):
    gpu = driver.gpu()
    driver.holder(gpu, 100, "sliced", 0, "")
    driver.use(gpu, 100, GIB, "CG", instance=1)
    driver.use(gpu, 100, 2 * GIB, instance=2)
    scrape = driver.metrics()
    assert (held(scrape), scrape.get("device_compute_processes")) == ({"sliced": 3 * GIB}, 1)


def test_what_it_cannot_tell_is_unknown(driver):
    gpu = driver.gpu()
    driver.holder(gpu, 100, "told", GIB)
    driver.holder(gpu, 200, "untold", NOT_AVAILABLE)
    driver.set("memory 3")
    scrape = driver.metrics()
    assert vram(scrape, gpu, "size", "used", "headroom", "attributed") == ["unsupported"] * 4
    assert held(scrape) == {"told": GIB, "untold": "unsupported"}


def test_a_list_that_fails_leaves_its_holders_unknown(driver):
    gpu = driver.gpu()
    driver.holder(gpu, 100, "trainer", GIB)
    driver.holder(gpu, 200, "Xorg", GIB, "G")
    driver.set("graphics 4")
    scrape = driver.metrics()
    assert held(scrape) == {"trainer": GIB, "Xorg": "denied"}
    assert vram(scrape, gpu, "used", "unattributed") == [USED, "denied"]


@pytest.mark.parametrize("faults, reason", [
    (["init 9"], "no_driver"), (["init 18"], "no_driver"), (["init 4"], "denied"), (["find 17"], "denied"),
    (["find 6"], "no_device"), (["memory 15", "compute 15"], "unreachable"), (["init 999"], "bad_response"),
    (["hang 1"], "timeout"),
])
def test_a_fault_costs_only_nvidia_and_heals(machine, driver, faults, reason):
    gpu, apu = driver.gpu(), machine.apu()
    driver.holder(gpu, 100, "trainer", GIB).client(apu, gtt=2 * GIB)
    driver.set(*faults)
    with serve(machine.flag, ON, env=driver.env) as server:
        scrape = server.scrape()
        assert (vram(scrape, gpu, "used", "headroom"), held(scrape)) == ([reason] * 2, {"trainer": reason})
        assert scrape.get("workload_used_bytes", region="gtt") == 2 * GIB
        driver.set()
        wait_for(lambda: held(server.scrape()) == {"trainer": GIB})


def test_a_library_that_is_installed_later(machine, libraries):
    folder = machine.mkdir("lib")
    machine.write("lib/libnvidia-ml.so.1", "")  # so that the loader goes on to no real one
    driver = Driver(machine, folder)
    gpu = driver.gpu()
    with serve(machine.flag, ON, env=driver.env) as server:
        assert vram(server.scrape(), gpu, "used") == ["absent"]
        machine.write("lib/libnvidia-ml.so.1", (libraries[3] / "libnvidia-ml.so.1").read_bytes())
        wait_for(lambda: vram(server.scrape(), gpu, "used") == [USED])


def test_a_sleeping_card_is_not_opened(driver):
    gpu = driver.gpu(card=False)
    gpu.write("power/runtime_status", "suspended\n")
    assert vram(driver.metrics(), gpu, "used", "headroom") == ["suspended"] * 2
    assert driver.calls() == []
    other = driver.gpu("0000:0b:00.0", 1)
    assert driver.metrics().by("device", "device_used_bytes") == {gpu.address: "suspended", other.address: USED}
    assert bus_id(gpu) not in driver.calls()


@pytest.mark.parametrize("control, lists, stays_open", [("on", "G", True), ("auto", "C", True), ("auto", "G", False)])
def test_an_idle_card_that_may_sleep_is_let_go(driver, control, lists, stays_open):
    gpu = driver.gpu()
    gpu.write("power/control", f"{control}\n")
    driver.holder(gpu, 100, "user", GIB, lists)
    assert held(driver.metrics()) == {"user": GIB}
    assert driver.calls() == ["init", bus_id(gpu)] + ["shutdown"] * (not stays_open)


def test_pids_of_another_namespace_are_not_ours(machine, driver):
    gpu = driver.gpu()
    driver.holder(gpu, 100, "inside", GIB)
    machine.process(1, "init").symlink("ns/pid", "pid:[4026532999]")
    scrape = driver.metrics()
    assert held(scrape) == {"inside": "incomplete"}
    assert vram(scrape, gpu, "used", "unattributed") == [USED, "incomplete"]


def test_a_server_whose_descriptors_are_closed_to_us(driver):
    process = driver.holder(driver.gpu(), 100, "ollama", GIB, arguments=["serve"])
    (process.path / "fd").chmod(0)
    assert held(driver.metrics(prefix=UNPRIVILEGED)) == {"ollama": GIB}


def test_fit_and_tenants_follow(machine, driver):
    def fits(size, *flags):
        return run("fit", machine.flag, ON, "--backend=cuda", f"--size={size}", *flags, env=driver.env,
                   status=None).returncode

    driver.holder(driver.gpu(), 100, "trainer", 4 * GIB)
    assert [fits(FREE), fits(FREE + 1)] == [0, 1]
    for cap, status in (1, 1), (2, 0):
        config = machine.write("config.yaml", f"max_sharers: {cap}\ntenants:\n- name: lab\n  workloads: [trainer]\n")
        assert fits(GIB, "--config.file", config) == status
    assert driver.metrics("--config.file", config).get("tenant_used_bytes", tenant="lab") == 4 * GIB


def test_a_model_is_measured_or_unknown_and_never_on_the_cpu(machine, driver, ollama):
    ollama.routes = ollama_routes(ollama_model("m", size=5 * GIB, size_vram=5 * GIB))
    machine.process(100, "ollama", arguments=["serve"])
    driver.holder(driver.gpu(), 101, "ollama", 5 * GIB, parent=100, arguments=["runner", "--model", ollama_blob("m")])
    assert driver.metrics(ollama.flag).get("model_used_bytes", region="vram") == 5 * GIB
    assert metrics(machine.flag, ollama.flag).get("model_used_bytes", region="vram") == "unsupported"


def test_while_it_is_off_holders_are_listed_and_the_flag_is_named(machine, driver):
    gpu = driver.gpu(minor=3, used=GIB)
    driver.holder(gpu, 100, "trainer", GIB)
    scrape = metrics(machine.flag, env=driver.env)
    assert held(scrape, device=gpu.address) == {"trainer": "unsupported"}
    assert vram(scrape, gpu, "used", "attributed") == ["unsupported"] * 2
    assert driver.calls() == []
    assert scrape.labels("finding", check="nvml_off")["level"] == "info"
    assert held(metrics(machine.flag, "--no-collector.drm")) == {"trainer": "unsupported"}
    for command in "status", "doctor":
        assert ON in run(command, machine.flag).stdout
        assert ON not in run(command, machine.flag, ON, env=driver.env).stdout


@pytest.mark.parametrize("asleep", [False, True])
def test_a_node_leads_to_its_own_gpu(machine, driver, asleep):
    first, second = driver.gpu(minor=1), driver.gpu("0000:0b:00.0", 0)
    driver.holder(first, 100, "a", GIB)
    driver.holder(second, 200, "b", GIB)
    if asleep:
        second.write("power/runtime_status", "suspended\n")
    assert metrics(machine.flag).by("workload", "workload_used_bytes", device=first.address) == {"a": "unsupported"}
    assert metrics(machine.flag).by("workload", "workload_used_bytes", device=second.address) == {"b": "unsupported"}


@pytest.mark.parametrize("flags, faults", [([], []), ([ON], []), ([ON], ["init 4"])])
def test_a_capture_replays_without_the_library(machine, driver, tmp_path, flags, faults):
    driver.holder(driver.gpu(minor=1), 100, "a", GIB)
    driver.holder(driver.gpu("0000:0b:00.0", 0, card=False), 200, "b", NOT_AVAILABLE)
    driver.set(*faults)
    saved = tmp_path / "saved"
    run("capture", saved, machine.flag, *flags, env=driver.env)
    live, calls = metrics(machine.flag, *flags, env=driver.env), driver.calls()
    replay = metrics("--replay", saved, env=driver.env)
    for name in "device_used_bytes", "device_headroom_bytes", "device_compute_processes", "workload_used_bytes":
        assert replay.by("device", name) == live.by("device", name)
    assert not [path for path in saved.rglob("*") if path.is_file() and UUID.encode() in path.read_bytes()]
    if not flags:
        assert held(metrics("--replay", saved, ON, env=driver.env)) == {"a": "absent", "b": "absent"}
    assert driver.calls() == calls


@pytest.mark.parametrize("text, used", [
    ("\ufeffstate 1\r\n\r\ngpu 0000:01:00.0 9 5 4 0 0\r\n", 5), ("", "malformed"),
    ("state 1\nprocess 1 1\n", "malformed"), ("state 1\ngpu 0000:01:00.0 9\n", "malformed"),
])
def test_a_saved_file_that_was_edited(machine, text, used):
    gpu = machine.nvidia()
    machine.write("nvml.txt", text)
    assert vram(metrics("--replay", machine.path, ON), gpu, "used") == [used]
