"""wake-ups between scrapes, with no client connected"""
import re
import time
from pathlib import Path

from bench.measure import family
from bench.trees import gpu_machine
from support.exporter import serve
from support.mock_server import MockServer, ollama_model, ollama_routes

SECONDS = 15


def switches(pid):
    return sum(int(count) for member in family(pid) for status in Path(f"/proc/{member}/task").glob("*/status")
               for count in re.findall(r"ctxt_switches:\s+(\d+)", status.read_text()))


def run(folder):
    machine = gpu_machine(folder / "machine", 1)
    with MockServer(ollama_routes(ollama_model())) as ollama, \
            serve(f"--path.sysfs={machine.path}/sys", f"--server=ollama={ollama.url}") as server:
        for _ in range(5):
            assert server.scrape().get("server_models") == 1
        time.sleep(1)
        before = switches(server.process.pid)
        time.sleep(SECONDS)
        count = switches(server.process.pid) - before
    print(f"  {count} in {SECONDS} s, over all threads and children. None: {'MISSED' if count else 'met'}")
