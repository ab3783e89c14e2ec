"""Which servers are found, on trees. Only a replay of a tree discovers, and it asks files."""
import ipaddress
import json
import struct

import pytest

from support import GIB
from support.exporter import UNPRIVILEGED, metrics, run, serve, snapshot, wait_for
from support.mock_server import ollama_model


class Network:
    """Writes /proc/PID/net/tcp and tcp6. `own` is the exporter's namespace."""

    def __init__(self, machine):
        self.machine, self.lines, self.inodes = machine, {}, 5000

    def listen(self, process, port, host="127.0.0.1", uid=1000, own=True, state="0A"):
        self.inodes += 1
        address = ipaddress.ip_address(host)
        words = "".join(f"{word:08X}" for word, in struct.iter_unpack("=I", address.packed))
        line = (f"   0: {words}:{port:04X} {'0' * len(words)}:0000 {state} 00000000:00000000 00:00000000 00000000 "
                f"{uid:5}        0 {self.inodes} 1 0000000000000000 100 0 0 10 0\n")
        process.open(f"socket:[{self.inodes}]", "pos:\t0\n")
        for owner in (process.pid, "self") if own else (process.pid,):
            for name in f"proc/{owner}/net/tcp", f"proc/{owner}/net/tcp6":
                lines = self.lines.setdefault(name, ["  sl  local_address rem_address   st tx_queue\n"])
                lines += [line] * (name.endswith("6") == (address.version == 6))
                self.machine.write(name, "".join(lines))


@pytest.fixture
def network(machine):
    machine.replay = f"--replay={machine.path}"
    return Network(machine)


def ollama_at(machine, network, pid, port, name="ollama", models=(), **process):
    server = machine.process(pid, "ollama", arguments=["serve"], **process)
    network.listen(server, port)
    machine.write(f"servers/{name}/api_ps.json", json.dumps({"models": list(map(ollama_model, models))}))
    return server


def remedies(*flags, **options):
    return [server["remedy"] for server in snapshot(*flags, **options)["servers_not_asked"]]


def test_servers_appear_with_their_workloads_and_runners_are_their_models(machine, network):
    ollama_at(machine, network, 100, 11434, models=["a"], cgroup=machine.service("ollama.service"))
    runner = machine.process(101, "llama-server", machine.service("ollama.service"), ["--port", "40001"], parent=100)
    network.listen(runner, 40001)
    runner.client(machine.apu(), GIB)
    ollama_at(machine, network, 200, 11500, "ollama-11500")
    scrape = metrics(machine.replay)
    assert {info["server"]: (info["workload"], info["origin"]) for info, _ in scrape.find("server_info")} == {
        "ollama": ("ollama.service", "service"), "ollama-11500": ("ollama", "shell")}
    assert scrape.get("model_used_bytes", server="ollama", model="a", region="gtt") == GIB
    assert remedies(machine.replay) == []
    assert not metrics(machine.replay, "--no-collector.discovery").find("server_up")
    assert not metrics(machine.replay, "--no-collector.ollama").find("server_up")

    configured = metrics(machine.replay, "--server=ollama=localhost:11434")
    assert configured.by("server", "server_models") == {"ollama": 1, "ollama-11500": 0}
    assert configured.labels("server_info", server="ollama")["origin"] == "configured"


def test_nothing_is_contacted_when_the_procfs_is_not_the_live_one(machine, network, ollama):
    ollama_at(machine, network, 100, ollama.server_port)
    assert not metrics(machine.flag).find("server_up")
    assert f"Add --server ollama={ollama.url}\n" in run("status", machine.flag).stdout
    assert not ollama.requests


@pytest.mark.parametrize("name, arguments, listeners, remedy", [
    ("ollama", ["serve"], [(7000, "0.0.0.0")], "ollama=http://127.0.0.1:7000"),
    ("ollama", ["serve"], [(7000, "::")], "ollama=http://[::1]:7000"),
    ("ollama", ["serve"], [(7000, "::ffff:127.0.0.2")], "ollama=http://127.0.0.2:7000"),
    ("ollama", ["serve"], [(7000, "192.0.2.1")], 'url: "http://192.0.2.1:7000", workload: "ollama"'),
    ("ollama", ["serve"], [(7000, "::1"), (7001, "::1")], "ollama=http://127.0.0.1:PORT"),
    ("ollama", ["run", "serve"], [(7000, "::1")], None),
    ("llama-server", ["--port", "7001"], [(7000, "::1")], "llama-server=http://127.0.0.1:7001"),
    ("llama-swap", ["-listen", ":7001"], [(7000, "::1"), (7001, "::1")], "llama-swap=http://[::1]:7001"),
    ("lemond", [], [(9000, "::1"), (13305, "::1")], "lemonade=http://[::1]:13305"),
    ("lm-studio", [], [(41343, "::1")], "lmstudio=http://127.0.0.1:PORT"),
    ("vllm", ["/usr/bin/vllm", "serve", "m"], [(5, "::"), (8000, "0.0.0.0")], "vllm=http://127.0.0.1:8000"),
    ("python3", ["-m", "vllm.entrypoints.openai.api_server", "--port=7000"], [(7000, "::1")], "vllm=http://[::1]:7000"),
    ("python3", ["-m", "http.server"], [(8000, "::1")], None)])
def test_which_listener_is_the_servers(machine, network, name, arguments, listeners, remedy):
    process = machine.process(100, name, arguments=arguments)
    network.listen(process, 6999, state="01")
    for port, host in listeners:
        network.listen(process, port, host)
    assert [remedy in line for line in remedies(machine.flag)] == [True] * bool(remedy)


@pytest.mark.parametrize("port, uid, found", [(11434, 1000, True), (11434, 0, False), (11435, 1000, False)])
def test_with_closed_descriptors_its_user_and_port_must_match(machine, network, port, uid, found):
    server = machine.process(100, "ollama", arguments=["serve"], uid=1000)
    network.listen(server, port, uid=uid)
    (server.path / "fd").chmod(0)
    assert bool(metrics(machine.replay, prefix=UNPRIVILEGED).find("server_up")) == found
    assert remedies(machine.replay, prefix=UNPRIVILEGED) == ["Add --server ollama=http://127.0.0.1:PORT"] * (not found)


def test_one_in_another_namespace_is_a_holder_and_doctor_gives_the_line(machine, network):
    server = machine.process(100, "ollama", machine.docker('my"llm'), ["serve"])
    network.listen(server, 11434, "::", own=False)
    server.client(machine.apu(), GIB)
    machine.write("servers/ollama/api_ps.json", '{"models": []}')
    scrape = metrics(machine.replay)
    assert not scrape.find("server_up") and scrape.get("workload_used_bytes", workload='my"llm', region="gtt") == GIB
    findings = json.loads(run("doctor", "--json", machine.replay, status=None).stdout)["findings"]
    [remedy] = [finding["remedy"] for finding in findings if finding["check"] == "server_not_asked"]
    machine.write("config.yaml", f"servers:\n{remedy[remedy.index('- {'):]}\n")
    assert metrics(machine.replay).labels("server_info")["workload"] == 'my"llm'
    assert remedies(machine.replay) == []


def test_one_that_dies_is_down_and_keeps_its_name_when_it_returns(machine, network):
    ollama_at(machine, network, 100, 11434, models=["a"])
    with serve(machine.replay) as exporter:
        assert exporter.scrape().by("server", "server_up") == {"ollama": 1}
        with machine.hanging("proc/100/status"):
            assert exporter.scrape().by("server", "server_up") == {"ollama": "incomplete"}
        machine.remove("proc/100")
        wait_for(lambda: exporter.scrape().by("server", "server_up") == {"ollama": 0})
        assert exporter.scrape().get("server_models") == "unreachable"
        ollama_at(machine, network, 200, 11500, models=["a", "b"])
        assert exporter.scrape().by("server", "server_models") == {"ollama": 2}


def test_a_capture_discovers_the_same_and_keeps_no_other_socket(machine, network, tmp_path):
    server = ollama_at(machine, network, 100, 11434, models=["a"])
    network.listen(server, 0xBEEF, "192.0.2.1", state="01")
    run("capture", tmp_path / "saved", machine.replay)
    assert metrics("--replay", tmp_path / "saved").figures() == metrics(machine.replay).figures()
    assert metrics("--replay", tmp_path / "saved").get("server_models") == 1
    assert not any(b"BEEF" in path.read_bytes() for path in (tmp_path / "saved").rglob("*") if path.is_file())
