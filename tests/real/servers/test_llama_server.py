"""A real llama-server, single and as a router: its models are followed, and no scrape wakes one."""
import json
from pathlib import Path

from real.rigs.gguf import write_model
from real.rigs.llama import run_llama_server
from support.exporter import metrics, serve, snapshot, wait_for

PATIENT = "--scrape.timeout=10s"
SLEEPY = ("--metrics", "--sleep-idle-seconds", "1")


def two_models(tmp_path):
    (tmp_path / "models").mkdir()
    for name in "tiny", "other":
        write_model(tmp_path / f"models/{name}.gguf")
    return tmp_path / "models"


def check_the_one_model(server, name, weights):
    [listed] = snapshot(f"--server=llama-server={server.url}", PATIENT)["servers"]
    [model] = listed["models"]
    [pid] = model["pids"]
    assert (model["model"], model["context_tokens"]) == (name, 512)
    assert str(weights) in Path(f"/proc/{pid}/cmdline").read_text().split("\0")


def scrape_while_asleep(machine, server):
    with serve(machine.flag, f"--server=llama-server={server.url}", PATIENT) as exporter:
        for _ in range(100):
            scrape = exporter.scrape()
            assert (scrape.get("server_up"), scrape.get("server_models")) == (1, 0)
    for kind in "ollama", "llama-swap", "lemonade", "lmstudio", "vllm":
        assert metrics(machine.flag, f"--server={kind}={server.url}", PATIENT).get("server_models") == "bad_response"


def test_a_single_model_is_tied_to_the_server(tmp_path):
    weights = write_model(tmp_path / "tiny.gguf")
    with run_llama_server(tmp_path / "llama", weights) as server:
        check_the_one_model(server, "tiny.gguf", weights)


def test_a_routers_model_is_tied_to_its_child(tmp_path):
    with run_llama_server(tmp_path / "llama", two_models(tmp_path)) as server:
        server.generate("tiny")
        check_the_one_model(server, "tiny", tmp_path / "models/tiny.gguf")


def test_a_sleeping_server_stays_asleep(machine, tmp_path):
    with run_llama_server(tmp_path / "llama", write_model(tmp_path / "tiny.gguf"), flags=SLEEPY) as server:
        def wakings():
            return (tmp_path / "llama/log").read_text().count("exiting sleeping state")

        wait_for(lambda: server.api("props")["is_sleeping"], 30)
        scrape_while_asleep(machine, server)
        assert server.api("props")["is_sleeping"] and not wakings()
        server.generate("tiny.gguf")
        wait_for(wakings)


def test_a_routers_sleeping_model_stays_asleep(machine, tmp_path):
    with run_llama_server(tmp_path / "llama", two_models(tmp_path), flags=SLEEPY) as server:
        server.generate("tiny")
        wait_for(lambda: server.states()["tiny"] == "sleeping", 30)
        scrape_while_asleep(machine, server)
        assert server.states() == {"tiny": "sleeping", "other": "unloaded"}


def test_a_key_is_needed_to_tell_whether_the_model_sleeps(machine, tmp_path):
    with run_llama_server(tmp_path / "llama", write_model(tmp_path / "tiny.gguf"),
                          flags=("--api-key", "made-up")) as server:
        entry = {"kind": "llama-server", "url": server.url}
        config = machine.write("config.yaml", json.dumps({"servers": [
            {**entry, "name": "without"},
            {**entry, "name": "with", "token_file": str(machine.write("key", "made-up"))}]}))
        scrape = metrics(machine.flag, "--config.file", config, PATIENT)
    assert scrape.by("server", "server_models") == {"without": "denied", "with": 1}
