"""The image, run by buildah with the arguments, capabilities and mounts of each deployment. Needs root.

buildah's chroot shares our PID namespace and network, as they ask. It has no device cgroup and no security labels.
"""
import contextlib
import json
import os
import re
import shutil
import signal
from pathlib import Path
from types import SimpleNamespace

import pytest

from deploy.debian_root import debian_root
from deploy.manifests import call, chart_objects, compose_services, quadlet_command
from real.rigs.daemon import daemon, fetch, free_address
from support import GIB, KIB, MIB, REPO
from support.machine import Machine
from support.scrape import Scrape

IMAGE, USER = "localhost/gpumem-exporter:latest", 10488
READING = 1 << 19 | 1 << 2  # CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH
CHANGING = 1 << 7 | 1 << 6  # CAP_SETUID and CAP_SETGID


@pytest.fixture(scope="module")
def buildah(tmp_path_factory):
    """The command, with a store of its own that holds the image and a container of it named "exporter"."""
    store = tmp_path_factory.mktemp("buildah")
    command = ["env", "BUILDAH_ISOLATION=chroot", "buildah", f"--root={store}/root", f"--runroot={store}/run",
               "--storage-driver=vfs"]
    try:
        call(*command, "from", "--name=base", "scratch")
        call(*command, "add", "base", debian_root("bookworm"), "/")
        call(*command, "commit", "--rm", "base", "localhost/base")
        call(*command, "bud", "--pull-never", "--build-arg=BASE=localhost/base", f"--tag={IMAGE}",
             "--file=deploy/container/Containerfile", ".", cwd=REPO)
        call(*command, "from", "--pull-never", "--name=exporter", IMAGE)
        yield command
    finally:
        shutil.rmtree(store)


def quadlet():
    words = quadlet_command()

    def values(flag):
        return [value for word, value in zip(words, words[1:]) if word == flag]

    assert values("--cap-drop") == ["all"]
    return SimpleNamespace(arguments=words[words.index(IMAGE) + 1:], capabilities=values("--cap-add"),
                           mounts=[volume.split(":") for volume in values("-v")],
                           holder=Machine.podman, name="whisper")


def compose():
    service = compose_services()["exporter"]
    assert service["cap_drop"] == ["ALL"] and service["pid"] == "host"
    return SimpleNamespace(arguments=service["command"], capabilities=service["cap_add"],
                           mounts=[(v["source"], v["target"], v["read_only"] and "ro") for v in service["volumes"]],
                           holder=Machine.docker, name="whisper")


def chart():
    pod = chart_objects({})["DaemonSet"]["spec"]["template"]["spec"]
    container, = pod["containers"]
    capabilities = container["securityContext"]["capabilities"]
    paths = {volume["name"]: volume["hostPath"]["path"] for volume in pod["volumes"]}
    assert capabilities["drop"] == ["ALL"] and pod["hostPID"] and not container["securityContext"]["privileged"]
    return SimpleNamespace(arguments=container["args"], capabilities=capabilities["add"],
                           mounts=[(paths[m["name"]], m["mountPath"], m["readOnly"] and "ro")
                                   for m in container["volumeMounts"]],
                           holder=Machine.pod, name="ml/whisper-0/main")


def image_config(buildah):
    return json.loads(call(*buildah, "inspect", "--type=image", IMAGE).stdout)["OCIv1"]["config"]


def processes_with(argument):
    """The status of each of the exporter's processes, by name."""
    found = {}
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if argument.encode() in (process / "cmdline").read_bytes().split(b"\0"):
                status = dict(re.findall(r"(\w+):\t(.*)", (process / "status").read_text()))
                if status["Name"].startswith("gpumem"):
                    found[status["Name"]] = status
    return found


def run_image(buildah, folder, options, arguments):
    """One scrape, and the processes that served it."""
    address = free_address()
    listen = f"--web.listen-address={address}"
    command = [*buildah, "run", *options, "exporter", "--", *image_config(buildah)["Entrypoint"], *arguments, listen,
               "--no-collector.discovery"]
    with daemon(command, f"http://{address}/-/healthy", folder / "log"):
        # buildah gives the container a session of its own, which daemon() does not end.
        listener = int(processes_with(listen)["gpumem_exporter"]["Pid"])
        try:
            return Scrape(fetch(f"http://{address}/metrics")), processes_with(listen)
        finally:
            os.kill(listener, signal.SIGTERM)


def test_the_quadlet_passes_its_generator_and_shares_what_the_exporter_needs():
    words = quadlet_command()
    assert {"--pid=host", "--cgroupns=host", "--device-cgroup-rule=c 226:* rw", "--read-only"} <= set(words)
    assert words[words.index("--network") + 1] == "host"
    assert "--web.listen-address=127.0.0.1:10488" in words


@pytest.mark.parametrize("deployment", [quadlet, compose, chart])
def test_a_deployment_grants_enough_to_name_a_holder(buildah, machine, tmp_path, deployment):
    plan = deployment()
    apu = machine.apu(gtt_total=32 * GIB, gtt_used=6 * GIB)
    machine.ttm_pool(2 * GIB)
    machine.process(100, "python3", plan.holder(machine, plan.name, 300 * MIB)).client(apu, 5 * GIB)
    (machine.path / "sys/kernel/debug").chmod(0o700)
    # To buildah 1.28, dropping "all" drops the added ones too.
    granted = {name.upper().removeprefix("CAP_") for name in plan.capabilities}
    options = [f"--cap-{'add' if name in granted else 'drop'}=CAP_{name}"
               for name in call("setpriv", "--list-caps").stdout.upper().split()]
    options.append(f"--volume={machine.path}/proc:/made-up-proc:ro")
    for source, target, mode in plan.mounts:
        assert mode == "ro" and source != "/"
        options.append(f"--volume={machine.path}{source}:{target}:ro")
        if source != "/sys":
            Path(f"{machine.path}{source}").chmod(0o700)

    scrape, processes = run_image(buildah, tmp_path, options, [*plan.arguments, "--path.procfs=/made-up-proc"])
    assert scrape.get("device_used_bytes", region="gtt") == 6 * GIB
    assert scrape.get("ttm_pool_bytes") == 2 * GIB
    assert scrape.by("workload", "workload_footprint_bytes") == {plan.name: 5 * GIB + 300 * MIB}
    assert "no_vulkan_icd" not in scrape.text
    assert {name: int(status["CapPrm"], 16) for name, status in processes.items()} == {
        "gpumem_exporter": 0, "gpumem_keeper": READING, "gpumem_reader": READING}
    assert int(processes["gpumem_exporter"]["CapBnd"], 16) == READING | CHANGING
    assert {status["Uid"] for status in processes.values()} == {"\t".join([str(USER)] * 4)}


def test_the_image_as_it_comes_reads_its_own_proc_and_names_a_gpu(buildah, machine, tmp_path):
    machine.intel(pci_id="8086:46a6")
    scrape, processes = run_image(buildah, tmp_path, [f"--volume={machine.path}/sys:/host/sys:ro"],
                                  image_config(buildah)["Cmd"])
    total = int(re.search(r"MemTotal: *(\d+)", Path("/proc/meminfo").read_text())[1])
    assert scrape.get("host_memory_size_bytes") == total * KIB
    assert "Alder Lake" in scrape.labels("device_info")["name"]
    assert processes["gpumem_exporter"]["Uid"].split() == [str(USER)] * 4
    assert call(*buildah, "run", "exporter", "--", "test", "-e", "/usr/bin/cc", check=False).returncode == 1
