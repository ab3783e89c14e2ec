#!/usr/bin/python3
"""Writes testdata/strix-halo again. Run it as `PYTHONPATH=tests testdata/make_strix_halo.py`."""
import json
import shutil

from support import GIB, MIB, REPO
from support.machine import USER_MANAGER, Machine, halo_metrics
from support.mock_server import ollama_blob, ollama_model, ollama_show

GTT_SIZE = 32892583936

root = REPO / "testdata/strix-halo"
shutil.rmtree(root, ignore_errors=True)
machine = Machine(root, total=2 * GTT_SIZE, available=49 * GIB)
machine.write("LABEL", "Made-up sample data: a Strix Halo that does not exist.\n")
machine.meminfo(AnonPages=3200 * MIB, Shmem=310 * MIB, SwapFree=8 * GIB)
machine.pressure(full_us=1250000)
machine.ttm_limit(GTT_SIZE)
machine.ttm_pool(256 * MIB)
machine.icd()

gpu = machine.apu(card=1, gtt_total=GTT_SIZE, gtt_used=8074977280, vram_used=154 * MIB)
gpu.write("product_name", "Radeon 8060S Graphics\n")
gpu.write("gpu_metrics", halo_metrics())
machine.kfd_node(gpu, pool=GTT_SIZE)
machine.kfd_process(2417, gpu, compute=2, sdma=1, vram=7200 * MIB)

# The clients hold 7,668 of the 7,701 MiB of GTT in use, and 118 of the carve-out's 154.
unit = machine.service("ollama.service", 690 * MIB)
server = machine.process(1204, "ollama", unit, ["serve"], uid=990, anon=58 * MIB)
server.open("socket:[18211]", "pos:\t0\nflags:\t02004002\n")
blob = f"/var/lib/ollama/blobs/{ollama_blob('qwen3:8b')}"
runner = machine.process(2417, "ollama", unit, ["runner", "--model", blob, "--port", "41235"], parent=1204,
                         uid=990, anon=540 * MIB)
runner.client(gpu, gtt=7212 * MIB, vram=6 * MIB)
whisper = machine.process(1873, "whisper-server", machine.docker("whisper", 260 * MIB, limit=2 * GIB), uid=0,
                          anon=215 * MIB)
whisper.client(gpu, gtt=392 * MIB, vram=4 * MIB)
scope = machine.cgroup(f"{USER_MANAGER}/app.slice/app-gnome-firefox-1650.scope", 820 * MIB)
desktop = machine.process(1650, "firefox", scope, anon=430 * MIB, shmem=46 * MIB)
desktop.client(gpu, gtt=64 * MIB, vram=108 * MIB)

model = ollama_model("qwen3:8b", 7650000000, context_length=16384, expires_at="2319-04-14T18:49:23Z")
model["details"]["family"] = "qwen3"
machine.write("config.yaml", 'servers:\n  - {name: ollama, kind: ollama, url: "http://127.0.0.1:11434"}\n')
machine.write("servers/ollama/api_ps.json", json.dumps({"models": [model]}, indent=2) + "\n")
machine.write(f"servers/ollama/api_show_{model['digest']}.json", json.dumps(ollama_show("qwen3:8b")) + "\n")
machine.write("servers/ollama/api_version.json", '{"version": "0.24.0"}\n')

# Git keeps no empty folder, so these links would dangle in a checkout.
gpu.remove("driver")
machine.remove("sys/bus/pci/drivers")
