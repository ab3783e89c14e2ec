"""--snapshot: the stored format, and other machines by URL."""
import base64
import copy
import json
import socket
import threading

import pytest

from support import GIB, MIB, REPO
from support.exporter import run, serve, snapshot
from support.machine import Machine
from support.mock_server import MockServer, hang, ollama_model, reply

FROZEN = REPO / "testdata/snapshots/version-1.json"  # never regenerated: it stands for users' saved files
PATH = "/api/v1/snapshot"


@pytest.fixture
def frozen():
    return json.loads(FROZEN.read_text())


@pytest.fixture
def save(tmp_path):
    def write(content, name="saved.json"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
        return f"--snapshot={tmp_path / name}"
    return write


@pytest.fixture
def dead():
    """A URL whose port is ours and does not listen."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"


def leaves(value, path=()):
    if not isinstance(value, (dict, list)):
        return {path: value}
    items = value.items() if isinstance(value, dict) else enumerate(value)
    return {place: leaf for key, item in items for place, leaf in leaves(item, (*path, key)).items()}


def parent(document, path):
    for key in path[:-1]:
        document = document[key]
    return document


def fit(*flags, status=None):
    return json.loads(run("fit", "--json", *flags, status=status).stdout)


def busy_apu(machine):
    apu = machine.apu()
    machine.icd()
    machine.ttm_limit(24 * GIB)
    machine.kfd_node(apu, pool=24 * GIB)
    machine.process(50, "ollama", machine.service("ollama.service", GIB)).client(apu, gtt=6 * GIB)
    machine.kfd_process(50, apu, compute=5)


def hybrid(machine):
    machine.discrete()
    machine.intel()
    machine.nvidia()
    machine.icd()


def damaged(machine):
    machine.apu().counters(gtt_used="garbage\n")
    machine.driverless("0000:04:00.0")
    machine.icd()
    machine.meminfo(MemAvailable=None)


@pytest.mark.parametrize("build", [busy_apu, hybrid, damaged, lambda machine: None])
def test_saved_live_and_remote_agree(machine, ollama, save, build):
    build(machine)
    machine.pressure(full_us=123456789)
    ollama.routes["/api/ps"] = {"models": [ollama_model()]}
    live = machine.flag, ollama.flag, "--scrape.timeout=10s"
    text = run("status", "--json", *live).stdout
    saved = save(text.encode())
    assert run("status", "--json", saved).stdout == text
    with serve(*live) as server:
        for size, capacity in (GIB, False), (26 * GIB, False), (26 * GIB, True), (100 * GIB, False):
            question = f"--size={size}", *["--capacity"] * capacity
            expected = fit(*live, *question)
            assert expected["targets"]
            assert json.loads(server.request(f"/api/v1/fit?size={size}&capacity={capacity}").body) == expected
            for flag in saved, f"--snapshot={server.url}":
                answer = fit(flag, *question)
                assert {target.pop("machine") for target in answer["targets"]} == {flag.partition("=")[2]}
                assert answer == expected


def test_a_version_1_file_opens_whole(frozen):
    assert frozen["version"] == 1 and frozen["workloads"] and frozen["servers"][0]["models"]
    assert leaves(snapshot(f"--snapshot={FROZEN}")).items() >= leaves(frozen).items()
    shown = run("status", f"--snapshot={FROZEN}").stdout
    assert frozen["devices"][0]["device"] in shown and f"Snapshot from {FROZEN}" in shown


def test_bom_crlf_unknown_keys_and_stdin(frozen, save):
    clean = snapshot(f"--snapshot={FROZEN}")
    frozen["later"] = frozen["devices"][0]["later"] = {"a": [-1]}
    assert snapshot(save(b"\xef\xbb\xbf" + json.dumps(frozen, indent=1).replace("\n", "\r\n").encode())) == clean
    assert snapshot("--snapshot", "-", prefix=("sh", "-c", 'cat "$0" | "$@"', FROZEN)) == clean


@pytest.mark.parametrize("path, value, message", [
    (("version",), None, "no version"),
    (("version",), 2, "version 2 is newer"),
    (("version",), "1", "version: expected a number"),
    (("devices",), {}, "devices: expected a list, found an object"),
    (("devices", 0), None, "devices[0]: expected an object"),
    (("host",), [], "host: expected an object"),
    (("devices", 0, "name"), 7, "devices[0].name: expected text"),
    pytest.param(("devices", 0, "name"), "x" * 20000, "devices[0].name: expected at most 16 KiB", id="long"),
    (("devices", 0, "identified"), 1, "devices[0].identified: expected true or false"),
    (("devices", 0, "regions", 1, "region"), "hbm", "devices[0].regions[1].region: expected one of gtt,"),
    (("devices", 0, "regions", 0, "used_bytes"), -1, "devices[0].regions[0].used_bytes: expected a number"),
    (("host", "swap_used_bytes"), 1.5, "host.swap_used_bytes: expected a whole number"),
    (("host", "swap_used_bytes"), 10**30, "host.swap_used_bytes: expected a number within 2^53"),
    (("host",), {"swap_used_bytes": None, "swap_used_bytes_reason": ""}, "host.swap_used_bytes_reason: exp"),
    (("workloads", 0, "pids", 0), 2**31, "workloads[0].pids[0]: expected a number below 2^31"),
])
def test_a_wrong_value_is_named(frozen, save, path, value, message):
    parent(frozen, path)[path[-1]] = value
    assert message in run("status", save(frozen), status=2).stderr


@pytest.mark.parametrize("content, message", [
    (b"", "empty"), (b"[]", "top level: expected an object"), (b'{\n"version": 1,', "line 2"),
    (b'{"version": 1, "targets": []}', "not a snapshot"), (b'{"version": 1, "version": 1}', "duplicate"),
    ('{"version": 1}'.encode("utf-16"), "UTF-16"), (b"[" * 100, "32 levels"),
    (b"// a\n{}", "remove the comment"), (b"```json\n{}", "Markdown fence"), (b'{"a": 1,}', "remove the comma"),
    (b'{"a": "\\u0000"}', "may not hold"),
    pytest.param(b"[" + b"{}," * 300000, "500000 values", id="many"),
])
def test_a_wrong_file_is_a_wrong_call(save, content, message):
    stderr = run("fit", "--size=1G", f"--snapshot={FROZEN}", save(content), status=2).stderr
    assert "saved.json: " in stderr and message in stderr


def test_an_endless_file_is_refused():
    assert "limit of 16 MiB" in run("status", "--snapshot=/dev/zero", status=2).stderr


def test_text_is_cleaned_and_kept_whole(frozen, save):
    sentence = "Größe: 日本語 " * 200
    frozen["findings"] = [{"check": "x", "level": "info", "evidence": sentence, "remedy": "a\x1b[2J\x9b" * 99}]
    [finding] = snapshot(save(frozen))["findings"]
    assert (finding["evidence"], finding["remedy"]) == (sentence, "a\ufffd[2J\ufffd\ufffd" * 99)  # one a byte


@pytest.mark.parametrize("edit", ["remove", "null", "zero", "largest"])
def test_no_edit_crashes_a_view(save, edit):
    """Edits all the values under one key at a time, then all the numbers and all the texts together."""
    whole = snapshot(f"--replay={REPO}/testdata/strix-halo")
    values = {path: value for path, value in leaves(whole).items() if path != ("version",)}
    numbers = [path for path, value in values.items() if type(value) is int and "pids" not in path]
    texts = [path for path, value in values.items() if isinstance(value, str)]
    if edit == "remove":
        groups = [[path for path in texts if path[-1] == key] for key in {path[-1] for path in texts}]
        groups += [[(key,)] for key in whole if key != "version"]
    else:
        groups = [numbers[start::3] for start in range(3)]
    for group in [*groups, numbers]:
        edited = copy.deepcopy(whole)
        for path in group:
            parent(edited, path)[path[-1]] = {"zero": 0, "largest": 2**53}.get(edit)
            if edit == "remove":
                del parent(edited, path)[path[-1]]
        flag = save(edited)
        shown = run("status", flag, status=None)
        assert shown.returncode == 0 or "expected one of" in shown.stderr, group
        if shown.returncode == 0:
            assert run("doctor", flag, status=None).returncode in (0, 1, 3), group
            assert run("fit", "--size=100G", flag, status=None).returncode in (0, 1, 3), group


def test_which_of_my_nodes(tmp_path, save, dead):
    flags = {}
    for name, vram in ("small", 8 * GIB), ("large", 48 * GIB):
        machine = Machine(tmp_path / name)
        machine.discrete(vram_total=vram, vram_used=GIB)
        machine.icd()
        flags[name] = save(snapshot(machine.flag), f"{name}.json")
    with serve(machine.flag) as server:
        urls = [f"--snapshot={url}" for url in (server.url + "/", server.url + PATH, dead)]
        targets = fit("--size=20GiB", "--backend=vulkan", *flags.values(), *urls, status=0)["targets"]
    assert [(target["verdict"], target.get("margin_bytes")) for target in targets] == [
        ("does_not_fit", -13 * GIB), *[("fits", 27 * GIB)] * 3, ("unknown", None)]
    assert targets[-1]["machine"] == dead
    run("fit", "--size=20GiB", flags["small"], status=1)
    assert dead in run("fit", "--size=20GiB", flags["small"], urls[-1], status=3).stdout
    assert dead in run("status", urls[-1], status=3).stderr


def test_urls_are_fetched_at_once(frozen):
    together = threading.Barrier(3, timeout=4)

    def answer(handler):
        together.wait()
        reply(frozen)(handler)
    with MockServer({f"/{node}{PATH}": answer for node in "abc"}) as server:
        targets = fit("--size=1M", "--backend=cpu", *(f"--snapshot={server.url}/{node}" for node in "abc"))
    assert [target["verdict"] for target in targets["targets"]] == ["fits"] * 3


@pytest.mark.parametrize("route, message", [
    (hang, "imeout"), (reply(status=401), "user:password@"), (reply(b"<html>"), "not JSON"),
    (reply(status=302, headers={"Location": "/elsewhere"}), "redirects are not followed"),
    (reply(b" " * 17 * MIB, headers={"Content-Length": None}), "limit of 16 MiB"),
])
def test_a_url_that_gives_no_snapshot(route, message):
    with MockServer({PATH: route}) as server:
        stderr = run("status", f"--snapshot={server.url}", "--scrape.timeout=1ms", status=3).stderr
    assert message in stderr
    assert [request.path for request in server.requests] == [PATH]


def test_a_password_goes_to_the_exporter_alone(frozen, dead):
    with MockServer({PATH: frozen}) as server, MockServer() as proxy:
        urls = [url.replace("//", "//admin:s3cret%2F@") for url in (server.url, dead)]
        result = run("fit", "--size=1M", "--backend=cpu", "--log.level=debug",
                     *(f"--snapshot={url}" for url in urls), env={"http_proxy": proxy.url, "no_proxy": ""})
    [request] = server.requests
    assert request.headers["Authorization"] == "Basic " + base64.b64encode(b"admin:s3cret/").decode()
    assert not proxy.requests
    assert "127.0.0.1" in result.stdout and "s3cret" not in result.stdout + result.stderr


@pytest.mark.parametrize("form, message", [
    ("ftp://admin:s3cret@{}", "only http and https"), ("admin:s3cret@{}", "starts with http://"),
    ("http://127.0.0.1:/s3cret@{}", "%2F"), ("http://{}?token=s3cret", "no query"),
    ("http://admin:s3cret@{}x", "bad URL"),
])
def test_a_wrong_url_is_refused_without_its_password(dead, form, message):
    stderr = run("status", "--snapshot=" + form.format(dead.removeprefix("http://")), status=2).stderr
    assert message in stderr and "s3cret" not in stderr
