"""Workloads: their names, their cgroups' figures and what they really cost."""
import html
import json

import pytest

from support import GIB, KIB, MIB
from support.exporter import UNPRIVILEGED, metrics, run, serve, snapshot, wait_for
from support.machine import SESSION, USER_MANAGER, container_id

ID = container_id("nameless")


@pytest.fixture
def apu(machine):
    return machine.apu()


def test_each_runtime_gives_a_name_that_survives_a_restart(machine, apu):
    m = machine
    m.write("etc/passwd", "user:x:1000:1000::/home/user:/bin/sh\n")
    crio = "/kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod{uid}.slice/crio-{id}.scope"
    # name: kind, the cgroup that is charged, the process's place below it
    cases = {
        "ollama.service": ("service", m.service("ollama.service"), ""),
        "tts@en.service": ("service", m.service("system-tts.slice/tts@en.service"), "/worker"),
        "own.service": ("service", m.cgroup(f"{USER_MANAGER}/app.slice/own.service"), ""),
        "whisper": ("container", m.docker("whisper"), ""),
        "cgroupfs": ("container", m.docker("cgroupfs", path="/docker/{id}"), ""),
        "comfy": ("container", m.podman("comfy"), "/container"),
        "once": ("container", m.podman("once", file="volatile-containers.json"), ""),
        "rootless": ("container", m.podman("rootless", path=USER_MANAGER + "/user.slice/libpod-{id}.scope",
                                           store="home/user/.local/share/containers/storage"), ""),
        "incus": ("container", m.cgroup("/lxc.payload.incus"), "/system.slice/inner.service"),
        "101": ("container", m.cgroup("/lxc/101"), "/ns/system.slice/inner.service"),
        "ai/embed-0/main": ("pod", m.pod("ai/embed-0/main"), ""),
        "ai/embed-0/side-car": ("pod", m.pod("ai/embed-0/side-car", path=crio), ""),
        "ai/plain/main": ("pod", m.pod("ai/plain/main", path="/kubepods/besteffort/pod{uid}/{id}"), ""),
    }
    for pid, (_, cgroup, below) in enumerate(cases.values(), 100):
        m.process(pid, "python3", m.cgroup(cgroup, pid * MIB) + below).client(apu, pid * KIB)
    scrape = metrics(m.flag)
    assert {labels["workload"]: labels["kind"] for labels, _ in scrape.find("workload_info")} == {
        name: kind for name, (kind, _, _) in cases.items()}
    for pid, name in enumerate(cases, 100):
        assert scrape.get("workload_used_bytes", workload=name, region="gtt") == pid * KIB
        assert scrape.get("workload_cgroup_bytes", workload=name) == pid * MIB
    assert scrape.get("workload_info", namespace="ai", pod="embed-0", container="side-car") == 1


def test_a_quadlet_and_a_container_with_no_name_file_show_no_id(machine, apu):
    quadlet = machine.podman("speech", path="/system.slice/speech.service/libpod-payload-{id}")
    machine.process(100, "python3", quadlet).client(apu)
    machine.process(200, "vllm", machine.cgroup(f"/system.slice/docker-{ID}.scope", GIB)).client(apu)
    scrape = metrics(machine.flag)
    names = scrape.by("workload", "workload_info", kind="container")
    assert names.keys() == {"speech.service", "vllm"}
    assert scrape.get("workload_cgroup_bytes", workload="vllm") == GIB
    assert ID[:12] not in scrape.text and container_id("speech")[:12] not in scrape.text


def test_a_process_in_a_session_is_priced_from_its_own_memory(machine, apu):
    cgroups = [SESSION, f"{USER_MANAGER}/app.slice/app-gnome-firefox-4242.scope", "/system.slice/ssh.service",
               f"{USER_MANAGER}/app.slice/app-org.kde.konsole@0a1b.service", "/system.slice/run-u12.service",
               "/system.slice/system-getty.slice/getty@tty1.service"]
    for pid, cgroup in enumerate([*(machine.cgroup(path, 20 * GIB) for path in cgroups), "/"], 100):
        machine.process(pid, f"p{pid}", cgroup, anon=300 * MIB, shmem=20 * MIB).client(apu, GIB, 8 * MIB)
    scrape, names = metrics(machine.flag), [f"p{pid}" for pid in range(100, 107)]
    assert scrape.by("workload", "workload_info", kind="process") == dict.fromkeys(names, 1)
    assert scrape.by("workload", "workload_footprint_bytes") == dict.fromkeys(names, GIB + 320 * MIB)
    assert scrape.by("workload", "workload_cgroup_bytes") == {}
    assert scrape.by("workload", "workload_cgroup_limit_bytes") == {}
    assert scrape.labels("collector_state", collector="cgroup")["state"] == "available"


def test_equal_names_are_summed_within_a_kind_and_told_apart_across_kinds(machine, apu):
    machine.process(100, "comfy", anon=MIB).client(apu, GIB)
    machine.process(200, "comfy", "/", anon=2 * MIB).client(apu, 2 * GIB)
    container = machine.docker("comfy", 64 * MIB)
    for pid in 300, 400:
        machine.process(pid, "python3", container).client(apu, 2 * GIB)
    assert metrics(machine.flag).by("workload", "workload_footprint_bytes") == {
        "comfy": 4 * GIB + 64 * MIB, "comfy (process)": 3 * GIB + 3 * MIB}


def test_a_footprint_adds_only_the_gtt_that_is_not_charged(machine, apu):
    devices = {"apu": apu, "card": machine.discrete(gtt_used=GIB), "xe": machine.intel("0000:0a:00.0", "xe"),
               "i915": machine.intel(), "arm": machine.platform()}
    for pid, (name, device) in enumerate(devices.items(), 100):
        own = 0 if name == "i915" else 100 * MIB
        machine.process(pid, "app", machine.docker(name, 3 * GIB), anon=MIB).client(device, GIB, own)
    assert metrics(machine.flag).by("workload", "workload_footprint_bytes") == {
        "apu": 4 * GIB, "card": 4 * GIB, "xe": 4 * GIB, "i915": 3 * GIB, "arm": 3 * GIB}


def test_case_9_pods_cost_more_than_their_limits_see(machine):
    apu = machine.apu(gtt_total=8589934592, gtt_used=5046796288)
    for pid, name, kib in (100, "ai/a/embed", 3145728), (200, "ai/b/embed", 1740800):
        machine.process(pid, "python3", machine.pod(name, 300 * MIB, 2 * GIB)).client(apu, kib * KIB)
    scrape = metrics(machine.flag)
    assert scrape.by("workload", "workload_footprint_bytes") == {
        "ai/a/embed": 3372 * MIB, "ai/b/embed": 2000 * MIB}
    assert [limit for _, limit in scrape.find("workload_cgroup_limit_bytes")] == [2 * GIB] * 2


def test_limits_are_the_lowest_on_the_path(machine):
    card, other = machine.discrete(), machine.intel("0000:0a:00.0", "xe")
    parent = machine.cgroup("/ai.slice", limit=4 * GIB)
    machine.dmem(parent, card, 3 * GIB, limit=5 * GIB)
    for pid, name, limit in (100, "loose.service", 8 * GIB), (200, "tight.service", 2 * GIB):
        cgroup = machine.cgroup(f"{parent}/{name}", MIB, limit)
        machine.dmem(cgroup, card, pid * MIB, limit)
        machine.process(pid, "app", cgroup).client(card, vram=GIB)
    machine.process(300, "app", machine.service("free.service")).client(other, vram=GIB)
    machine.dmem("/system.slice/free.service", other, GIB)
    scrape = metrics(machine.flag)
    assert scrape.by("workload", "workload_cgroup_limit_bytes") == {
        "loose.service": 4 * GIB, "tight.service": 2 * GIB}
    assert scrape.by("workload", "workload_dmem_limit_bytes", device=card.address) == {
        "loose.service": 5 * GIB, "tight.service": 2 * GIB}
    assert scrape.by("workload", "workload_dmem_used_bytes") == {
        "loose.service": 100 * MIB, "tight.service": 200 * MIB, "free.service": GIB}
    assert scrape.get("workload_dmem_limit_bytes", workload="free.service") is None


@pytest.mark.parametrize("text, reason", [
    ("4:memory:/system.slice/a.service\n1:name=systemd:/system.slice/a.service\n", "unsupported"),
    ("0::/../../system.slice/a.service\n", "containerized")])
def test_gpu_figures_work_where_the_charge_cannot_be_had(machine, apu, text, reason):
    process = machine.process(100, "app")
    process.write("cgroup", text)
    process.client(apu, GIB)
    scrape = metrics(machine.flag)
    assert scrape.by("workload", "workload_used_bytes", region="gtt") == {"a.service": GIB}
    assert scrape.get("workload_cgroup_bytes") == scrape.get("workload_footprint_bytes") == reason


def test_a_bad_or_stuck_cgroup_file_costs_only_itself(machine, apu):
    def check(charge):
        scrape = server.scrape()
        assert scrape.by("workload", "workload_footprint_bytes") == {
            "a.service": charge, "b.service": GIB + MIB}
        assert scrape.get("workload_cgroup_bytes", workload="a.service") == charge
        assert scrape.get("device_attributed_bytes", region="gtt") == 2 * GIB

    for pid, name in (100, "a.service"), (200, "b.service"):
        machine.process(pid, "app", machine.service(name, MIB)).client(apu, GIB)
    file = "sys/fs/cgroup/system.slice/a.service/memory.current"
    with serve(machine.flag, "--scrape.timeout=500ms", prefix=UNPRIVILEGED) as server:
        for content, mode, reason in ("much\n", 0o644, "malformed"), (MIB, 0, "denied"):
            machine.write(file, content, mode)
            check(reason)
        machine.write(file, 2 * MIB)
        with machine.hanging(file):
            check("timeout")
        wait_for(lambda: server.scrape().get("workload_cgroup_bytes", workload="a.service") == 2 * MIB)


def test_case_12_queues_by_holder(machine):
    card = machine.discrete()
    machine.kfd_node(card)
    for pid, name in (100, "a"), (200, "b"), (300, "c"):
        machine.process(pid, "server", machine.docker(name)).client(card, vram=GIB)
        machine.kfd_process(pid, card, compute=3, sdma=1)
    scrape = metrics(machine.flag)
    assert scrape.by("workload", "workload_queues", device=card.address) == {"a": 3, "b": 3, "c": 3}
    assert (scrape.get("device_queues"), scrape.get("device_queue_slots")) == (9, 8)


@pytest.mark.parametrize("count", [200, 230])
def test_past_200_workloads_the_smallest_are_summed(machine, count):
    apu = machine.apu(gtt_used=30 * GIB)
    for size in range(1, count + 1):
        machine.process(1000 + size, f"p{size}", anon=MIB).client(apu, size * MIB)
    scrape, rest = metrics(machine.flag, "--scrape.timeout=20s"), count - 200
    expected = {f"p{size}": size * MIB for size in range(rest + 1, count + 1)}
    expected.update({"other": sum(range(rest + 1)) * MIB} if rest else {})
    assert scrape.by("workload", "workload_used_bytes", region="gtt") == expected
    total = sum(expected.values())
    assert scrape.get("device_attributed_bytes", region="gtt") == total
    assert sum(scrape.by("workload", "workload_footprint_bytes").values()) == total + count * MIB


def test_holders_are_listed_by_size_with_their_pids(machine, apu):
    service = machine.service("big.service")
    for pid, name, cgroup in (100, "small", SESSION), (300, "app", service), (200, "app", service):
        machine.process(pid, name, cgroup).client(apu, GIB)
    assert [(w["workload"], w["pids"], w["gpu_bytes"]) for w in snapshot(machine.flag)["workloads"]] == [
        ("big.service", [200, 300], 2 * GIB), ("small", [100], GIB)]


def outputs(machine):
    with serve(machine.flag, "--log.level=debug") as server:
        served = [server.request(path).body.decode() for path in ("/metrics", "/", "/api/v1/snapshot")]
        return [*served, server.log(), run("status", machine.flag).stdout]


def test_odd_bytes_in_process_names_stay_text(machine, apu):
    plain = ['a"b\\c', "x) Z 1 (y", "<script>x", "modèle"]
    names = [*plain, b"\xff\xfe", b"\xfe\xff", b"cut\xe2\x82", b"two\nlines", b"\x1b[2J", b""]
    for pid, name in enumerate(names, 100):
        machine.process(pid, name).client(apu, MIB)
    held = metrics(machine.flag).by("workload", "workload_used_bytes", region="gtt")
    assert {*plain} < held.keys() and None not in held and sum(held.values()) == len(names) * MIB
    _, page, document, _, status = outputs(machine)
    assert {workload["workload"] for workload in json.loads(document)["workloads"]} == held.keys()
    assert "<script>x" not in page and "<script>x" in html.unescape(page) and "\x1b" not in status


def test_no_output_has_a_command_line_or_an_environment(machine, apu):
    cgroup = machine.docker("speech", env=["TOKEN=s3cret"])
    process = machine.process(100, "llama-server", cgroup, ["--api-key", "s3cret", "--model", "/s3cret.gguf"])
    process.write("environ", "TOKEN=s3cret\0")
    process.client(apu, GIB)
    texts = outputs(machine)
    assert "speech" in texts[0] and not [text for text in texts if "s3cret" in text]


@pytest.mark.parametrize("own_limits, expected", [((None, None), 8 + 3), ((2, None), 8 + 3), ((2, 4), 2 + 4 + 3)])
def test_a_limit_above_several_cgroups_of_one_name_counts_once(machine, apu, own_limits, expected):
    machine.cgroup("/user.slice/user-1000.slice", limit=8 * GIB)
    machine.cgroup("/user.slice/user-1001.slice", limit=3 * GIB)
    for pid, (user, limit) in enumerate(zip((1000, 1000, 1001), (*own_limits, None)), 100):
        session = machine.cgroup(f"/user.slice/user-{user}.slice/session-{pid}.scope", GIB,
                                 limit * GIB if limit else "max")
        machine.process(pid, "python3", session).client(apu, GIB)
    assert metrics(machine.flag).get("workload_cgroup_limit_bytes", workload="python3") == expected * GIB


def test_a_dmem_list_that_cannot_be_read_is_unknown(machine):
    card, cgroup = machine.discrete(), machine.service("a.service", GIB)
    machine.process(100, "a", cgroup).client(card, vram=GIB)
    machine.write(f"sys/fs/cgroup{cgroup}/dmem.current", b"x\0y")
    assert metrics(machine.flag).get("workload_dmem_used_bytes", device=card.address) == "malformed"
