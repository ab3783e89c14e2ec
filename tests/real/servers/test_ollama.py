"""A real Ollama loads and unloads a generated model, and the metrics follow."""
import contextlib
import hashlib
import json
import math
import time
from pathlib import Path

from real.rigs.ollama import run_ollama
from support.exporter import run, serve


def test_metrics_follow_a_model(machine, tmp_path):
    machine.apu()
    with contextlib.ExitStack() as running:
        ollama = running.enter_context(run_ollama(tmp_path / "ollama"))
        model = ollama.create("tiny")
        with serve(machine.flag, f"--server=ollama={ollama.url}", "--scrape.timeout=10s") as exporter:
            scrape = exporter.scrape()
            assert (scrape.get("server_up"), scrape.get("server_models")) == (1, 0)
            assert scrape.labels("server_info")["version"] == ollama.api("version")["version"]
            assert ollama.loaded() == {}

            asked = math.floor(time.time())
            ollama.load(model, keep_alive=600, num_ctx=512)
            claim = ollama.loaded()[model]
            scrape = exporter.scrape(openmetrics=False)
            assert scrape.get("server_models") == 1
            assert scrape.get("model_claimed_bytes", model=model) == claim["size"] > 0
            assert scrape.get("model_claimed_gpu_bytes", model=model) == 0
            assert scrape.get("model_claimed_host_bytes", model=model) == claim["size"]
            assert scrape.get("model_context_tokens", model=model) == 512
            assert asked <= scrape.get("model_expiry_timestamp_seconds", model=model) - 600 <= time.time()

            ollama.load(model, keep_alive=-1, num_ctx=512)
            scrape = exporter.scrape()
            assert scrape.get("model_info", model=model) == 1
            assert scrape.get("model_expiry_timestamp_seconds", model=model) is None

            ollama.unload(model)
            scrape = exporter.scrape()
            assert scrape.get("server_models") == 0
            assert scrape.get("model_claimed_bytes") is None

            running.close()
            scrape = exporter.scrape()
            assert (scrape.get("server_up"), scrape.get("server_models")) == (0, "unreachable")


def test_100_scrapes_do_not_move_the_expiry(machine, tmp_path):
    with run_ollama(tmp_path / "ollama") as ollama:
        model = ollama.create("tiny")
        ollama.load(model, keep_alive=600, num_ctx=512)
        # The timer starts when the request is wound up, just after its reply.
        time.sleep(0.5)
        expiry = ollama.loaded()[model]["expires_at"]
        with serve(machine.flag, f"--server=ollama={ollama.url}", "--scrape.timeout=10s") as exporter:
            for _ in range(100):
                assert exporter.scrape().get("model_info", model=model) == 1
        assert ollama.loaded()[model]["expires_at"] == expiry


def runner_of(weights):
    """The one process with this file's blob among its arguments."""
    blob = f"{weights.parent}/store/blobs/sha256-{hashlib.sha256(weights.read_bytes()).hexdigest()}".encode()
    found = []
    for arguments in Path("/proc").glob("[0-9]*/cmdline"):
        with contextlib.suppress(OSError):
            if blob in arguments.read_bytes().split(b"\0"):
                found.append(int(arguments.parent.name))
    [pid] = found
    return pid


def test_two_models_map_to_their_runners(tmp_path):
    with run_ollama(tmp_path / "ollama") as ollama, serve(
            f"--server=ollama={ollama.url}", "--scrape.timeout=10s") as exporter:
        def tied():
            [server] = json.loads(exporter.request("/api/v1/snapshot").body)["servers"]
            return {model["model"]: model["pids"] for model in server["models"]}

        runners = {}
        for name in "first", "second":
            model = ollama.create(name)
            ollama.load(model, keep_alive=-1, num_ctx=512)
            runners[model] = [runner_of(ollama.folder / f"{name}.gguf")]
        assert tied() == runners
        scrape = exporter.scrape()
        assert all(scrape.get("model_host_bytes", model=model) > 0 for model in runners)

        ollama.unload("first:latest")
        assert tied() == {"second:latest": runners["second:latest"]}


def test_catalog_lists_installed_models(machine, tmp_path):
    with run_ollama(tmp_path / "ollama") as ollama:
        idle, loaded = ollama.create("idle"), ollama.create("loaded")
        ollama.load(loaded, keep_alive=-1, num_ctx=512)
        sizes = {model["name"]: model["size"] for model in ollama.api("tags")["models"]}

        def listed(status):
            answer = run("catalog", "--json", machine.flag, f"--server=ollama={ollama.url}",
                         "--scrape.timeout=10s", status=status)
            return {model["alias"]: model for model in json.loads(answer.stdout)["models"]}

        models = listed(status=3)
        assert {name: model["loaded"] for name, model in models.items()} == {idle: False, loaded: True}
        for name, model in models.items():
            [variant] = model["variants"]
            assert (variant["backend"], variant["may_fit"], variant["min_bytes"]) == ("cpu", True, sizes[name])

        machine.meminfo(MemTotal=min(sizes.values()) // 2, MemAvailable=0)
        assert list(listed(status=1)) == [loaded]
        assert list(ollama.loaded()) == [loaded]
