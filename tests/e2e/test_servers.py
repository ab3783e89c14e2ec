"""Every kind of server: what it tells, that it is asked only what is safe, and its replay."""
import contextlib
import itertools
import json
import ssl
import subprocess
import threading

import pytest

from support import MIB
from support.exporter import metrics, run, snapshot
from support.mock_server import MockServer, hang, ollama_model, ollama_routes, reply

SECRET = "hunter2"
PATIENT = "--scrape.timeout=20s"
UNIT = "/system.slice/llm.service"
# The first of each is harmless to every product.
SAFE = {
    "ollama": ["/api/ps", "/api/version", "/api/show"],
    "llama-server": ["/v1/models", "/props"],
    "llama-swap": ["/running", "/api/version"],
    "lemonade": ["/api/v1/health"],
    "lmstudio": ["/api/v1/models", "/api/v0/models"],
    "vllm": ["/v1/models", "/metrics", "/version"],
}
COMMAND = ["llama-server", "--api-key", SECRET, "--port", "5801"]


def listing(owner, *entries):
    return {"object": "list", "data": [{"object": "model", "owned_by": owner, **entry} for entry in entries]}


def llama(props=None):
    return {"/v1/models": listing("llamacpp", {"id": "a", "meta": {"n_ctx": 512, "size": 297728}}),
            "/props": props or {"is_sleeping": False, "model_path": f"/{SECRET}/a.gguf"}}


def router():
    return {"/v1/models": listing("llamacpp", *(
        {"id": name, "status": {"value": value, "args": COMMAND, "preset": SECRET}, "meta": {"n_ctx": 512}}
        for name, value in zip("abcd", ("loaded", "sleeping", "loading", "unloaded"))))}


def swap():
    return {"/api/version": {"version": "250"}, "/v1/models": listing("llama-swap", {"id": "a"}), "/running": {
        "running": [{"model": name, "state": state, "cmd": " ".join(COMMAND), "ttl": 300, "name": "",
                     "proxy": f"http://me:{SECRET}@localhost:5801"}
                    for name, state in zip("abc", ("ready", "starting", "stopping"))]}}


def lemonade(**tie):
    return {"/api/v1/models": listing("lemonade", {"id": "a"}), "/api/v0/models": listing("lemonade", {"id": "a"}),
            "/api/v1/health": {"version": "9.3.3", "all_models_loaded": [
                {"model_name": "a", "launch_command": COMMAND, **tie,
                 "recipe_options": {"ctx_size": 512, "llamacpp_args": SECRET}}]}}


def lmstudio(*names):
    instances = [{"id": name, "config": {"context_length": 512}} for name in names]
    return {"/api/v1/models": {"models": [
        {"key": "k", "size_bytes": 9000, "architecture": "llama", "quantization": {"name": "Q8_0"},
         "loaded_instances": instances}, {"key": "idle", "loaded_instances": []}]}}


def lmstudio_v0():
    return {"/api/v1/models": {"error": "Unexpected endpoint or method."}, "/api/v0/models": {"data": [
        {"id": "a", "state": "loaded", "arch": "llama", "quantization": "Q8_0", "loaded_context_length": 512},
        {"id": "b", "state": "not-loaded"}]}}


def vllm(*awake, padding=1):
    """With an engine for each of `awake`."""
    text = f'vllm:cache_config_info{{path="{SECRET}"}} 1.0\n' * padding + "".join(
        f'vllm:engine_sleep_state{{engine="{engine}",model_name="a",sleep_state="{state}"}} {value}\n'
        for engine, flag in enumerate(awake)
        for state, value in (("weights_offloaded", float(not flag)), ("awake", flag)))
    return {"/metrics": text.encode(), "/version": {"version": "0.11.0"}, "/v1/models": listing(
        "vllm", {"id": "a", "root": SECRET, "parent": None, "max_model_len": 512},
        {"id": "alias", "root": SECRET, "parent": None}, {"id": "lora", "parent": "a"})}


@contextlib.contextmanager
def mock(kind, routes):
    with MockServer(routes) as server:
        server.flag = f"--server={kind}={server.url}"
        yield server
    for request in server.requests:
        assert request.path in SAFE[kind]
        assert request.method == ("POST" if request.path == "/api/show" else "GET")


def config(machine, *servers):
    return f"--config.file={machine.write('config.yaml', json.dumps({'servers': servers}))}"


def check_replay(tmp_path, *flags):
    """Returns the live scrape."""
    def steady(scrape):
        return {key: value for key, value in scrape.series.items() if "duration" not in key[0]}

    live = metrics(*flags, PATIENT)
    run("capture", tmp_path / "saved", *flags, PATIENT)
    assert steady(metrics("--replay", tmp_path / "saved", PATIENT)) == steady(live)
    for path in (tmp_path / "saved").rglob("*"):
        assert path.is_dir() or SECRET.encode() not in path.read_bytes(), path
    return live


# Each has the model "a". The server is PID 200, and its child 201 listens on port 5801.
LOADED = {
    "single": ("llama-server", llama(), ["llama-server"], [200, 201], 512, ""),
    "router": ("llama-server", router(), ["llama-server"], [201], 512, ""),
    "swap": ("llama-swap", swap(), ["llama-swap"], [201], None, "250"),
    "lemonade-pid": ("lemonade", lemonade(pid=201), ["lemond"], [201], 512, "9.3.3"),
    "lemonade-port": ("lemonade", lemonade(pid=7, backend_url="http://127.0.0.1:5801/v1"), ["lemond"], [201],
                      512, "9.3.3"),
    "lmstudio": ("lmstudio", lmstudio("a"), ["llmster"], [200, 201], 512, ""),
    "lmstudio-v0": ("lmstudio", lmstudio_v0(), ["llmster"], [200, 201], 512, ""),
    "vllm": ("vllm", vllm(1.0), ["vllm", "serve"], [200, 201], 512, "0.11.0"),
}


@pytest.mark.parametrize("case", LOADED)
def test_a_loaded_model_is_measured_and_has_no_claim(machine, tmp_path, case):
    kind, routes, command, pids, context, version = LOADED[case]
    machine.apu()
    machine.process(200, command[0], UNIT, command[1:], anon=MIB)
    machine.process(201, COMMAND[0], UNIT, COMMAND[1:], parent=200, anon=MIB)
    with mock(kind, routes) as server:
        flags = machine.flag, config(machine, {"kind": kind, "url": server.url,
                                               "token_file": str(machine.write("token", SECRET))})
        scrape = check_replay(tmp_path, *flags)
        state, status = snapshot(*flags, PATIENT), run("status", *flags, PATIENT, "--log.level=debug")
    assert {model["model"]: model["pids"] for model in state["servers"][0]["models"]} == {"a": pids}
    assert scrape.get("model_host_bytes") == len(pids) * MIB
    assert scrape.get("model_context_tokens") == context
    assert scrape.labels("server_info").get("version", "") == version
    for metric in "claimed_bytes", "claimed_gpu_bytes", "claimed_host_bytes", "expiry_timestamp_seconds":
        assert scrape.get(f"model_{metric}") is None
    assert {request.headers["Authorization"] for request in server.requests} == {f"Bearer {SECRET}"}
    assert SECRET not in json.dumps(state) + status.stdout + status.stderr
    section = status.stdout.partition(f"Server {kind}")[2]
    assert f"a, PID {pids[0]}" in section and "claim" not in section and "never" not in section


LOADING = reply({"error": {"code": 503, "message": "Loading model", "type": "unavailable_error"}}, 503)
STATES = {
    "asleep": ("llama-server", llama({"is_sleeping": True}), 1, 0),
    "cannot-sleep": ("llama-server", llama({"total_slots": 1}), 1, 1),
    "odd-props": ("llama-server", llama({"is_sleeping": "yes"}), 1, "bad_response"),
    "no-key": ("llama-server", llama(reply(status=401)), 1, "denied"),
    "loading": ("llama-server", {"/v1/models": LOADING}, 1, "incomplete"),
    "proxy-503": ("llama-server", {"/v1/models": reply(b"<html>", 503)}, 0, "bad_response"),
    "empty-router": ("llama-server", {"/v1/models": listing("llamacpp")}, 1, 0),
    "no-state": ("llama-swap", {"/running": {"running": [{"model": "a"}]}}, 1, "bad_response"),
    "two-instances": ("lmstudio", lmstudio("a", "a:2"), 1, 2),
    "lmstudio-key": ("lmstudio", {"/api/v1/models": reply(status=401)}, 1, "denied"),
    "vllm-asleep": ("vllm", vllm(0.0, 0.0), 1, 0),
    "one-engine-awake": ("vllm", vllm(1.0, 0.0), 1, 1),
    "no-gauge": ("vllm", vllm(), 1, 1),
    "odd-gauge": ("vllm", vllm("yes"), 1, "bad_response"),
    "no-metrics": ("vllm", {**vllm(), "/metrics": reply(status=403)}, 1, "denied"),
}


@pytest.mark.parametrize("case", STATES)
def test_what_counts_as_loaded(machine, tmp_path, case):
    kind, routes, up, models = STATES[case]
    with mock(kind, routes) as server:
        scrape = check_replay(tmp_path, machine.flag, server.flag)
    assert (scrape.get("server_up"), scrape.get("server_models")) == (up, models)


@pytest.mark.parametrize("lines, models", [(100000, 0), (500000, "bad_response")])
def test_vllms_metrics_may_have_16_mib(machine, lines, models):
    with mock("vllm", vllm(0.0, padding=lines)) as server:
        assert metrics(machine.flag, server.flag, PATIENT).get("server_models") == models


@pytest.mark.parametrize("kind, case", [
    (kind, case) for kind, case in itertools.product(SAFE, ("single", "router", "swap", "lemonade-pid", "vllm"))
    if kind != LOADED[case][0]])
def test_the_wrong_kind_asks_nothing_that_could_wake(machine, kind, case):
    with mock(kind, LOADED[case][1]) as server:
        assert metrics(machine.flag, server.flag, PATIENT).get("server_models") == "bad_response"
    assert [request.path for request in server.requests] == SAFE[kind][:2 if kind == "lmstudio" else 1]


@pytest.mark.parametrize("kind, files, contexts", [
    ("llama-server", ["llama-server/models", "llama-server/props-awake"], {"tiny.gguf": 512}),
    ("llama-server", ["llama-server/models", "llama-server/props-sleeping"], {}),
    ("llama-server", ["llama-server/router-models-loaded"], {"tiny": 512}),
    ("llama-server", ["llama-server/router-models-sleeping"], {}),
    ("llama-server", ["llama-server/router-models-unloaded"], {}),
    ("lemonade", ["other-servers/lemonade-health.documented"],
     {"Llama-3.2-1B-Instruct-Hybrid": 4096, "nomic-embed-text-v1-GGUF": 8192}),
    ("lmstudio", ["other-servers/lmstudio-v1-models.documented"], {"google/gemma-4-26b-a4b": 4096}),
    ("lmstudio", [None, "other-servers/lmstudio-v0-models.documented"], {}),
])
def test_captured_replies(captures, machine, tmp_path, kind, files, contexts):
    routes = {path: (captures / f"{file}.json").read_bytes() for path, file in zip(SAFE[kind], files) if file}
    with mock(kind, routes) as server:
        scrape = check_replay(tmp_path, machine.flag, server.flag)
    assert scrape.get("server_models") == len(contexts)
    assert scrape.by("model", "model_context_tokens") == contexts


def test_all_servers_are_asked_at_once_and_hanging_ones_cost_only_themselves(machine):
    all_asked = threading.Barrier(len(SAFE) * 3 + 1, timeout=10)

    def once_all_are_asked(route):
        return lambda handler: (all_asked.wait(), route(handler))

    with contextlib.ExitStack() as stack:
        servers = [stack.enter_context(mock(kind, {SAFE[kind][0]: once_all_are_asked(hang)}))
                   for kind in [*SAFE] * 3]
        good = stack.enter_context(mock("lmstudio", {
            "/api/v1/models": once_all_are_asked(reply(lmstudio("a")["/api/v1/models"]))}))
        scrape = metrics(machine.flag, "--scrape.timeout=3s", *(server.flag for server in [*servers, good]))
    counts = scrape.by("server", "server_models")
    assert counts.pop("lmstudio-4") == 1
    assert list(counts.values()) == ["timeout"] * len(servers)


def certificate(folder, name, address):
    path, key = folder / f"{name}.pem", folder / f"{name}.key"
    subprocess.run(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes",
                    "-subj", f"/CN={name}", "-addext", f"subjectAltName=IP:{address}", "-out", path,
                    "-keyout", key], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(path, key)
    return path, context


def test_https_is_verified_and_ca_file_trusts_for_one_server(machine, tmp_path):
    own, own_tls = certificate(tmp_path, "own", "127.0.0.1")
    other, other_tls = certificate(tmp_path, "other", "127.0.0.2")
    saved = tmp_path / "saved.pem"
    saved.write_bytes(b"\xef\xbb\xbf" + (own.read_bytes() + other.read_bytes()).replace(b"\n", b"\r\n"))
    routes = ollama_routes(ollama_model())
    with MockServer(routes, own_tls) as server, MockServer(routes, other_tls) as misnamed:
        entry = {"kind": "ollama", "url": server.url}
        scrape = metrics(machine.flag, PATIENT, config(
            machine, {**entry, "name": "trusted", "ca_file": str(own)}, {**entry, "name": "plain"},
            {**entry, "name": "crlf", "ca_file": str(saved)}, {**entry, "name": "other", "ca_file": str(other)},
            {**entry, "name": "misnamed", "ca_file": str(other), "url": misnamed.url}))
    assert scrape.by("server", "server_models") == {
        "trusted": 1, "crlf": 1, "plain": "unreachable", "other": "unreachable", "misnamed": "unreachable"}
    refused = run("metrics", machine.flag, config(machine, {**entry, "ca_file": str(tmp_path / "own.key")}), status=2)
    assert "own.key is not a PEM file of certificates" in refused.stderr


@pytest.mark.parametrize("published_as_is", [False, True])
def test_a_container_is_not_counted_for_two_servers(machine, published_as_is):
    with MockServer(llama()) as first, MockServer(llama()) as second:
        port = first.url.rpartition(":")[2] if published_as_is else "80"
        machine.process(100, "llama-server", machine.docker("llm"), ["--port", port]).client(machine.apu(), 6 * MIB)
        scrape = metrics(machine.flag, PATIENT, "--no-collector.discovery",
                         *(f"--server=llama-server={server.url}" for server in (first, second)))
    found = scrape.by("server", "model_host_bytes")
    assert found.pop("llama-server") == (6 * MIB if published_as_is else "ambiguous")
    assert list(found.values()) == ["ambiguous"]
