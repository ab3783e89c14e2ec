"""`capture DIR`: its replay gives the same answers, and it holds no secret."""
import json
import os
import shutil
import stat
import tarfile

import pytest

from support import GIB, MIB, REPO
from support.exporter import UNPRIVILEGED, metrics, run, snapshot
from support.machine import PAGE, USER_MANAGER, container_id
from support.mock_server import hang, hang_up, ollama_blob, ollama_model, ollama_routes, reply

SECRET = "hunter2"
PATIENT = "--scrape.timeout=20s"
DUMP = f"""Layer: {SECRET}
\033[1mGPU0:\033[0m
\tdeviceType = PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU
\tdeviceUUID = {SECRET}
\tdriverID = DRIVER_ID_MESA_RADV
\trenderMinor = 128
VkPhysicalDeviceMemoryProperties:
memoryHeaps: count = 1
\tmemoryHeaps[0]:
\t\tsize = {20 * GIB}
\t\tbudget = {12 * GIB}
\t\t\tMEMORY_HEAP_DEVICE_LOCAL_BIT
memoryTypes: count = 1
"""


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def answers(*flags, **options):
    """Every series but the durations, and what the doctor finds."""
    series = metrics(*flags, **options).series
    doctor = json.loads(run("doctor", "--json", *flags, status=None, **options).stdout)
    return {key: value for key, value in series.items() if "duration" not in key[0]}, doctor["findings"]


def same_in_replay(tmp_path, *flags, **options):
    """Checks a capture after a trip through zip, and returns its scrape."""
    first, moved, second = (tmp_path / name for name in ("first", "moved", "second"))
    run("capture", first, *flags, **options)
    shutil.unpack_archive(shutil.make_archive(first, "zip", first), moved)
    for replayed, original in zip(answers("--replay", moved, PATIENT), answers(*flags, **options)):
        assert replayed == original
    run("capture", second, "--replay", moved, PATIENT)
    assert contents(second) == contents(first)
    for path, data in contents(first).items():
        assert SECRET.encode() not in os.fsencode(path) + data, path
    return metrics("--replay", moved, PATIENT)


def config(tmp_path, **keys):
    (tmp_path / "config.json").write_text(json.dumps(keys))
    return f"--config.file={tmp_path / 'config.json'}"


def test_a_busy_machine_with_a_secret_in_every_place(tmp_path, machine, ollama):
    apu = machine.apu()
    machine.ttm_limit(16 * GIB)
    machine.kfd_node(apu, unique_id=SECRET)
    machine.write("usr/share/misc/pci.ids", f"1002  AMD\n\t1111  {SECRET}\n\t1586  Halo\n1003  {SECRET}\n")
    machine.write("proc/cmdline", f'root=UUID={SECRET} a="b gpu {SECRET}" amdttm.pages_limit=9 '
                                  f"tmm.page_limit=7 gpu_node.token={SECRET} -- gpu={SECRET}\n")
    machine.write("proc/self/mountinfo", f"21 20 0:5 / /home/{SECRET} rw - nfs {SECRET}:/ rw\n")
    machine.write("etc/passwd", f"{SECRET}:x:1000:1000:{SECRET}:/home/{SECRET}:/bin/sh\n")
    unit, store = machine.service("ollama.service", GIB), f"home/{SECRET}/.local/share/containers/storage"
    machine.process(100, "ollama", unit, ["serve", f"--key={SECRET}"])
    machine.process(150, SECRET, unit, [SECRET], parent=100)
    runner = machine.process(200, "llama-server", unit, ["-m", f"/{SECRET}/{ollama_blob('a')}", SECRET], 150)
    runner.client(apu, 2 * GIB)
    runner.open(f"/home/{SECRET}/notes", f"pos:\t0\n{SECRET}\n")
    runner.open(f"/dev/{SECRET}/dev/dri/renderD128",
                f"pos:\t0\ndrm-client-name:\t{SECRET}\ndrm-driver:\tamdgpu\n"
                "drm-client-id:\t99\ndrm-resident-gtt:\t0\n")
    runner.write("environ", f"KEY={SECRET}\0")
    machine.kfd_process(200, apu)
    cgroups = {"dock": machine.docker("dock", env=[SECRET]), "pod": machine.podman("pod"),
               "ns/web/app": machine.pod("ns/web/app"),
               "own": machine.podman("own", path=USER_MANAGER + "/user.slice/libpod-{id}.scope", store=store),
               "far.service": "/../../" + machine.service("far.service").split("/")[-1]}
    for pid, cgroup in enumerate(cgroups.values(), 300):
        holder = machine.process(pid, "python", cgroup, [SECRET])
        holder.client(apu, MIB)
        holder.write(f"root/usr/share/vulkan/icd.d/{'radeon' if pid % 2 else 'lvp'}_icd.json", SECRET)
    idle = machine.docker(SECRET), machine.podman(SECRET), machine.pod(f"a/{SECRET}/b")
    for pid, cgroup in enumerate([*idle, machine.service(f"{SECRET}.service")], 400):
        machine.process(pid, SECRET, cgroup).open(f"/{SECRET}", "pos:\t0\n")
    ollama.routes = {f"/{SECRET}{path}": body for path, body in {
        **ollama_routes(ollama_model("a", cmd=SECRET, args=[SECRET]), ollama_model("b", remote_host=SECRET)),
        "/api/show": {"modelfile": f"FROM /{SECRET}/{ollama_blob('a')}\nSYSTEM {SECRET}", "system": SECRET},
    }.items()}
    (tmp_path / SECRET).write_text(SECRET)
    (tmp_path / "dump").write_text(DUMP)
    flag = config(tmp_path, max_sharers=1, tenants=[{"name": 'a "b"', "workloads": ["d*"], "quota": "1GiB"}],
                  servers=[{"kind": "ollama", "url": f"{ollama.url}/{SECRET}", "token_file": SECRET}])

    scrape = same_in_replay(tmp_path, machine.flag, flag, PATIENT, "--no-collector.vmstat",
                            f"--collector.vulkaninfo.file={tmp_path / 'dump'}")
    assert scrape.by("workload", "workload_used_bytes", region="gtt") == {
        "ollama.service": 2 * GIB, **dict.fromkeys(cgroups, MIB)}
    assert scrape.get("model_used_bytes", model="a", region="gtt") == 2 * GIB
    assert scrape.get("vulkan_heap_budget_bytes") == 12 * GIB
    assert scrape.get("tenant_quota_bytes", tenant='a "b"') == GIB
    assert scrape.labels("device_info")["name"] == "Halo"
    saved = contents(tmp_path / "first")
    assert saved["proc/cmdline"] == b"amdttm.pages_limit=9 tmm.page_limit=7 gpu_node.token\n"
    assert container_id(SECRET).encode() not in b"".join(saved.values())
    assert not [path for path in saved if path.startswith("proc/40")]


def test_denied_reads_stay_denied_for_root(tmp_path, machine):
    apu = machine.apu()
    (apu.path / "mem_info_gtt_used").chmod(0)
    apu.write("mem_info_vram_used", b"1\0garbage")
    machine.write("dev/dri/renderD128", "", mode=0)
    for pid in 10, 11, 12:
        (machine.process(pid, SECRET).path / "fd").chmod(0)
    machine.kfd_node(apu)
    machine.process(13, "rocm").path.joinpath("fd").chmod(0)
    machine.kfd_process(13, apu)
    scrape = same_in_replay(tmp_path, machine.flag, PATIENT, prefix=UNPRIVILEGED)
    assert scrape.by("region", "device_used_bytes") == {"gtt": "denied", "carveout": "malformed"}
    assert '"hidden_processes": 4' in json.dumps(snapshot("--replay", tmp_path / "moved"))


@pytest.mark.parametrize("blind", [
    lambda machine: machine.write("proc/self/mountinfo", "2 1 0:5 / /proc rw - proc proc rw,hidepid=2\n"),
    lambda machine: machine.symlink("proc/self/ns/pid", "pid:[4026532000]"),
], ids=["hidepid", "namespace"])
def test_a_blind_sweep_stays_blind(tmp_path, machine, blind):
    machine.process(10, "seen").client(machine.apu(), MIB)
    blind(machine)
    scrape = same_in_replay(tmp_path, machine.flag, PATIENT)
    assert scrape.get("device_unattributed_bytes", region="gtt") == "incomplete"


def test_a_containers_meminfo_stays_unknown(tmp_path, machine):
    machine.lxcfs()
    assert same_in_replay(tmp_path, machine.flag, PATIENT).get("host_memory_size_bytes") == "containerized"


def test_timeouts_and_failing_servers(tmp_path, machine, ollama):
    ways = {"slow": (hang, 0, "timeout"), "gone": (hang_up, 0, "unreachable"),
            "locked": (reply(status=401), 1, "denied"), "proxy": (reply(status=502), 0, "bad_response"),
            "html": (reply(SECRET.encode()), 1, "bad_response"), "odd": ({SECRET: 1}, 1, "bad_response")}
    ollama.routes = {f"/{name}/api/ps": route for name, (route, _, _) in ways.items()}
    flag = config(tmp_path, servers=[{"name": name, "kind": "ollama", "url": f"{ollama.url}/{name}"}
                                     for name in ways])
    with machine.apu().hanging("mem_info_gtt_used"):
        scrape = same_in_replay(tmp_path, machine.flag, flag, "--scrape.timeout=1500ms")
    assert scrape.by("region", "device_used_bytes") == {"gtt": "timeout", "carveout": 128 * MIB}
    for name, (_, up, reason) in ways.items():
        assert scrape.get("server_up", server=name) == up
        assert scrape.get("server_models", server=name) == reason


@pytest.mark.parametrize("script, heap", [(f"printf '{DUMP}'", 20 * GIB), ("exit 1", None)])
def test_a_probe_is_not_run_again(tmp_path, machine, script, heap):
    machine.apu()
    machine.write("bin/vulkaninfo", f"#!/bin/sh\n{script}\n", mode=0o755)
    run("capture", tmp_path / "saved", machine.flag, "--collector.vulkaninfo",
        env={"PATH": str(machine.path / "bin")})
    scrape = metrics("--replay", tmp_path / "saved", env={"PATH": str(tmp_path)})
    assert (heap in [value for _, value in scrape.find("vulkan_heap_size_bytes")]) == bool(heap)
    assert ("no_driver" in scrape.text) == (not heap)


def test_names_from_outside_stay_inside(tmp_path, machine, ollama):
    names = ["..", ".", "../../out", "/out", "a b%2F", "é" * 100, "/" * 200]
    machine.process(10, b"a\xff\n) b", machine.service("é x%.service", GIB)).client(machine.apu(), MIB)
    flag = config(tmp_path, servers=[{"name": name, "kind": "ollama", "url": ollama.url} for name in names])
    (tmp_path / "a/b").mkdir(parents=True)
    scrape = same_in_replay(tmp_path / "a/b", machine.flag, flag, PATIENT)
    assert scrape.by("server", "server_up") == dict.fromkeys(names, 1)
    assert sorted(os.listdir(tmp_path / "a/b")) == ["first", "first.zip", "moved", "second"]
    assert os.listdir(tmp_path / "a") == ["b"]


def test_the_sample_keeps_its_label(tmp_path):
    same_in_replay(tmp_path, "--replay", REPO / "testdata/strix-halo", PATIENT)
    assert (tmp_path / "first/LABEL").read_text() == (REPO / "testdata/strix-halo/LABEL").read_text()


def test_real_machines(captures, tmp_path):
    for archive in captures.glob("machines/*.tar.gz"):
        name = archive.name.removesuffix(".tar.gz")
        with tarfile.open(archive) as files:
            files.extractall(tmp_path)
        (tmp_path / f"{name}.out").mkdir()
        scrape = same_in_replay(tmp_path / f"{name}.out", f"--path.rootfs={tmp_path / name}", PATIENT)
        assert scrape.find("device_info"), name


def test_this_machine(tmp_path):
    run("capture", tmp_path / "saved", PATIENT)
    live, replayed = metrics(PATIENT), metrics("--replay", tmp_path / "saved", PATIENT)
    for metric in "host_memory_size_bytes", "host_swap_size_bytes", "collector_state", "device_info":
        assert replayed.find(metric) == live.find(metric)
    assert replayed.unknowns == live.unknowns
    assert str(os.getpid()) not in os.listdir(tmp_path / "saved/proc")


@pytest.fixture
def saved(tmp_path, machine):
    machine.apu()
    machine.ttm_limit(GIB)
    run("capture", tmp_path / "saved", machine.flag, PATIENT)
    return tmp_path / "saved"


def test_the_page_size_is_the_captured_machines(saved):
    manifest = saved / "MANIFEST"
    manifest.write_bytes(manifest.read_text().replace(f"page_bytes {PAGE}", f"page_bytes {4 * PAGE}")
                         .replace("\n", "\r\n").encode("utf-8-sig"))
    assert metrics("--replay", saved).get("ttm_limit_bytes") == 4 * GIB


@pytest.mark.parametrize("text, complaint", [
    ("capture 2\nend\n", "format 2"), ("", "not whole"), ("capture 1\n", "not whole"), ("x\n", "line 1"),
    ("capture 1\nread a ENOPE\nend\n", "line 2"), ("capture 1\npage_bytes 0\nend\n", "line 2"),
    ("\n" * (17 * MIB), "16 MiB"), ("capture 1\n" + "read a ok\n" * 500001, "500000"),
], ids=range(8))
def test_a_bad_manifest_is_refused(tmp_path, text, complaint):
    (tmp_path / "MANIFEST").write_text(text)
    assert complaint in run("metrics", "--replay", tmp_path, status=2).stderr


def test_it_is_private_and_overwrites_nothing(saved, machine, tmp_path):
    before = contents(saved)
    assert {stat.S_IMODE(path.stat().st_mode) for path in [saved, *saved.rglob("*")]} == {0o600, 0o700}
    assert "not empty" in run("capture", saved, machine.flag, status=2).stderr
    run("capture", saved / "LABEL", machine.flag, status=2)
    assert contents(saved) == before
    assert "DIR" in run("capture", status=2).stderr
    (tmp_path / "empty").mkdir()
    run("capture", tmp_path / "empty", machine.flag, env={"SUDO_UID": "1234", "SUDO_GID": "1234"})
    owners = {path.stat().st_uid for path in [tmp_path / "empty", *(tmp_path / "empty").rglob("*")]}
    assert owners == {os.geteuid() or 1234}


def test_a_failed_write_is_an_error_and_leaves_nothing_to_replay(tmp_path, machine):
    result = run("capture", tmp_path / "saved", machine.flag, prefix=("prlimit", "--fsize=100"), status=1)
    assert "File too large" in result.stderr
    assert "not whole" in run("metrics", "--replay", tmp_path / "saved", status=2).stderr
