"""Flags, the configuration file, and the `metrics` command."""
import json
import os

import pytest

from support import GIB, REPO
from support.exporter import metrics, run
from support.scrape import Scrape


def test_help_and_version(machine):
    text = run("--help").stdout
    for word in "serve", "metrics", "status", "127.0.0.1:10488", "--replay", "--config.file", "vulkaninfo":
        assert word in text
    assert "--json" in run("status", "--help").stdout
    version = metrics(machine.flag).labels("build_info")["version"]
    assert run("--version").stdout == f"gpumem_exporter {version}\n"


@pytest.mark.parametrize("arguments, cause", [
    ("stats", "unknown command 'stats'"), ("metrics --colour", "--colour"), ("metrics extra", "'extra'"),
    ("metrics --json", "'status'"), ("metrics --output", "needs a value"),
    ("metrics --scrape.timeout=soon", "'soon'"), ("metrics --scrape.timeout=0s", "'0s'"),
    ("metrics --log.level=loud", "'loud'"), ("metrics --no-collector.gpu", "unknown collector 'gpu'"),
    ("metrics --server=ollama", "KIND=URL"), ("metrics --server=llamas=http://127.0.0.1", "'llamas'"),
    ("metrics --server=ollama=file:///nothing", "only http"),
    ("metrics --path.sysfs=/no/such", "/no/such"), ("metrics --replay=/no/such", "/no/such"),
    ("metrics --config.file=/no/such", "/no/such: No such file"),
    ("serve --web.listen-address=127.0.0.1:99999", "99999"),
    ("serve --web.listen-address=127.0.0.1:web", "127.0.0.1:web"),
])
def test_a_wrong_call_exits_2_and_names_the_cause(arguments, cause):
    result = run(*arguments.split(), status=2, timeout=10)
    assert cause in result.stderr
    assert result.stdout == ""


SERVER = b"servers:\n- kind: ollama\n  url: http://127.0.0.1\n"


@pytest.mark.parametrize("text, line, cause", [
    (b"# comment\n\nsevers: []\n", 3, "unknown key 'severs'"),
    (SERVER + b"  ipgu: true\n", 4, "unknown key 'ipgu'"),
    ((SERVER + b"  ipgu: true\n").replace(b"\n", b"\r\n"), 4, "unknown key 'ipgu'"),
    (SERVER + b"  igpu: maybe\n", 4, "'maybe'"),
    (SERVER + b"  kind: ollama\n", 4, "duplicate key 'kind'"),
    (SERVER + b"  token_file: /no/such\n", 4, "/no/such"),
    (SERVER + b"  name: a\n- {name: a, kind: ollama, url: 127.0.0.1}\n", 5, "duplicate server name 'a'"),
    (SERVER + b"---\nservers: []\n", 5, "second document"),
    (SERVER + b"  name: caf\xe9\n", 4, "UTF-8"),
    (b"servers:\n- kind: ollama\n", 2, "'url' is missing"),
    (b"servers: ollama\n", 1, "expected a list"),
    (b"servers:\n\t- kind: ollama\n", 2, "tab"),
    (b"servers: &a [*a]\n", 1, "aliases"),
    pytest.param(b"servers: " + b"[" * 10000, 1, "nested", id="deep"),
])
def test_a_bad_configuration_names_its_line(machine, text, line, cause):
    path = machine.write("config.yaml", text)
    stderr = run("metrics", machine.flag, "--config.file", path, status=2).stderr
    assert f"{path}:{line}: " in stderr
    assert cause in stderr.partition(f"{path}:")[2]


@pytest.mark.parametrize("encoding, newline", [("utf-8", "\r\n"), ("utf-8-sig", "\n"), ("utf-16", "\r\n")])
def test_configuration_from_other_editors(machine, ollama, encoding, newline):
    lines = ["servers:", "  - name: café", "    kind: ollama", f"    url: {ollama.url}", ""]
    path = machine.write("config.yaml", newline.join(lines).encode(encoding))
    assert metrics(machine.flag, "--config.file", path).by("server", "server_up") == {"café": 1}


def test_an_empty_configuration_asks_no_server(machine):
    assert metrics(machine.flag, "--config.file", machine.write("config.yaml", "")).get("server_up") is None


def test_servers_from_the_file_and_flags_get_distinct_names(machine, ollama):
    path = machine.write("config.yaml", json.dumps({"servers": [{"kind": "ollama", "url": ollama.url}]}))
    scrape = metrics(machine.flag, "--config.file", path, "--server", f"ollama={ollama.url}")
    assert scrape.by("server", "server_up") == {"ollama": 1, "ollama-2": 1}


def test_output_replaces_the_file_whole(machine):
    machine.apu()
    path = machine.write("textfile/gpumem.prom", "old\n")
    with path.open() as reader:
        assert run("metrics", machine.flag, "--output", path).stdout == ""
        assert reader.read() == "old\n"
    assert Scrape(path.read_bytes()).get("device_used_bytes", region="gtt") == 8 * GIB
    assert os.listdir(path.parent) == [path.name]
    assert path.stat().st_mode & 0o044 == 0o044, "node_exporter runs as another user"


def test_output_that_cannot_be_written_fails(machine):
    result = run("metrics", machine.flag, "--output", machine.path / "missing/gpumem.prom", status=None)
    assert result.returncode in (1, 2) and "missing/gpumem.prom" in result.stderr
    with open("/dev/full", "w") as full:
        assert "cannot write" in run("metrics", machine.flag, stdout=full, status=1).stderr


def test_the_metric_reference_is_current():
    assert run("metrics", "--reference").stdout == (REPO / "docs/metrics.md").read_text(), "run `make docs`"
