"""--replay, on the sample that `make demo` serves. UPDATE_GOLDEN=1 rewrites its golden scrape."""
import json
import os
import re
import shutil

from support import MIB, REPO
from support.exporter import metrics, run, serve

SAMPLE = REPO / "testdata/strix-halo"
GOLDEN = REPO / "testdata/strix-halo.prom"


def test_the_sample_gives_its_files_figures():
    def counter(name):
        return int((SAMPLE / f"sys/class/drm/card1/device/mem_info_{name}").read_text())

    scrape = metrics("--replay", SAMPLE)
    available = int(re.search(r"MemAvailable: *(\d+)", (SAMPLE / "proc/meminfo").read_text())[1]) * 1024
    model, = json.loads((SAMPLE / "servers/ollama/api_ps.json").read_text())["models"]
    assert scrape.by("region", "device_used_bytes") == {"gtt": 8074977280, "carveout": counter("vram_used")}
    assert scrape.get("device_headroom_bytes", region="gtt") == counter("gtt_total") - counter("gtt_used")
    assert scrape.get("host_memory_available_bytes") == available
    assert scrape.get("model_claimed_host_bytes", model=model["name"]) == model["size"]
    assert scrape.get("device_queues") == 2
    held = {"ollama.service": 7212 * MIB, "whisper": 392 * MIB, "firefox": 64 * MIB}
    assert scrape.by("workload", "workload_used_bytes", region="gtt") == held
    assert scrape.get("device_unattributed_bytes", region="gtt") == 8074977280 - sum(held.values())
    assert scrape.get("model_host_bytes") == (7212 + 540) * MIB
    assert not scrape.unknowns

    masked = re.sub(r"(?m)^(gpumem_collector_duration_seconds\S*) .*", r"\1 0", scrape.text)
    if os.environ.get("UPDATE_GOLDEN"):
        GOLDEN.write_text(masked)
    assert masked == GOLDEN.read_text()


def test_the_sample_says_that_it_is_made_up():
    label = (SAMPLE / "LABEL").read_text().strip()
    assert label in run("status", "--replay", SAMPLE).stdout
    with serve("--replay", SAMPLE) as server:
        for path in "/", "/api/v1/snapshot":
            assert label in server.request(path).body.decode()


def test_replies_come_from_files_and_never_from_the_network(tmp_path, ollama):
    copy = shutil.copytree(SAMPLE, tmp_path / "copy", symlinks=True)
    (copy / "config.yaml").write_text("not: read\n")
    config = tmp_path / "config.yaml"
    config.write_text(json.dumps({"servers": [{"kind": "ollama", "url": ollama.url}]}))
    assert metrics("--replay", copy, "--config.file", config).get("server_models") == 1
    (copy / "servers/ollama/api_ps.json").unlink()
    scrape = metrics("--replay", copy, "--config.file", config)
    assert (scrape.get("server_up"), scrape.get("server_models")) == (0, "unreachable")
    assert not ollama.requests
