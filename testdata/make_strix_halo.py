#!/usr/bin/python3
"""Writes testdata/strix-halo again. Run it as `PYTHONPATH=tests testdata/make_strix_halo.py`."""
import json
import shutil

from support import GIB, MIB, REPO
from support.machine import Machine
from support.mock_server import ollama_model

GTT_SIZE = 32892583936

root = REPO / "testdata/strix-halo"
shutil.rmtree(root, ignore_errors=True)
machine = Machine(root, total=2 * GTT_SIZE, available=49 * GIB)
machine.write("LABEL", "Made-up sample data: a Strix Halo that does not exist.\n")
machine.meminfo(AnonPages=3200 * MIB, Shmem=310 * MIB, SwapFree=8 * GIB)
machine.pressure(full_us=1250000)
machine.ttm_limit(GTT_SIZE)
machine.ttm_pool(256 * MIB)

gpu = machine.apu(card=1, gtt_total=GTT_SIZE, gtt_used=8074977280, vram_used=154 * MIB)
gpu.write("product_name", "Radeon 8060S Graphics\n")
machine.kfd_node(gpu, pool=GTT_SIZE)
machine.kfd_process(2417, gpu, compute=2, sdma=1, vram=7400 * MIB)

model = ollama_model("qwen3:8b", 7650000000, context_length=16384, expires_at="2319-04-14T18:49:23Z")
model["details"]["family"] = "qwen3"
machine.write("config.yaml", 'servers:\n  - {name: ollama, kind: ollama, url: "http://127.0.0.1:11434"}\n')
machine.write("servers/ollama/api_ps.json", json.dumps({"models": [model]}, indent=2) + "\n")
machine.write("servers/ollama/api_version.json", '{"version": "0.24.0"}\n')

# Git keeps no empty folder, so these links would dangle in a checkout.
gpu.remove("driver")
machine.remove("sys/bus/pci/drivers")
