"""CPU and peak memory of every command and route, on a busy host and on one of ten times its size"""
import collections
import contextlib
import gzip
import itertools
import json
import os
import re
from pathlib import Path

from bench.busy_host import BACKENDS, CARD_BYTES, BusyHost, Size
from bench.measure import build, cpu_seconds
from support import GIB, KIB, MIB
from support.certificates import Identities, basic, bcrypt, connect, web_flag
from support.exporter import run as run_program, serve

LARGE = Size(gpus=64, processes=20000, holders=2000, models=200, tenants=100, variants=10000)
USUAL = Size(*(figure // 10 for figure in LARGE))
SEED = int(os.environ.get("SEED", 1))
RUNS = 2  # the cheaper one counts
PATIENT = "--scrape.timeout=30s"  # so that a busy machine shows in the figures, and not as unknowns
ROW = "  {:<22}{:>11}{:>11}{:>8}{:>12}{:>12}{:>8}"


def sums(text, metric, label):
    totals = collections.Counter()
    for name, value in re.findall(rf'^gpumem_{metric}{{.*\b{label}="([^"]*)".*}} (\d+)$', text, re.MULTILINE):
        totals[name] += int(value)
    return totals


def check_metrics(host, text):
    assert sums(text, "workload_used_bytes", "device") == host.held
    assert sums(text, "model_used_bytes", "model") == host.models
    assert sums(text, "tenant_used_bytes", "tenant") == host.tenants


def check_json(host, text):
    answer = json.loads(text)
    listed = {pid for workload in answer["workloads"] for pid in workload["pids"]}
    assert all(pids & listed for pids in host.holders.values())
    assert sum(workload["gpu_bytes"] for workload in answer["workloads"]) == host.held.total()
    assert {model["model"]: model["gpu_bytes"]
            for server in answer["servers"] for model in server["models"]} == host.models


def check_status(host, text):
    assert all(name in text for name in [*host.held, *host.tenants]) and "(timeout)" not in text


def check_page(host, text):
    check_status(host, text)
    assert all(name in text for name in host.models)


def check_doctor(host, text):
    over = sorted(name for name, used in host.tenants.items() if used > 40 * GIB)
    assert re.findall(r"tenant_over_quota, (\w+)", text) == over[:50]


def check_fit(host, text):
    """It asks for a little more than a card has free, so each card that has a model names one to unload."""
    cards = {target["device"]: target for target in json.loads(text)["targets"] if target["backend"] == "rocm"}
    for gpu in host.cards:
        assert cards[gpu.address]["margin_bytes"] == -MIB
    assert any(target["unload"] for target in cards.values())


def check_variants(host, text):
    assert all(text.count(f"-{backend}") == len(host.variants) // len(BACKENDS) for backend in BACKENDS)


def check_catalog(host, text):
    verdicts = {variant["id"]: variant["verdict"]
                for model in json.loads(text)["models"] for variant in model["variants"]}
    assert verdicts.keys() == host.variants.keys()
    assert all((verdicts[name] == "fits") == (size <= CARD_BYTES)
               for name, size in host.variants.items() if name.endswith("rocm"))


def command_cost(meter, calls, check):
    """The least CPU and the peak memory of the calls."""
    results = [run_program(*arguments, status=None, prefix=[meter], timeout=120) for arguments in calls]
    for result in results:
        assert result.returncode in (0, 1), result.stderr
        check(result.stdout)
    microseconds, kib = zip(*(map(int, result.stderr.split()[-2:]) for result in results))
    return min(microseconds) / 1e6, max(kib) * KIB


def commands(host, flags, meter):
    def cost(check, *arguments):
        return command_cost(meter, itertools.repeat(arguments, RUNS), lambda text: check(host, text))

    size, capture = f"--size={host.card_free + MIB}", host.path.with_suffix(".capture")
    saved = host.write("snapshot.json", run_program("status", "--json", *flags).stdout)
    yield "metrics", cost(check_metrics, "metrics", *flags)
    yield "status", cost(check_status, "status", *flags)
    yield "status --json", cost(check_json, "status", "--json", *flags)
    yield "doctor", cost(check_doctor, "doctor", *flags)
    yield "fit", cost(check_fit, "fit", size, "--json", *flags)
    yield "catalog", cost(check_variants, "catalog", host.catalog, "--all", *flags)
    yield "catalog --json", cost(check_catalog, "catalog", host.catalog, "--all", "--json", *flags)
    yield "capture", command_cost(meter, [("capture", capture, *flags)], str)  # the replay checks it
    yield "metrics --replay", cost(check_metrics, "metrics", "--replay", capture, PATIENT)
    yield "status --snapshot", cost(check_status, "status", "--snapshot", saved)
    yield "fit --snapshot", cost(check_fit, "fit", size, "--json", "--snapshot", saved)


def route_cost(pid, connection, path, check, headers):
    """The least CPU of a request after the first, and the listener's peak memory so far."""
    seconds = []
    for _ in range(1 + RUNS):
        before = cpu_seconds(pid)
        connection.request("GET", path, headers={"Accept-Encoding": "gzip", **headers})
        reply = connection.getresponse()
        body = reply.read()
        seconds.append(cpu_seconds(pid) - before)
        check((gzip.decompress(body) if reply.getheader("Content-Encoding") else body).decode())
    peak = re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())
    return min(seconds[1:]), int(peak[1]) * KIB


def routes(host, flags, pki, web):
    def cost(path, check, headers={}):
        return route_cost(server.process.pid, connection, path, lambda text: check(host, text), headers)

    with serve(*flags) as server, server.connect() as connection:
        yield "/metrics", cost("/metrics", check_metrics)
        yield "/api/v1/fit", cost(f"/api/v1/fit?size={host.card_free + MIB}", check_fit)
        yield "the page", cost("/", check_page)
        yield "/api/v1/snapshot", cost("/api/v1/snapshot", check_json)
    with serve(*flags, web) as server, connect(server.port, pki.context()) as connection:
        yield "/metrics, TLS, login", cost("/metrics", check_metrics, basic("prometheus:secret"))


def run(folder):
    meter, pki = build("meter", folder), Identities(folder)
    web = web_flag(folder, tls_server_config=pki.server.files, basic_auth_users={"prometheus": bcrypt("secret", 10)})
    with contextlib.ExitStack() as stack:
        costs = []
        for name, size in ("usual", USUAL), ("large", LARGE):
            print(f"  {name}: " + ", ".join(f"{count:,} {what}" for what, count in size._asdict().items()), flush=True)
            host = BusyHost(folder / name, size, SEED, stack)
            flags = host.flag, f"--config.file={host.config}", PATIENT
            costs.append(dict([*commands(host, flags, meter), *routes(host, flags, pki, web)]))
    print(ROW.format("", "CPU, usual", "large", "growth", "peak, usual", "large", "growth"))
    for work, (seconds, peak) in costs[0].items():
        more_seconds, higher = costs[1][work]
        print(ROW.format(work, f"{seconds * 1e3:.1f} ms", f"{more_seconds * 1e3:.0f} ms",
                         f"{more_seconds / seconds:.1f}x", f"{peak / MIB:.1f} MiB",
                         f"{higher / MIB:.1f} MiB", f"{higher / peak:.1f}x"))
