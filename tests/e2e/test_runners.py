"""Models, tied to the processes that run them."""
import json

import pytest

from support import GIB, KIB, MIB
from support.exporter import UNPRIVILEGED, metrics, serve
from support.mock_server import ollama_blob, ollama_model, ollama_routes, reply

UNIT = "/system.slice/ollama.service"


def load(ollama, *names, size=4000000000):
    ollama.routes = ollama_routes(*(ollama_model(name, size) for name in names))


def runner(machine, pid, model, program="ollama", **memory):
    arguments = ["runner"] * (program == "ollama") + ["--model", f"/blobs/{ollama_blob(model)}"]
    return machine.process(pid, program, UNIT, arguments, parent=100, **memory)


@pytest.fixture
def apu(machine):
    """On a machine where ollama.service runs."""
    machine.process(100, "ollama", machine.service("ollama.service", GIB), ["serve"])
    return machine.apu()


@pytest.mark.parametrize("program", ["ollama", "llama-server"])
def test_two_models_map_to_their_two_runners(machine, apu, ollama, program):
    runner(machine, 200, "b", program, anon=20 * MIB, shmem=MIB).client(apu, 2 * GIB, 8 * MIB)
    runner(machine, 300, "a", program, anon=30 * MIB).client(apu, 3 * GIB)
    load(ollama, "a", "b")
    with serve(machine.flag, ollama.flag) as server:
        scrape = server.scrape()
        models = json.loads(server.request("/api/v1/snapshot").body)["servers"][0]["models"]
    assert {model["model"]: model["pids"] for model in models} == {"a": [300], "b": [200]}
    assert scrape.by("region", "model_used_bytes", model="b") == {"gtt": 2 * GIB, "carveout": 8 * MIB}
    assert scrape.by("model", "model_host_bytes") == {"a": 3 * GIB + 30 * MIB, "b": 2 * GIB + 21 * MIB}
    assert scrape.labels("server_info")["workload"] == "ollama.service"
    assert scrape.by("workload", "workload_footprint_bytes") == {"ollama.service": 6 * GIB}


def test_case_15_the_claim_stands_beside_the_kernels_figure(machine, apu, ollama):
    runner(machine, 200, "big", anon=41 * GIB).client(apu, 8192 * KIB)
    load(ollama, "big", size=44000000000)
    scrape = metrics(machine.flag, ollama.flag)
    assert scrape.get("model_claimed_gpu_bytes") == 44000000000
    assert scrape.get("model_used_bytes", region="gtt") == 8388608
    assert scrape.get("model_host_bytes") == 41 * GIB + 8388608


def test_vram_is_not_given_back_to_the_host(machine, apu, ollama):
    runner(machine, 200, "a", anon=GIB).client(machine.discrete(), 16 * MIB, 5 * GIB)
    load(ollama, "a")
    scrape = metrics(machine.flag, ollama.flag)
    assert scrape.get("model_used_bytes", region="vram") == 5 * GIB
    assert scrape.get("model_host_bytes") == GIB + 16 * MIB


def test_without_a_blob_only_a_lone_model_is_tied(machine, apu, ollama):
    runner(machine, 200, "a").client(apu, GIB)
    load(ollama, "a")
    del ollama.routes["/api/show"]
    assert metrics(machine.flag, ollama.flag).get("model_host_bytes") == GIB
    runner(machine, 300, "b").client(apu, GIB)
    ollama.routes["/api/ps"]["models"].append(ollama_model("b"))
    scrape = metrics(machine.flag, ollama.flag)
    assert not scrape.find("model_host_bytes") and not scrape.find("model_used_bytes")


def test_a_runner_that_is_missing_doubled_or_denied_gives_a_reason(machine, apu, ollama):
    runner(machine, 200, "found").client(apu, GIB)
    for pid in 300, 400:
        runner(machine, pid, "twice").client(apu, GIB)
    load(ollama, "found", "twice", "missing")
    scrape = metrics(machine.flag, ollama.flag)
    assert scrape.by("model", "model_host_bytes") == {"found": GIB, "twice": "ambiguous", "missing": "absent"}
    assert scrape.get("model_used_bytes", model="missing") == "absent"
    (machine.path / "proc/200/fd").chmod(0)
    scrape = metrics(machine.flag, ollama.flag, prefix=UNPRIVILEGED)
    assert scrape.get("model_host_bytes", model="found") == "denied"
    assert scrape.get("workload_footprint_bytes", workload="ollama.service") == "denied"


def test_a_remote_server_is_tied_only_when_its_workload_is_named(machine, apu):
    def replay(**keys):
        server = {"name": "far", "kind": "ollama", "url": "http://far.invalid:11434", **keys}
        machine.write("config.yaml", json.dumps({"servers": [server]}))
        scrape = metrics("--replay", machine.path)
        return scrape.get("model_host_bytes"), scrape.get("workload_releasable")

    runner(machine, 200, "a").client(apu, GIB)
    machine.write("servers/far/api_ps.json", json.dumps({"models": [ollama_model("a")]}))
    assert replay() == (None, None)
    assert replay(workload="ollama.service") == (GIB, 0)


def test_releasable_follows_the_server(machine, apu, ollama):
    def releasable():
        return server.scrape().by("workload", "workload_releasable")

    machine.process(500, "game").client(apu, GIB)
    with serve(machine.flag, ollama.flag) as server:
        assert releasable() == {"ollama.service": 1}
        load(ollama, "idle")
        assert releasable() == {"ollama.service": 0}
        ollama.answer_all(reply(status=500))
        assert releasable() == {"ollama.service": "bad_response"}
