"""`contention` against mocks that stream. A busy machine can only slow a mock, so every bound allows for that."""
import contextlib
import itertools
import json
import os
import pty
import re
import signal
import subprocess
import threading
import time

import pytest

from support import REPO
from support.exporter import BINARY, run, wait_for
from support.mock_server import MockServer, hang, hang_up, reply

GIB = 1 << 30
PATHS = {"ollama": "/api/chat", "llama-server": "/v1/chat/completions"}
TEXT = "generated-text"


def line(kind, body):
    text = json.dumps(body).encode()
    return text + b"\n" if kind == "ollama" else b"data: " + text + b"\r\n\r\n"


def piece(kind, key="content"):
    return line(kind, {"message": {key: TEXT}} if kind == "ollama" else {"choices": [{"delta": {key: TEXT}}]})


def ending(kind, tokens, rate):
    if kind == "ollama":
        return line(kind, {"done": True, "eval_count": tokens, "eval_duration": tokens * 10**9 // rate})
    return line(kind, {"choices": [], "usage": {"completion_tokens": tokens},
                       "timings": {"predicted_per_second": rate}}) + b"data: [DONE]\n\n"


def stream(parts, pause=0):
    """A route that sends the parts as they come, and then hangs up."""
    def send(handler):
        reply(headers={"Content-Length": None})(handler)
        for part in parts:
            handler.wfile.write(part)
            time.sleep(pause)
    return send


class Gpu:
    """What the mocks share. Model `a` claims 100 tokens/s, and a quarter of that while `b` generates."""

    def __init__(self, one_at_a_time=False, second_stops_at=None, key="content", on_shared=lambda: None):
        self.turn = threading.Semaphore(1 if one_at_a_time else 100)
        self.second_stops_at, self.key, self.on_shared, self.busy = second_stops_at, key, on_shared, False

    def parts(self, kind, model, tokens):
        if model == "b" and tokens > 8:
            self.busy, tokens = True, self.second_stops_at or tokens
            self.on_shared()
        rate = 25 if model == "a" and self.busy else 100
        for _ in range(tokens):
            time.sleep(1 / rate)
            yield piece(kind, self.key)
        yield ending(kind, tokens, rate)

    def answer(self, handler):
        body = json.loads(handler.body)
        kind = "ollama" if handler.path == PATHS["ollama"] else "llama-server"
        tokens = body["options"]["num_predict"] if kind == "ollama" else body["max_tokens"]
        with self.turn:
            stream(self.parts(kind, body["model"], tokens))(handler)

    def server(self):
        return MockServer(dict.fromkeys(PATHS.values(), self.answer))


def contend(machine, *flags, **options):
    return run("contention", machine.flag, "--model=a", "--model=b", "--tokens=25", "--repeat=1", *flags, **options)


def bodies(server):
    return [json.loads(request.body) for request in server.requests]


@pytest.mark.parametrize("kinds", itertools.permutations(PATHS))
def test_figures(machine, kinds):
    apu = machine.apu(gtt_total=32 * GIB, gtt_used=8 * GIB)
    machine.kfd_node(apu, num_cp_queues=8)
    machine.kfd_process(100, apu, compute=3)
    with Gpu().server() as first, MockServer() as second:
        second.routes = first.routes
        found = json.loads(contend(machine, f"--server={kinds[0]}={first.url}", f"--server={kinds[1]}={second.url}",
                                   "--repeat=3", "--json").stdout)
    assert found["first"] == {"server": kinds[0], "kind": kinds[0], "model": "a"}
    assert found["overlapped"] and found["server_decode_loss_percent"] == 75
    for phase, rate in ("alone", 100), ("shared", 25):
        runs = found[phase]["runs"]
        assert [(one["tokens"], one["server_tokens_per_second"]) for one in runs] == [(25, rate)] * 3
        assert min(one["first_token_seconds"] for one in runs) >= 1 / rate
        for key in "tokens_per_second", "first_token_seconds":
            assert [found[phase][key][part] for part in ("min", "median", "max")] == sorted(one[key] for one in runs)
        assert rate / 20 < found[phase]["tokens_per_second"]["median"] < rate * 5
        assert [(gpu["gtt_used_bytes"], gpu["queues"], gpu["queue_slots"])
                for gpu in found[phase]["devices"]] == [(8 * GIB, 3, 8)]
    for loss, key, sign in ("decode_loss", "tokens_per_second", -1), ("first_token_rise", "first_token_seconds", 1):
        ratio = found["shared"][key]["median"] / found["alone"][key]["median"]
        assert found[f"{loss}_percent"] == pytest.approx(sign * 100 * (ratio - 1), abs=0.11)

    assert [body["model"] for body in bodies(first)] == ["a"] * 7
    assert {body["model"] for body in bodies(second)} == {"b"}
    for kind, server in zip(kinds, (first, second)):
        assert {request.path for request in server.requests} == {PATHS[kind]}
        assert {body.get("cache_prompt") for body in bodies(server)} == {None if kind == "ollama" else False}
    starts = [body["messages"][0]["content"][:12] for body in bodies(first) + bodies(second)]
    assert len(set(starts)) == len(starts)


def test_one_server_for_both_with_reasoning_restarts_and_peaks(machine):
    apu = machine.apu(gtt_used=8 * GIB)
    gpu = Gpu(second_stops_at=100, key="thinking", on_shared=lambda: apu.counters(gtt_used=20 * GIB))
    with gpu.server() as server:
        result = contend(machine, f"--server=ollama={server.url}", "--tokens=75", "--log.level=error")
    assert [body["model"] for body in bodies(server)].count("b") >= 3
    assert re.search(r"own rate +100\.0 tokens/s +25\.0 tokens/s +75\.0%", result.stdout)
    assert re.search(r"alone +\S+ +8(\.0+)? GiB.*\n *shared +\S+ +20(\.0+)? GiB", result.stdout)
    assert "sends work" in result.stderr and "loads models" in result.stderr
    assert "\r" not in result.stderr and TEXT not in result.stdout + result.stderr


def test_no_answer_of_ollamas_is_cut_off(machine):
    class Counting(Gpu):
        begun = ended = 0

        def parts(self, *arguments):
            self.begun += 1
            yield from super().parts(*arguments)
            self.ended += 1

    gpu = Counting(second_stops_at=200)
    with gpu.server() as server:
        contend(machine, f"--server=ollama={server.url}")
        wait_for(lambda: gpu.ended == gpu.begun, 5)


def test_a_queue_gives_no_figure(machine):
    with Gpu(one_at_a_time=True, second_stops_at=30).server() as server:
        flag = f"--server=ollama={server.url}"
        found, text = json.loads(contend(machine, flag, "--json", status=3).stdout), contend(machine, flag, status=3)
    assert not found["overlapped"] and found["alone"]["server_tokens_per_second"]["median"] == 100
    assert {found[f"{name}_percent"] for name in ("decode_loss", "server_decode_loss", "first_token_rise")} == {None}
    assert found["shared"]["tokens_per_second"]["median"] is found["shared"]["runs"][0]["tokens_per_second"] is None
    assert "did not overlap in 1 of 1" in text.stdout and re.search(r"Decode rate.*unknown +unknown", text.stdout)


def test_a_second_that_stalls_gives_no_figure(machine):
    def stall(handler):
        is_warming = json.loads(handler.body)["options"]["num_predict"] <= 8
        stream([piece("ollama"), ending("ollama", 1, 1) if is_warming else b""])(handler)
        hang(handler)

    with Gpu().server() as first, MockServer({PATHS["ollama"]: stall}) as second:
        contend(machine, f"--server=ollama={first.url}", f"--server=ollama={second.url}", status=3)


@pytest.mark.parametrize("kind, name", [("ollama", "ollama/chat-stream.ndjson"),
                                        ("llama-server", "llama-server/chat-stream.sse"),
                                        ("llama-server", "ollama/openai-chat-stream.sse")])
def test_real_streams_cut_anywhere(machine, captures, kind, name):
    data = (captures / name).read_bytes()
    parts = [data[at:at + 37] for at in range(0, len(data), 37)]
    with MockServer({PATHS[kind]: stream(parts, 0.01)}) as server:
        result = contend(machine, f"--server={kind}={server.url}", "--json", status=None)
    (alone,) = json.loads(result.stdout)["alone"]["runs"]
    told = {"ollama/chat-stream.ndjson": 4 / 0.002555404, "llama-server/chat-stream.sse": 11267.6056}
    assert (alone["tokens"], alone.get("server_tokens_per_second", 0)) == (4, pytest.approx(told.get(name, 0)))


@pytest.mark.parametrize("kind", PATHS)
@pytest.mark.parametrize("route, message", [
    (lambda kind: reply({"error": "model 'b' not found"}, 404), "404.*model 'b' not found"),
    (lambda kind: reply({"error": {"message": "out of \033[1mmemory"}}, 500), "500: out of .*memory"),
    (lambda kind: reply(b"<html>" * 50000, 502), "HTTP status 502"),
    (lambda kind: reply(status=401), "401.*token_file"),
    (lambda kind: reply({"error": "no such endpoint"}), "reported an error: no such endpoint"),
    (lambda kind: reply({"hello": 1}), "not a stream of tokens"),
    (lambda kind: hang_up, "no answer from"),
    (lambda kind: stream([piece(kind), line(kind, {"error": {"message": "device lost"}})]), "error: device lost"),
    (lambda kind: stream([piece(kind)]), "ended early"),
    (lambda kind: reply(piece(kind), headers={"Content-Length": 9999}), "ended early"),
    (lambda kind: stream([piece(kind)[:-9] + b"\n"]), "not a JSON object"),
    (lambda kind: stream([ending(kind, 0, 1)]), "generated no token"),
    (lambda kind: stream([b"x" * (2 << 20)]), "more than 1 MiB"),
    (lambda kind: stream(itertools.repeat(piece(kind) * 100)), "far past the tokens"),
])
def test_failures(machine, kind, route, message):
    with MockServer({PATHS[kind]: route(kind)}) as server:
        result = contend(machine, f"--server={kind}={server.url}", status=1)
    assert re.search(f"{kind}, model b: .*{message}", result.stderr)
    assert result.stdout == "" and "\033" not in result.stderr and TEXT not in result.stderr


@pytest.mark.parametrize("route", [hang, stream(itertools.repeat(b"\n"), 0.01)])
def test_an_answer_that_never_ends(machine, route):
    with MockServer({PATHS["ollama"]: route}) as server:
        assert "within --timeout" in contend(machine, f"--server=ollama={server.url}", "--timeout=300ms",
                                             status=1).stderr


def test_names_pick_servers_and_the_token_stays_secret(machine, tmp_path):
    (tmp_path / "token").write_text("\ufeffsecret-word\r\n")
    with MockServer() as spare, Gpu().server() as busy, MockServer() as timed:
        timed.answer_all(lambda handler: reply({"error": handler.headers["Authorization"]}, 400)(handler))
        (tmp_path / "config").write_text(json.dumps({"servers": [
            {"name": "spare", "kind": "ollama", "url": spare.url}, {"name": "busy", "kind": "ollama", "url": busy.url},
            {"name": "timed", "kind": "ollama", "url": timed.url, "token_file": str(tmp_path / "token")}]}))
        result = contend(machine, f"--config.file={tmp_path}/config", "--first=timed", "--second=busy", status=1)
    assert [request.headers["Authorization"] for request in timed.requests + busy.requests] == [
        "Bearer secret-word", None]
    assert spare.requests == []
    assert "timed, model a: HTTP status 400: Bearer ***" in result.stderr and "secret" not in result.stderr


@pytest.mark.parametrize("flags, message", [
    ([], "give --model"),
    (["--model=a"] * 3, "give --model"),
    (["--model=a\tb\033"], "printable"),
    (["--model=a", "--first=other"], "no server is named 'other' (known: ollama)"),
    (["--model=a", "--tokens=1"], "from 2 to"),
    (["--model=a", "--repeat=101"], "from 1 to 100"),
    (["--model=a", "--timeout=soon"], "not a duration"),
    (["--model=a", f"--replay={REPO}/testdata/strix-halo"], "cannot go with --replay"),
])
def test_wrong_calls_send_nothing(ollama, flags, message):
    assert message in run("contention", ollama.flag, *flags, status=2).stderr
    assert ollama.requests == []


def test_a_server_must_be_named(machine):
    assert "no work to a discovered one" in contend(machine, status=2).stderr


def test_progress_and_interrupt_on_a_terminal(machine):
    ours, theirs = pty.openpty()
    with MockServer({PATHS["ollama"]: hang}) as server, open(ours, "rb", buffering=0) as terminal:
        command = [BINARY, "contention", machine.flag, f"--server=ollama={server.url}", "--model=a", "--timeout=20s"]
        with subprocess.Popen(command, stderr=theirs) as process:
            os.close(theirs)
            wait_for(lambda: server.requests)
            process.send_signal(signal.SIGINT)
        shown = b""
        with contextlib.suppress(OSError):
            while data := terminal.read(4096):
                shown += data
    assert process.returncode == 1
    assert re.search(b"sends work.*warming the models, 1 of 2.*interrupted", shown, re.DOTALL)


def test_only_its_command_reaches_the_experiment():
    users = {str(path.relative_to(REPO)) for top in ("adapters", "collectors", "exporter")
             for path in (REPO / top).rglob("*.[ch]") if path.parent.name != "contention"
             and re.search(r"contention/(?!result)\w+\.h|contention_command", path.read_text())}
    assert users == {f"exporter/commands/{name}" for name in ("contention.c", "commands.c", "commands.h")}
