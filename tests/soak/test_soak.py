"""100,000 scrapes, or $SOAK_SCRAPES, while everything comes and goes. Run with -s to see the figures."""
import gzip
import os
import re
from pathlib import Path

from support import GIB, KIB, MIB
from support.exporter import serve, wait_for
from support.mock_server import hang_up, ollama_model, ollama_routes
from support.rich import APU, LLAMA_ROUTES, add_card, figures

SCRAPES = int(os.environ.get("SOAK_SCRAPES", 100000))
STRETCHES, SCRAPES_A_CHANGE = 10, 10
GROWTH = {"KiB": 512, "descriptors": 4, "threads": 8}  # spare threads are kept, up to eight


def usage(pid):
    """Of a process and its descendants. Memory is the anonymous part of RSS."""
    found = {}
    for stat in Path("/proc").glob("[0-9]*/status"):
        try:
            status = stat.read_text()
        except OSError:
            continue
        if f"\nPPid:\t{pid}\n" in status:
            found.update(usage(int(stat.parent.name)))
    status = Path(f"/proc/{pid}/status").read_text()
    return {pid: {"KiB": int(re.search(r"RssAnon:\s*(\d+)", status)[1]),
                  "descriptors": len(os.listdir(f"/proc/{pid}/fd")),
                  "threads": len(os.listdir(f"/proc/{pid}/task"))}, **found}


def churn(rich, server, step):
    """A holder in a new container replaces the last; less often, a card, a model or a server changes."""
    machine = rich.machine
    if step:
        machine.remove(f"proc/{999 + step}")
        machine.remove(f"sys/fs/cgroup{rich.last_cgroup}")
    rich.last_cgroup = machine.docker(f"job-{step}", GIB)
    machine.process(1000 + step, "job", rich.last_cgroup, anon=MIB).client(rich.apu, (step + 1) * KIB)
    if step % 5 == 0:
        rich.ollama.routes = ollama_routes(*(ollama_model(f"model-{step}-{i}") for i in range(step % 3)))
        rich.llama.answer_all(hang_up)
        rich.llama.routes = LLAMA_ROUTES if step % 50 else {}
    if step % 20 == 0:
        machine.unplug(rich.card)
        rich.card = add_card(machine, card=1 + step // 20 % 60)
    if step % 50 == 25:
        with rich.apu.hanging("mem_info_vram_used"):
            figures(server, **{"X-Prometheus-Scrape-Timeout-Seconds": "0.1"})
    rich.ollama.requests.clear()
    rich.llama.requests.clear()


def test_memory_descriptors_and_threads_stay_flat(rich):
    samples, steps = [], SCRAPES // STRETCHES // SCRAPES_A_CHANGE
    with serve(*rich.flags, "--scrape.timeout=10s") as server, server.connect() as connection:
        for step in range(steps * STRETCHES):
            churn(rich, server, step)
            held = f'workload="job-{step}",device="{APU}",region="gtt"}} {(step + 1) * KIB}\n'.encode()
            for _ in range(SCRAPES_A_CHANGE):
                connection.request("GET", "/metrics", headers={"Accept-Encoding": "gzip"})
                assert held in gzip.decompress(connection.getresponse().read())
            if (step + 1) % steps == 0:
                wait_for(lambda: "timeout" not in figures(server).values())
                samples.append(usage(server.process.pid))
                print((step + 1) * SCRAPES_A_CHANGE, "scrapes:", *samples[-1].values())
    for pid in samples[0]:
        for what, growth in GROWTH.items():
            series = [sample[pid][what] for sample in samples]
            assert max(series[STRETCHES // 2:]) <= max(series[:2]) + growth, (what, series)
