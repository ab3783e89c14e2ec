"""Past each limit of docs/limits.md comes a refusal that names it, within a cap on memory and CPU time."""
import json
import os
import subprocess
from pathlib import Path

import pytest

from support import KIB, MIB
from support.exporter import BINARY, run

SERVER = {"kind": "ollama", "url": "http://127.0.0.1:1"}
COMMANDS = {
    "config": lambda path: ["metrics", f"--config.file={path}"],
    "web": lambda path: ["serve", "--web.listen-address=127.0.0.1:0", f"--web.config.file={path}"],
    "catalog": lambda path: ["catalog", path],
    "snapshot": lambda path: ["status", f"--snapshot={path}"],
    "dump": lambda path: ["metrics", f"--collector.vulkaninfo.file={path}"],
}
SIZES = {"config": "256 KiB", "web": "256 KiB", "catalog": "16 MiB", "snapshot": "16 MiB", "dump": "16 MiB"}


@pytest.fixture(scope="module")
def caps():
    """ASan reserves terabytes of addresses, so its build gets only the cap on time."""
    return "prlimit", "--cpu=10", *([] if b"__asan_init" in Path(BINARY).read_bytes() else [f"--as={512 * MIB}"])


@pytest.fixture
def refusal(machine, caps):
    """The message for a file. An unusable dump costs only its heaps, so that command still succeeds."""
    def message(kind, path):
        return run(*COMMANDS[kind](path), machine.flag, prefix=caps, status=0 if kind == "dump" else 2).stderr
    return message


def sparse(path, size=1 << 33):
    with open(path, "wb") as file:
        file.truncate(size)
    return path


@pytest.mark.parametrize("kind", COMMANDS)
@pytest.mark.parametrize("source", ["device", "pipe", "huge"])
def test_an_endless_input(refusal, tmp_path, kind, source):
    path = tmp_path / "input"
    # It is read again when it changes, which only a plain file allows.
    cause = "not a plain file" if kind == "web" and source != "huge" else SIZES[kind]
    if source != "pipe":
        assert cause in refusal(kind, "/dev/zero" if source == "device" else sparse(path))
        return
    os.mkfifo(path)
    with subprocess.Popen(["sh", "-c", 'exec yes >"$0"', path]) as writer:
        try:
            assert cause in refusal(kind, path)
        finally:
            writer.kill()


def tenants(count):
    return json.dumps({"tenants": [{"name": f"t{i}", "workloads": "*"} for i in range(count)]})


def catalog(size):
    return json.dumps({"models": [{"alias": "a" * size, "variants": [{"id": "b", "backend": "cpu", "min_bytes": 1}]}]})


# Functions, so that the large texts are neither made at collection nor shown as the tests' names.
@pytest.mark.parametrize("kind, text, cause", [
    *[(kind, text, cause) for kind in ("config", "web") for text, cause in [
        (lambda: "[" * 200_000, "nested more than 16"),
        (lambda: "- " * 100_000, "nested more than 16"),
        (lambda: "".join(f"k{i}:\n" for i in range(1025)), "1024 keys"),
        (lambda: "a: &a [b, b]\nc: [*a, *a]", "aliases")]],
    *[(kind, text, cause) for kind in ("catalog", "snapshot") for text, cause in [
        (lambda: "[" * (15 * MIB), "32 levels"),
        (lambda: '{"a": [' + "{}," * (5 * MIB) + "{}]}", "500000 values")]],
    ("config", lambda: json.dumps({"servers": [SERVER] * 65}), "64 servers"),
    ("config", lambda: tenants(201), "200 tenants"),
    ("web", lambda: "http_server_config: {headers: {X-XSS-Protection: %s}}" % ("a" * 2049), "2048 bytes"),
    ("snapshot", lambda: json.dumps({"version": 1, "devices": [{}] * 257}), "256 devices"),
    ("snapshot", lambda: json.dumps({"version": 1, "host": {}, "servers": [{"models": [{}] * 667}] * 3}),
     "2000 loaded models"),
    ("catalog", lambda: catalog(16 * KIB + 1), "16 KiB"),
])
def test_too_deep_or_too_many(refusal, machine, kind, text, cause):
    assert cause in refusal(kind, machine.write("input", text()))


@pytest.mark.parametrize("kind, text", [
    ("config", lambda: tenants(200).ljust(256 * KIB)),
    ("catalog", lambda: catalog(16 * KIB).ljust(16 * MIB)),
    ("snapshot", lambda: '{"version": 1, "host": {}, "a": [' + "{}," * 249_000 + "{}]}"),
])
def test_what_is_at_a_limit_is_read(machine, caps, kind, text):
    assert not run(*COMMANDS[kind](machine.write("input", text())), machine.flag, prefix=caps).stderr


@pytest.mark.parametrize("kind, key, limit", [
    ("config", "token_file", "8 KiB"), ("config", "ca_file", "1 MiB"), ("web", "cert_file", "1 MiB")])
def test_a_file_that_a_configuration_names(refusal, machine, tmp_path, kind, key, limit):
    os.mkfifo(tmp_path / "pipe")
    for path, cause in (sparse(tmp_path / "huge"), limit), (tmp_path / "pipe", "not a plain file"):
        entry = {key: str(path)}
        config = {"servers": [{**SERVER, **entry}]} if kind == "config" else {"tls_server_config": entry}
        assert cause in refusal(kind, machine.write("input", json.dumps(config)))


@pytest.mark.parametrize("name, make, cause", [
    ("MANIFEST", sparse, "16 MiB"), ("MANIFEST", os.mkfifo, "not a plain file"),
    ("MANIFEST", lambda path: path.write_text("capture 1\n" + "exists a ok\n" * 500_001), "500000 lines"),
    ("config.yaml", sparse, "256 KiB"), ("config.yaml", os.mkfifo, "not a plain file")])
def test_a_file_of_a_capture(tmp_path, caps, name, make, cause):
    make(tmp_path / name)
    assert cause in run("metrics", f"--replay={tmp_path}", prefix=caps, status=2).stderr
