"""What real kernels, distributions and servers do that a plain made-up machine does not."""
import os

import pytest

from support import GIB
from support.exporter import metrics, run
from support.mock_server import MockServer, ollama_blob, ollama_model, ollama_routes

PATIENT = "--scrape.timeout=20s"
PLAIN_FILE = "pos:\t0\nflags:\t0100000\n"


def test_ollama_as_nixos_wraps_it(machine):
    apu, unit = machine.apu(), machine.service("ollama.service")
    machine.process(200, ".ollama-wrapped", unit, ["serve"])
    for pid, name in (201, "a"), (202, "b"):
        machine.process(pid, ".ollama-wrapped", unit, ["runner", "--model", f"/blobs/{ollama_blob(name)}"],
                        parent=200).client(apu, (pid - 200) * GIB)
    with MockServer(ollama_routes(ollama_model("a"), ollama_model("b"))) as server:
        scrape = metrics(machine.flag, f"--server=ollama={server.url}", PATIENT)
    assert scrape.by("model", "model_used_bytes", region="gtt") == {"a": GIB, "b": 2 * GIB}


def test_llama_cpps_single_program_is_a_server_only_with_serve(machine):
    apu = machine.apu()
    machine.process(200, "llama", arguments=["serve", "-m", "a.gguf"]).client(apu, GIB)
    machine.process(300, "llama", arguments=["cli", "-m", "a.gguf"]).client(apu, 2 * GIB)
    with MockServer({"/v1/models": {"data": [{"id": "a", "owned_by": "llamacpp"}]}, "/props": {}}) as server:
        scrape = metrics(machine.flag, f"--server=llama-server={server.url}", PATIENT)
    assert scrape.get("model_used_bytes", region="gtt") == GIB


@pytest.mark.parametrize("told, ollamas, lemonades", [
    (0, "absent", None), (-1, "absent", None), (None, "absent", None), (-2, "bad_response", "bad_response"), (1, 1, 1)])
def test_a_context_that_is_not_settled_is_no_figure(machine, told, ollamas, lemonades):
    health = {"all_models_loaded": [{"model_name": "a", "recipe_options": {"ctx_size": told}}]}
    with MockServer({**ollama_routes(ollama_model(context_length=told)), "/api/v1/health": health}) as server:
        scrape = metrics(machine.flag, f"--server=ollama={server.url}", f"--server=lemonade={server.url}", PATIENT)
    assert scrape.get("model_context_tokens", server="ollama") == ollamas
    assert scrape.get("model_context_tokens", server="lemonade") == lemonades


@pytest.mark.parametrize("target, fdinfo", [
    ("/home/me/dev/nvidia2/notes.txt", PLAIN_FILE),
    ("/home/me/dev/dri/renderD128/notes.txt", PLAIN_FILE),
])
def test_what_only_looks_like_a_gpu_holds_nothing(machine, target, fdinfo):
    machine.process(100, "model").client(machine.apu(), GIB)
    machine.process(200, "editor").open(target, fdinfo)
    scrape = metrics(machine.flag)
    assert scrape.by("workload", "workload_info") == {"model": 1}
    assert scrape.get("device_attributed_bytes", region="gtt") == GIB


def test_a_descriptor_that_is_only_a_path_holds_nothing(machine):
    machine.process(100, "model").client(machine.apu(), GIB)
    machine.process(200, "idle").open("/dev/dri/renderD128", f"pos:\t0\nflags:\t0{os.O_PATH | os.O_CLOEXEC:o}\n")
    scrape = metrics(machine.flag)
    assert scrape.by("workload", "workload_used_bytes", region="gtt") == {"model": GIB, "idle": 0}
    assert scrape.get("device_attributed_bytes", region="gtt") == GIB


@pytest.mark.parametrize("target", ["/home/dev/chroot/dev/dri/renderD128", "/dev/dri/renderD128 (deleted)"])
def test_a_node_below_another_root_or_unlinked(machine, target):
    process = machine.process(100, "model")
    process.symlink(f"fd/{process.client(machine.apu(), GIB)}", target)
    assert metrics(machine.flag).get("workload_used_bytes", region="gtt") == GIB


@pytest.mark.parametrize("link", ["usr", "usr/share/vulkan/icd.d"])
def test_a_containers_link_is_not_judged_by_the_hosts_files(machine, tmp_path_factory, link):
    apu, saved = machine.apu(), tmp_path_factory.mktemp("capture") / "saved"
    machine.kfd_node(apu)
    machine.icd("intel")
    for pid, name in enumerate(["linked", "bare", "own"], 100):
        machine.process(pid, "ollama", machine.docker(name), ["serve"]).client(apu)
        machine.mkdir(f"proc/{pid}/root")
    machine.symlink(f"proc/100/root/{link}", machine.path / link)
    machine.icd(top="proc/102/root/")
    run("capture", saved, machine.flag)
    for flag in machine.flag, f"--replay={saved}":
        assert set(metrics(flag).by("subject", "finding", check="container_without_icd")) == {"bare"}


def test_amdxdnas_own_keys_have_no_drm_prefix_and_beat_its_total(machine, tmp_path):
    machine.apu()
    machine.process(100, "flm").open("/dev/accel/accel0", (
        "pos:\t0\ndrm-driver:\tamdxdna_accel_driver\ndrm-client-id:\t1\ndrm-pdev:\t0000:c6:00.1\n"
        "amdxdna_accel_driver-internal-alloc:\t5000 KiB\namdxdna_accel_driver-external-alloc:\t2 MiB\n"
        "drm-total-memory:\t9000 KiB\n"))
    run("capture", tmp_path / "saved", machine.flag)
    for flag in machine.flag, f"--replay={tmp_path}/saved":
        assert metrics(flag).get("workload_used_bytes", device="0000:c6:00.1") == (5000 + 2048) * 1024


def test_a_list_that_repeats_one_container_does_not_stall_the_sweep(machine):
    machine.process(100, "model", machine.podman("named")).client(machine.apu(), 4096)
    machine.write("var/lib/containers/storage/overlay-containers/volatile-containers.json",
                  "[" + '{"id":"a"},' * 1400000 + "]")
    assert metrics(machine.flag).get("workload_used_bytes", workload="named", region="gtt") == 4096
