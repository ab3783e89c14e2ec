"""With no flags, the exporter finds a real Ollama and a real llama-server."""
from pathlib import Path

import pytest

from real.rigs import ollama as ollama_rig
from real.rigs.gguf import write_model
from real.rigs.llama import run_llama_server
from real.rigs.ollama import run_ollama
from support.exporter import AS_NOBODY, metrics, run, serve, snapshot, wait_for
from support.mock_server import MockServer

DEFAULT = "--collector.discovery"  # on by default; naming it stops the test support from turning it off


def models(scrape):
    return sorted((labels["server"], labels["model"]) for labels, _ in scrape.find("model_host_bytes"))


def test_both_are_found_on_unusual_ports_and_each_model_counts_once(tmp_path):
    (tmp_path / "models").mkdir()
    write_model(tmp_path / "models/routed.gguf")
    with serve(DEFAULT) as exporter, MockServer() as bystander, run_ollama(tmp_path / "ollama") as ollama:
        model = ollama.create("tiny")
        ollama.load(model, -1)
        with run_llama_server(tmp_path / "router", tmp_path / "models") as router:
            router.generate("routed")
            expected = [("llama-server", "routed"), ("ollama", model)]
            assert models(metrics(DEFAULT)) == expected
            wait_for(lambda: models(exporter.scrape()) == expected, 60)
            assert exporter.scrape().by("server", "server_models") == {"llama-server": 1, "ollama": 1}
            servers = snapshot(DEFAULT)["servers"]
            assert len({pid for server in servers for item in server["models"] for pid in item["pids"]}) == 2
            assert {server["workload"] for server in servers} == {"ollama", "llama-server"}
            assert not metrics("--no-collector.discovery").find("server_up")

            run("capture", tmp_path / "saved", DEFAULT)
            assert models(metrics("--replay", tmp_path / "saved")) == expected
        wait_for(lambda: exporter.scrape().by("server", "server_up") == {"llama-server": 0, "ollama": 1})
        assert not bystander.requests


def test_a_single_model_server_holds_its_model_itself(tmp_path):
    with run_llama_server(tmp_path, write_model(tmp_path / "one.gguf"), flags=["--alias", "one"]):
        assert models(metrics(DEFAULT)) == [("llama-server", "one")]


@pytest.mark.skipif(Path("/proc/self/uid_map").read_text().split()[2] == "1", reason="a second user needs real root")
@pytest.mark.parametrize("port", [11434, 11500])
def test_another_user_finds_ollama_on_its_default_port_alone(tmp_path, monkeypatch, port):
    monkeypatch.setattr(ollama_rig, "free_address", lambda: f"127.0.0.1:{port}")
    with run_ollama(tmp_path) as ollama:
        ollama.load(ollama.create("tiny"), -1)
        found = metrics(DEFAULT, prefix=AS_NOBODY).by("server", "server_models")
        assert found == ({"ollama": 1} if port == 11434 else {})
        assert ("--server ollama=" in run("status", DEFAULT, prefix=AS_NOBODY).stdout) == (not found)
