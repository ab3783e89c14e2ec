"""Out of memory or descriptors, the program fails cleanly or says unknown, and recovers."""
import contextlib
import gzip
import http.client
import json
import mmap
import os
import re
import resource
import socket
import time
from pathlib import Path

import pytest

from support.exporter import OPENMETRICS, UNPRIVILEGED, run, serve, wait_for
from support.preload import SANITIZED, build_preload
from support.rich import damage, figures, figures_of

pytestmark = pytest.mark.skipif(SANITIZED, reason="a sanitizer needs the allocator and spare descriptors itself")
PATIENT = "--scrape.timeout=5s"
FOR_GOOD = 1 << 40


class Allocations:
    """The plan of support/failing_allocations.c. Pass `env` to the program."""

    def __init__(self, folder):
        path = folder / "plan"
        path.write_bytes(bytes(24))
        with path.open("r+b") as file:
            self._plan = memoryview(mmap.mmap(file.fileno(), 0)).cast("q")
        self.env = {"LD_PRELOAD": build_preload("failing_allocations", folder), "ALLOCATION_PLAN": str(path)}

    def fail(self, first, count):
        self._plan[2] = 0
        self._plan[0], self._plan[1], self._plan[2] = 0, first, count

    def stop(self):
        """Returns whether any failed."""
        self._plan[2] = 0
        return self._plan[0] >= self._plan[1]


@pytest.fixture
def allocations(tmp_path):
    return Allocations(tmp_path)


def wrong_series(healthy, now):
    """A series may go with what it belongs to, but only in a scrape that owns up to something."""
    unknown, gone, other = damage(healthy, now)
    # A server that could not be asked is not up, and a finding may tell of what is unknown.
    # An info series may lack the labels that could not be read.
    other = {key for key in other if key[0] != "server_up" and ("level", "info") not in key[1]
             and not any(key[0] == name and key[1] - {("kind", "unknown")} < labels for name, labels in gone)}
    if ("ttm_pool_bytes", frozenset()) in unknown:  # host_ram is then a lower bound
        other = {key for key in other if ("limit", "host_ram") not in key[1] or now[key] > healthy[key]}
    gone = {key for key in gone if key[0] not in ("device_info", "server_info")}
    return [f"{name}{dict(labels)}: {now.get((name, labels))}" for name, labels in other | (set() if unknown else gone)]


def wrong_metrics(healthy, now):
    def parse(text):
        return figures_of(re.sub(r"(?m)^#.*\n", "", text).encode() + b"# EOF\n")

    if now.splitlines()[-1].split("{")[0] not in ("gpumem_unknown", healthy.splitlines()[-1].split("{")[0]):
        return ["cut short"]
    return wrong_series(parse(healthy), parse(now))


def leaves(node, path=""):
    """An item of a list is known by its names, since others may be missing."""
    if isinstance(node, dict):
        for key, value in node.items():
            yield from leaves(value, f"{path}/{key}")
    elif isinstance(node, list):
        for item in node:
            names = [item.get(key) for key in ("address", "name", "model", "device", "region", "backend", "limit",
                                               "part", "index", "sensor", "clock", "cause", "check", "workload",
                                               "server", "tenant", "collector")
                     if key in item] if isinstance(item, dict) else [item]
            yield from leaves(item, f"{path}{names}")
    else:
        yield path, node


def wrong_json(healthy, now):
    before, after = (dict(leaves(json.loads(text))) for text in (healthy, now))
    changed = {path for path in before.keys() | after.keys()
               if before.get(path) != after.get(path) and not re.search("taken_at|took|duration", path)}
    pool_hidden = "/host/ttm_pool_bytes_reason" in after  # host_ram is then a lower bound
    if changed and not any(path in after and after[path] in (None, "unknown") or "reason" in path for path in changed):
        return [f"nothing is unknown, yet {path} is {after.get(path)}" for path in changed]
    return [f"{path}: {after[path]}" for path in changed & before.keys() & after.keys()
            if isinstance(after[path], (int, float)) and before[path] is not None
            and not re.search(r"/up$|ledger.*other", path) and not (pool_hidden and "host_ram" in path)]


def wrong_fit(healthy, now):
    before, after = ({(target["backend"], target.get("device")): target for target in json.loads(text)["targets"]}
                     for text in (healthy, now))

    def stands(target, known):
        if target["verdict"] != "fits":
            return target["verdict"] in ("unknown", known.get("verdict"))
        room = known.get("room_bytes", 0)
        return target["room_bytes"] <= room if target["room_is_bound"] else target["room_bytes"] == room

    refused = ["a refusal"] * (json.loads(now)["verdict"] == "does_not_fit")
    return refused + [f"{key}: {target['detail']}" for key, target in after.items()
                      if not stands(target, before.get(key, {}))]


def wrong_doctor(healthy, now):
    """Its table of collectors comes first, and then the findings."""
    if now == healthy or re.search("incomplete|unreachable|timeout", now) and now.endswith("\n"):
        return [line for line in now.splitlines() if line.startswith("warn") and line not in healthy]
    return [f"nothing is unknown, yet it says {set(now.splitlines()) ^ set(healthy.splitlines())}"]


COMMANDS = {"metrics": wrong_metrics, "status --json": wrong_json, "fit --json --size=1GiB": wrong_fit,
            "doctor": wrong_doctor}


def wrong_run(command, healthy, status, stdout, stderr):
    if status not in (0, 1, 2, 3):
        return [f"exit status {status}: {stderr}"]
    if not stdout:
        return [] if status and stderr else [f"exit status {status} with no output and the message {stderr!r}"]
    return COMMANDS[command](healthy, stdout)


def assert_none(problems):
    """`problems` has a list for each step."""
    steps = {}
    for step, found in problems.items():
        for problem in found:
            steps.setdefault(problem, []).append(step)
    assert not steps, "\n".join(f"at {at[:5]}: {problem}" for problem, at in steps.items())


@pytest.mark.parametrize("count", [1, FOR_GOOD], ids=["once", "for good"])
@pytest.mark.parametrize("command", COMMANDS)
def test_a_command_whose_nth_allocation_fails(rich, allocations, tmp_path, command, count):
    # With no servers, since starting libcurl takes thousands of allocations. A serving exporter's test has them.
    arguments = *command.split(), rich.machine.flag, "--no-collector.discovery", PATIENT
    healthy = run(*arguments, status=None).stdout
    allocations.fail(1, count)
    statuses = run(*arguments, env={**allocations.env, "ALLOCATION_RESULTS": str(tmp_path)}, timeout=300).stdout.split()
    outputs = {number: (os.waitstatus_to_exitcode(int(status)), (tmp_path / f"{number}.out").read_text(),
                        (tmp_path / f"{number}.err").read_text()) for number, status in enumerate(statuses, 1)}
    assert len(outputs) > 100 and any(stderr for _, _, stderr in outputs.values())
    assert_none({number: wrong_run(command, healthy, *output) for number, output in outputs.items()})


@pytest.mark.parametrize("command", COMMANDS)
def test_a_command_with_ever_fewer_descriptors(rich, command):
    arguments = *command.split(), *rich.flags, PATIENT
    healthy = run(*arguments, status=None).stdout
    results = {limit: run(*arguments, status=None, prefix=("prlimit", f"--nofile={limit}"))
               for limit in range(40, 3, -1)}
    assert results[40].stdout and not results[4].stdout
    assert_none({limit: wrong_run(command, healthy, result.returncode, result.stdout, result.stderr)
                 for limit, result in results.items()})


def try_scrape(server, healthy):
    """What is wrong with one scrape. A client can tell a broken connection or a 500 from a whole answer."""
    try:
        response = server.request("/metrics", {"Accept": OPENMETRICS, "Accept-Encoding": "gzip"})
    except (ConnectionError, http.client.IncompleteRead):
        return []
    if response.status != 200:
        return [f"status {response.status}"] * (response.status != 500)
    return wrong_series(healthy, figures_of(gzip.decompress(response.body)))


@pytest.mark.parametrize("count", [1, FOR_GOOD], ids=["once", "for good"])
@pytest.mark.parametrize("prefix", [UNPRIVILEGED, ()], ids=["alone", "as started"])
def test_a_scrape_whose_nth_allocation_fails(rich, allocations, prefix, count):
    def without_anything():
        """Cards and holders are then met anew, which allocates far more than a steady scrape."""
        with contextlib.ExitStack() as stack:
            for name in "sys/class/drm", "proc/101", "proc/200", "proc/300":
                path = rich.machine.path / name
                stack.callback(path.rename(path.with_name(f".{path.name}")).rename, path)
            server.request("/metrics")

    problems = {}
    with serve(*rich.flags, PATIENT, env=allocations.env, prefix=prefix) as server:
        healthy = figures(server)
        for number in range(1, 10000):
            without_anything()
            allocations.fail(number, count)
            problems[number] = try_scrape(server, healthy)
            if not allocations.stop():
                break
            assert server.process.poll() is None, f"at {number}: {server.log()[-500:]}"
            wait_for(lambda: figures(server) == healthy)
    assert 100 < number < 9999
    assert_none(problems)


def cpu_ticks(pid):
    return sum(map(int, Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]))


def limit_descriptors(server, limit):
    resource.prlimit(server.process.pid, resource.RLIMIT_NOFILE,
                     (limit, resource.prlimit(server.process.pid, resource.RLIMIT_NOFILE)[1]))


def test_a_running_exporter_with_ever_fewer_descriptors(rich):
    problems, harmed = {}, 0
    with serve(*rich.flags, PATIENT, prefix=UNPRIVILEGED) as server, server.connect() as connection:
        healthy = figures(server)
        for limit in range(server.count("fd") + 8, 7, -1):
            connection.request("GET", "/-/healthy")
            connection.getresponse().read()
            limit_descriptors(server, limit)
            connection.request("GET", "/metrics", headers={"Accept": OPENMETRICS})
            now = figures_of(connection.getresponse().read())
            problems[limit] = wrong_series(healthy, now)
            harmed += now != healthy
            limit_descriptors(server, 1024)
            wait_for(lambda: figures(server) == healthy)
    assert harmed
    assert_none(problems)


@pytest.mark.parametrize("others", [0, 1], ids=["first client", "beside another"])
def test_out_of_descriptors_it_does_not_spin_and_then_serves_who_waited(rich, others):
    def rests():
        before = cpu_ticks(server.process.pid)
        time.sleep(0.5)
        return cpu_ticks(server.process.pid) - before <= 1

    with serve(*rich.flags, PATIENT, prefix=UNPRIVILEGED) as server, server.connect() as other:
        for _ in range(others):
            other.request("GET", "/-/healthy")
            other.getresponse().read()
        limit_descriptors(server, 8)
        with socket.create_connection(("127.0.0.1", server.port), timeout=10) as client:
            client.sendall(b"GET /metrics HTTP/1.0\r\n\r\n")
            wait_for(rests, 5)
            limit_descriptors(server, 1024)
            assert client.recv(100).split()[1] == b"200"
