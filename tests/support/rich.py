"""One machine that has a little of everything, and the comparison of a scrape with its healthy self."""
import contextlib
import functools
import json
import re
from types import SimpleNamespace

from support import GIB, MIB
from support.exporter import OPENMETRICS
from support.machine import halo_metrics
from support.mock_server import MockServer, ollama_blob, ollama_model, ollama_routes
from support.scrape import Scrape

APU, CARD = "0000:c5:00.0", "0000:03:00.0"
REST_OF_LEDGER = "host_ledger_bytes", frozenset({("part", "other")})
LLAMA_ROUTES = {"/v1/models": {"data": [{"id": "a", "owned_by": "llamacpp", "meta": {"n_ctx": 512, "size": 4096}}]},
                "/props": {"is_sleeping": False}}


def add_card(machine, **nodes):
    card = machine.discrete(CARD, **nodes)
    card.write("power/control", "on\n")
    card.write("gpu_busy_percent", 40)
    machine.hwmon(card, temp1_input=51000, freq1_input=2000000000, power1_average=200000000)
    return card


def furnish(machine):
    """No figure is zero, so a zero is always wrong. Returns the APU and the card."""
    machine.meminfo(CmaFree=64 * MIB)
    machine.vmstat(oom_kill=3)
    machine.pressure(full_us=5000000)
    machine.ttm_limit(30 * GIB)
    machine.ttm_pool(GIB)
    machine.icd()
    machine.write("proc/cmdline", "root=/dev/sda1 ro\n")
    machine.write("proc/self/mountinfo", "21 20 0:5 / /proc rw - proc proc rw\n")
    machine.write("usr/share/misc/pci.ids", "1002  AMD\n\t1586  Strix Halo\n\t744c  Navi 31\n")
    apu, card = machine.apu(APU), add_card(machine)
    apu.write("gpu_metrics", halo_metrics(ticks=range(1, 8)))
    machine.kfd_node(apu)

    unit = machine.service("ollama.service", GIB, 40 * GIB)
    machine.process(100, "ollama", unit, ["serve"], anon=32 * MIB)
    runner = machine.process(101, "ollama", unit, ["runner", "--model", f"/blobs/{ollama_blob('tiny:latest')}"],
                             parent=100, anon=64 * MIB)
    runner.client(apu, 4 * GIB, 16 * MIB)
    machine.kfd_process(101, apu, compute=1, vram=4 * GIB)
    machine.process(200, "whisper", machine.docker("speech", 2 * GIB, 8 * GIB), anon=MIB).client(apu, GIB, 8 * MIB)
    pod = machine.pod("ai/painter/main", 3 * GIB, 12 * GIB)
    machine.process(300, "python3", pod, anon=MIB).client(card, 16 * MIB, 5 * GIB)
    machine.dmem(pod, card, 5 * GIB, 10 * GIB)
    return apu, card


@contextlib.contextmanager
def rich_machine(machine):
    """Furnishes the machine and starts its two servers. Pass `flags` to the program."""
    apu, card = furnish(machine)
    with MockServer(ollama_routes(ollama_model())) as ollama, MockServer(LLAMA_ROUTES) as llama:
        config = machine.write("config.yaml", json.dumps({
            "servers": [{"kind": "ollama", "url": ollama.url, "igpu": True, "workload": "ollama.service"},
                        {"kind": "llama-server", "url": llama.url}],
            "tenants": [{"name": "voice", "workloads": ["speech"], "quota": "8GiB"}]}))
        yield SimpleNamespace(machine=machine, apu=apu, card=card, ollama=ollama, llama=llama,
                              flags=(machine.flag, f"--config.file={config}", "--no-collector.discovery"))


@functools.lru_cache(maxsize=256)
def _figures(body):
    return Scrape(body, openmetrics=True).figures()


def figures_of(body):
    """Of an OpenMetrics body, which must be whole. Parsing is slow, so equal bodies are parsed once."""
    return _figures(re.sub(rb"gpumem_collector_duration_seconds\{.*\n", b"", body))


def figures(server, **headers):
    response = server.request("/metrics", {"Accept": OPENMETRICS, **headers})
    assert response.status == 200
    return figures_of(response.body)


def _covers(unknown, key):
    return unknown[0] == key[0] and unknown[1] <= key[1]


def damage(healthy, now):
    """Sorts the series that changed into (unknown, gone without a reason, with another value or new)."""
    unknown = {key for key, value in now.items() if isinstance(value, str) and healthy.get(key) != value}
    gone = {key for key in healthy.keys() - now.keys() if not any(_covers(other, key) for other in unknown)}
    other = {key for key, value in now.items() if not isinstance(value, str) and healthy.get(key) != value}
    if any(name == "host_ledger_bytes" for name, _ in unknown):  # the rest takes in the parts that are unknown
        other.discard(REST_OF_LEDGER)
    return unknown, gone, other
