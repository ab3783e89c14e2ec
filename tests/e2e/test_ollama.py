"""Ollama's loaded models, its claims, and what a bad reply costs."""
import datetime
import json
import socket

import pytest

from support import GIB
from support.exporter import metrics, serve, snapshot, wait_for
from support.mock_server import (MockServer, hang, hang_up, ollama_blob, ollama_model, ollama_routes,
                                 ollama_show, reply)

EXPIRY = datetime.datetime(2030, 1, 2, 3, 4, 5, tzinfo=datetime.timezone.utc).timestamp()


def test_models_follow_the_server(machine, ollama):
    with serve(machine.flag, ollama.flag) as server:
        scrape = server.scrape()
        assert (scrape.get("server_up", server="ollama"), scrape.get("server_models")) == (1, 0)
        assert scrape.labels("server_info") == {
            "server": "ollama", "kind": "ollama", "version": "0.24.0", "origin": "configured"}
        ollama.routes = ollama_routes(
            ollama_model("a", 5000, size_vram=3000),
            ollama_model("b", 70, expires_at="2030-01-02T05:34:05+02:30", context_length=512))
        scrape = server.scrape()
        assert scrape.get("server_models") == 2
        assert scrape.by("model", "model_claimed_bytes") == {"a": 5000, "b": 70}
        assert scrape.by("model", "model_claimed_gpu_bytes") == {"a": 3000, "b": 70}
        assert scrape.by("model", "model_context_tokens") == {"a": 8192, "b": 512}
        assert scrape.by("model", "model_expiry_timestamp_seconds") == pytest.approx(
            {"a": EXPIRY, "b": EXPIRY}, abs=0.5)
        ollama.routes = ollama_routes()
        assert not server.scrape().find("model_info")
    assert {request[:2] for request in ollama.requests} == {
        ("GET", "/api/ps"), ("GET", "/api/version"), ("POST", "/api/show")}


def test_captured_reply_with_a_model_kept_for_ever(captures, machine, ollama):
    ollama.routes["/api/ps"] = (captures / "ollama/ps-two-keep-forever.json").read_bytes()
    scrape = metrics(machine.flag, ollama.flag)
    assert scrape.by("model", "model_claimed_host_bytes") == {"other:latest": 1279744, "tiny:latest": 1279744}
    assert list(scrape.by("model", "model_expiry_timestamp_seconds")) == ["tiny:latest"]


# The model claims 10 GiB in all.
@pytest.mark.parametrize("gpus, carveout_gib, gpu_gib, igpu, expected", [
    ("apu", 0, 6, None, 10 * GIB), ("intel", 0, 6, None, 10 * GIB),
    ("discrete", 0, 6, None, 4 * GIB), ("nvidia", 0, 10, None, 0),
    ("apu discrete", 0, 6, None, "ambiguous"), ("apu discrete", 0, 0, None, 10 * GIB),
    ("apu discrete", 0, 6, "true", 10 * GIB), ("apu discrete", 0, 6, "false", 4 * GIB),
    ("apu", 3, 6, None, 10 * GIB), ("apu", 4, 6, None, "ambiguous"), ("apu", 4, 0, None, 10 * GIB),
])
def test_claimed_host_bytes(machine, ollama, gpus, carveout_gib, gpu_gib, igpu, expected):
    for gpu in gpus.split():
        carveout = dict(vram_total=8 * GIB, vram_used=carveout_gib * GIB) if gpu == "apu" else {}
        getattr(machine, gpu)(**carveout)
    ollama.routes = ollama_routes(ollama_model(size=10 * GIB, size_vram=gpu_gib * GIB))
    config = machine.write("config.yaml", f"servers:\n- name: big\n  kind: ollama\n  url: {ollama.url}\n"
                           + (f"  igpu: {igpu}\n" if igpu else ""))
    scrape = metrics(machine.flag, "--config.file", config)
    assert scrape.get("model_claimed_host_bytes", server="big") == expected


BAD_REPLIES = {
    "401": (reply(status=401), 1, "denied"),
    "403": (reply(status=403), 1, "denied"),
    "404": (reply(status=404), 1, "bad_response"),
    "500": (reply({"models": []}, status=500), 0, "bad_response"),
    "redirect": (reply(status=302, headers={"Location": "/elsewhere"}), 1, "bad_response"),
    "empty": (reply(b""), 1, "bad_response"),
    "html": (reply(b"<html>"), 1, "bad_response"),
    "truncated": (reply(b'{"models":[]}', headers={"Content-Length": 99}), 1, "bad_response"),
    "huge": (reply(b'{"models":[]}' + b" " * 20000000, headers={"Content-Length": None}), 1, "bad_response"),
    "deep": (reply(b"[" * 50000), 1, "bad_response"),
    "deep-and-whole": (reply(b'{"models":[],"x":' + b"[" * 32 + b"]" * 32 + b"}"), 1, "bad_response"),
    "many-values": (reply({"models": [], "x": [{}] * 20000}), 1, "bad_response"),
    "many-models": (reply({"models": [{"name": str(n)} for n in range(1001)]}), 1, "bad_response"),
    "no-name": (reply({"models": [ollama_model(), {"size": 1}]}), 1, "bad_response"),
    "array": (reply([]), 1, "bad_response"),
    "no-list": (reply({}), 1, "bad_response"),
    "list-is-text": (reply({"models": "none"}), 1, "bad_response"),
    "entry-is-number": (reply({"models": [1]}), 1, "bad_response"),
    "slow": (hang, 0, "timeout"),
    "hang-up": (hang_up, 0, "unreachable"),
}


@pytest.mark.parametrize("case", BAD_REPLIES)
def test_a_bad_reply_costs_only_that_server(machine, ollama, case):
    route, up, reason = BAD_REPLIES[case]
    machine.apu()
    ollama.routes = ollama_routes(ollama_model())
    with MockServer(ollama_routes(ollama_model("other"))) as good:
        config = machine.write("config.yaml", json.dumps({"servers": [
            {"name": "bad", "kind": "ollama", "url": ollama.url},
            {"name": "good", "kind": "ollama", "url": good.url}]}))
        with serve(machine.flag, "--config.file", config) as server:
            assert server.scrape().by("server", "server_models") == {"bad": 1, "good": 1}
            ollama.answer_all(route)
            scrape = server.scrape()
    assert scrape.by("server", "server_up") == {"bad": up, "good": 1}
    assert scrape.by("server", "server_models") == {"bad": reason, "good": 1}
    assert scrape.labels("model_claimed_bytes")["server"] == "good"
    assert scrape.get("device_used_bytes", region="gtt") == 8 * GIB
    assert not ollama.count("/elsewhere")


def test_a_refused_connection_is_not_no_models(machine):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        scrape = metrics(machine.flag, f"--server=ollama=http://127.0.0.1:{deaf.getsockname()[1]}")
    assert (scrape.get("server_up"), scrape.get("server_models")) == (0, "unreachable")


@pytest.mark.parametrize("field, value, metric", [
    ("size", "big", "model_claimed_bytes"), ("size", -1, "model_claimed_bytes"),
    ("size", 1.5, "model_claimed_bytes"), ("size", 2 ** 64, "model_claimed_bytes"),
    ("expires_at", "2030-02-30T00:00:00Z", "model_expiry_timestamp_seconds"),
    ("expires_at", "2030-01-02T03:04:05", "model_expiry_timestamp_seconds"),
    ("size_vram", [], "model_claimed_gpu_bytes"), ("expires_at", "soon", "model_expiry_timestamp_seconds")])
def test_a_bad_field_costs_only_itself(machine, ollama, field, value, metric):
    ollama.routes = ollama_routes({**ollama_model(), field: value})
    scrape = metrics(machine.flag, ollama.flag)
    assert scrape.get(metric) == "bad_response"
    assert scrape.get("model_context_tokens") == 8192


@pytest.mark.parametrize("entry", [
    ollama_model("a", 0, digest="sha256:" + "0" * 64, expires_at="2099-01-01T00:00:00Z"),
    ollama_model("a", 0, digest="sha256:" + "ab" * 32),
    {"name": "a", "model": "a", "size": 1000, "expires_at": "2030-01-02T03:04:05Z"},
    ollama_model("a", 394998579, details={"family": "koboldcpp"}, expires_at="2055-01-01T00:00:00Z"),
], ids=["Lemonade", "LocalAI", "FastFlowLM", "KoboldCpp"])
def test_of_an_imitation_only_the_names_are_passed_on(machine, ollama, entry):
    ollama.routes = ollama_routes(entry)
    with serve(machine.flag, ollama.flag) as server:
        scrape = server.scrape()
        assert scrape.labels("model_info")["model"] == "a"
        for metric in "claimed_bytes", "claimed_gpu_bytes", "claimed_host_bytes", "expiry_timestamp_seconds":
            assert scrape.get(f"model_{metric}") is None
        ollama.routes = ollama_routes()
        for scrape in scrape, server.scrape():
            assert not scrape.labels("server_info").get("version")
    assert {request.path for request in ollama.requests} == {"/api/ps"}


def test_brackets_in_text_count_towards_no_limit(machine, ollama):
    ollama.routes = ollama_routes(ollama_model(note='"' + "[," * 30000))
    assert metrics(machine.flag, ollama.flag).get("server_models") == 1


def test_models_whose_names_clean_alike_are_merged(machine, ollama):
    ollama.routes = ollama_routes(
        ollama_model("a\x01", 100, expires_at="2029-01-01T00:00:00Z"),
        ollama_model("a\x02", 20, context_length=512))
    scrape = metrics(machine.flag, ollama.flag)
    assert scrape.by("model", "model_claimed_bytes") == {"a\ufffd": 120}
    assert scrape.get("model_expiry_timestamp_seconds") == EXPIRY
    assert scrape.get("model_context_tokens") == "ambiguous"


def test_the_connection_and_the_version_are_kept_while_the_server_is_up(machine, ollama):
    peers = set()

    def keep_alive(handler):
        peers.add(handler.client_address)
        reply({"models": []}, headers={"Connection": None})(handler)

    ollama.routes["/api/ps"] = keep_alive
    with serve(machine.flag, ollama.flag) as server:
        server.scrape()
        peers.clear()
        for _ in range(3):
            assert server.scrape().labels("server_info")["version"] == "0.24.0"
        assert (len(peers), ollama.count("/api/version")) == (1, 1)
        ollama.answer_all(hang_up)
        assert server.scrape().get("server_up") == 0
        ollama.routes = {**ollama_routes(), "/api/version": {"version": "0.25.0"}}
        assert server.scrape().labels("server_info")["version"] == "0.25.0"


def test_a_missing_version_costs_no_models(machine, ollama):
    ollama.routes = {"/api/ps": {"models": [ollama_model()]}}
    scrape = metrics(machine.flag, ollama.flag)
    assert (scrape.get("server_up"), scrape.get("server_models")) == (1, 1)


@pytest.mark.parametrize("name, models", [
    ("a", 0), ("..", "unreachable"), ("../outside", "unreachable"), ("a/../..", "unreachable")])
def test_a_replayed_name_stays_in_its_folder(tmp_path, ollama, name, models):
    for folder in "servers/a", "outside", ".":
        (tmp_path / folder).mkdir(parents=True, exist_ok=True)
        (tmp_path / folder / "api_ps.json").write_text('{"models": []}')
    (tmp_path / "config.yaml").write_text(
        json.dumps({"servers": [{"name": name, "kind": "ollama", "url": ollama.url}]}))
    assert metrics("--replay", tmp_path).get("server_models") == models


def test_after_three_failures_a_server_is_left_alone_for_a_while(machine, ollama):
    ollama.answer_all(hang_up)
    with serve(machine.flag, ollama.flag) as server:
        for _ in range(8):
            scrape = server.scrape()
            assert (scrape.get("server_up"), scrape.get("server_models")) == (0, "unreachable")
        assert ollama.count("/api/ps") == 3
        ollama.routes = ollama_routes(ollama_model())
        wait_for(lambda: server.scrape().get("server_models") == 1, seconds=31)


def test_the_token_is_sent_to_the_server_alone(machine, ollama):
    token = machine.write("token", "made-up-token\n")
    config = machine.write("config.yaml", json.dumps(
        {"servers": [{"name": "a", "kind": "ollama", "url": ollama.url + "/", "token_file": str(token)}]}))
    with MockServer() as proxy, serve(
            machine.flag, "--config.file", config, "--log.level=debug",
            env={"http_proxy": proxy.url, "no_proxy": "", "NO_PROXY": ""}) as server:
        assert server.scrape().get("server_models") == 0
        shown = b"".join(server.request(path).body for path in ("/", "/metrics", "/api/v1/snapshot"))
        assert "made-up-token" not in shown.decode() + server.log()
    assert {request.headers["Authorization"] for request in ollama.requests} == {"Bearer made-up-token"}
    assert not proxy.requests


def test_a_token_can_be_replaced_but_not_by_a_header(machine, ollama):
    token = machine.write("token", "first")
    config = machine.write("config.yaml", json.dumps(
        {"servers": [{"kind": "ollama", "url": ollama.url, "token_file": str(token)}]}))
    with serve(machine.flag, "--config.file", config) as server:
        for text, sent in ("first", "first"), ("second\r\n", "second"), ("third\r\nX-More: 1", "second"):
            token.write_text(text)
            server.scrape()
            assert ollama.requests[-1].headers["Authorization"] == f"Bearer {sent}"


def add_runners(machine, *files):
    """An Ollama server, and from PID 201 on a runner for each file."""
    unit = "/system.slice/ollama.service"
    machine.process(200, "ollama", unit, ["serve"])
    for pid, file in enumerate(files, 201):
        machine.process(pid, "ollama", unit, ["runner", "--model", f"/blobs/{file}"], parent=200)


def runners(state):
    return {model["model"]: model["pids"] for model in state["servers"][0]["models"]}


def served_runners(server):
    return runners(json.loads(server.request("/api/v1/snapshot").body))


def shown(ollama):
    return [json.loads(request.body)["model"] for request in ollama.requests if request.path == "/api/show"]


def test_weights_are_asked_for_once_a_digest(machine, ollama):
    add_runners(machine, ollama_blob("b"), ollama_blob("a"))
    ollama.routes = ollama_routes(ollama_model("a"), ollama_model("b"))
    with serve(machine.flag, ollama.flag, "--scrape.timeout=10s") as server:
        assert served_runners(server) == {"a": [202], "b": [201]}
        ollama.requests.clear()
        assert served_runners(server) == {"a": [202], "b": [201]}
        assert [request.path for request in ollama.requests] == ["/api/ps"]
        ollama.routes = ollama_routes(ollama_model("a"), ollama_model("b", digest="1" * 64))
        server.scrape()
        assert shown(ollama) == ["b"]


def test_weights_in_a_captured_reply(captures, machine, ollama):
    add_runners(machine, ollama_blob("other"),
                "sha256-dba76cea352cf45d5e8cb1557801a9d814a4c8f120c87012c4937ae0ea0ca10b")
    ollama.routes = {**ollama_routes(ollama_model("a")),
                     "/api/show": (captures / "ollama/show.json").read_bytes()}
    assert runners(snapshot(machine.flag, ollama.flag, "--scrape.timeout=10s")) == {"a": [202]}


def test_weights_in_a_replay(machine):
    add_runners(machine, ollama_blob("b"), ollama_blob("a"))
    models = [ollama_model("a"), ollama_model("b")]
    machine.write("config.yaml", "servers: [{name: x, kind: ollama, url: 'http://127.0.0.1:1'}]")
    machine.write("servers/x/api_ps.json", json.dumps({"models": models}))
    for model in models:
        machine.write(f"servers/x/api_show_{model['digest']}.json", json.dumps(ollama_show(model["name"])))
    assert runners(snapshot("--replay", machine.path, "--scrape.timeout=10s")) == {"a": [202], "b": [201]}


def test_no_question_about_a_cloud_model_or_one_with_no_digest(machine, ollama):
    ollama.routes = ollama_routes(
        ollama_model("a:cloud"), ollama_model("b:120b-Cloud"), ollama_model("c", remote_host="elsewhere"),
        ollama_model("d", digest="../" + "0" * 61), ollama_model("e", digest=None), ollama_model("cloud:8b"))
    assert metrics(machine.flag, ollama.flag, "--scrape.timeout=10s").get("server_models") == 6
    assert shown(ollama) == ["cloud:8b"]


@pytest.mark.parametrize("route", [
    reply(status=404), reply(status=500), reply(b"<html>"), hang_up, reply({"modelfile": 1}),
    reply({"modelfile": "FROM a:latest\n"})], ids=["404", "500", "html", "hang-up", "number", "no-blob"])
def test_a_failed_question_costs_only_the_tie_and_is_not_repeated(machine, ollama, route):
    add_runners(machine, ollama_blob("a"), ollama_blob("b"))
    ollama.routes = {**ollama_routes(ollama_model("a"), ollama_model("b")), "/api/show": route}
    with serve(machine.flag, ollama.flag, "--scrape.timeout=10s") as server:
        for _ in range(5):
            scrape = server.scrape()
            assert (scrape.get("server_up"), scrape.get("server_models")) == (1, 2)
        assert served_runners(server) == {"a": [], "b": []}
    assert shown(ollama) == ["a", "b"]


def test_one_hung_question_stops_those_about_200_models(machine, ollama):
    ollama.routes = {**ollama_routes(*(ollama_model(f"m{n}") for n in range(200))), "/api/show": hang}
    with serve(machine.flag, ollama.flag, "--scrape.timeout=2s") as server:
        for _ in range(3):
            scrape = server.scrape()
            assert (scrape.get("server_up"), scrape.get("server_models")) == (1, 200)
            assert scrape.labels("server_info")["version"] == "0.24.0"
    assert shown(ollama) == ["m0"]


def test_200_slow_questions_are_spread_over_scrapes(machine, ollama):
    names = [f"m{n}" for n in range(200)]
    ollama.routes = ollama_routes(*map(ollama_model, names))
    answer = ollama.routes["/api/show"]
    ollama.routes["/api/show"] = lambda handler: ollama.closing.wait(0.01) or answer(handler)
    with serve(machine.flag, ollama.flag, "--scrape.timeout=2s") as server:
        def all_asked():
            assert server.scrape().get("server_models") == 200
            return len(shown(ollama)) >= 200

        assert not all_asked()
        wait_for(all_asked, 30)
    assert shown(ollama) == names
