"""A real Ollama loads and unloads a generated model, and the metrics follow."""
import contextlib
import math
import time

from real.rigs.ollama import run_ollama
from support.exporter import serve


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
