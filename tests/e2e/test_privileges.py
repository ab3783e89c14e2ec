"""Who holds which privileges while serving, and what happens when the privileged side fails."""
import json
import os
import signal
import socket
from pathlib import Path

import pytest

from support import GIB
from support.exporter import AS_NOBODY, metrics, run, serve, wait_for

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="there are no privileges to give up")
READING = 1 << 19 | 1 << 2  # CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH
CAPS = "+sys_ptrace,+dac_read_search"
AMBIENT = ("setpriv", "--reuid=900", "--regid=900", "--clear-groups", f"--inh-caps={CAPS}", f"--ambient-caps={CAPS}")


def status(pid):
    return dict(line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines())


def children(pid):
    found = []
    for stat in Path("/proc").glob("[0-9]*/stat"):
        try:
            state, parent = stat.read_text().rpartition(")")[2].split()[:2]
        except OSError:
            continue
        found += [int(stat.parent.name)] * (int(parent) == pid and state != "Z")
    return found


def family(server):
    [keeper] = children(server.process.pid)
    [reader] = children(keeper)
    return keeper, reader


def sockets(pid):
    targets = (os.path.basename(os.path.realpath(fd)) for fd in Path(f"/proc/{pid}/fd").iterdir())
    return {target for target in targets if target.startswith("socket:")}


@pytest.fixture
def closed(machine):
    """A machine whose holder and TTM pool only a privileged reader can see."""
    process = machine.process(100, "model")
    process.client(machine.apu(), GIB)
    machine.ttm_pool(2 * GIB)
    for folder in process.path / "fd", machine.path / "sys/kernel/debug":
        folder.chmod(0o700)
    return machine


def seen(server):
    scrape = server.scrape()
    assert scrape.get("device_used_bytes", region="gtt") == 8 * GIB
    return scrape.get("device_attributed_bytes", region="gtt"), scrape.get("ttm_pool_bytes")


@pytest.mark.parametrize("prefix, flags, uid", [((), (), 65534), ((), ("--user=900",), 900), (AMBIENT, (), 900)])
def test_the_listener_has_nothing_and_the_reader_two_capabilities(closed, prefix, flags, uid):
    with serve(closed.flag, *flags, prefix=prefix) as server:
        assert seen(server) == (GIB, 2 * GIB)
        listener, (keeper, reader) = server.process.pid, family(server)
        for pid, held in *((task, 0) for task in os.listdir(f"/proc/{listener}/task")), (keeper, READING), (
                reader, READING):
            lines = status(pid)
            assert [int(lines[f"Cap{name}"], 16) for name in ("Eff", "Prm", "Inh", "Amb")] == [held, held, 0, 0]
            assert lines["Uid"].split() == lines["Gid"].split() == [str(uid)] * 4
            assert (lines["Groups"].split(), int(lines["NoNewPrivs"])) == ([], 1)
        assert int(status(reader)["Seccomp_filters"]) == int(status(listener)["Seccomp_filters"]) + 1
        assert sockets(listener) and not sockets(reader)
    assert not any(os.path.exists(f"/proc/{pid}") for pid in (keeper, reader))


def test_the_pool_of_the_dkms_driver_comes_before_the_kernels(closed):
    closed.ttm_pool(5 * GIB, "amdttm")
    assert metrics(closed.flag).get("ttm_pool_bytes") == 5 * GIB
    with serve(closed.flag) as server:
        assert seen(server) == (GIB, 5 * GIB)


def test_unprivileged_it_has_no_child_and_says_what_it_cannot_see(closed):
    with serve(closed.flag, prefix=AS_NOBODY) as server:
        assert seen(server) == ("incomplete", "denied")
        assert not children(server.process.pid)


def test_one_shot_commands_keep_the_callers_identity(closed, tmp_path):
    run("metrics", closed.flag, "--output", tmp_path / "out.prom")
    assert (tmp_path / "out.prom").stat().st_uid == 0
    assert metrics(closed.flag).get("ttm_pool_bytes") == 2 * GIB


@pytest.mark.parametrize("blow, reason", [(signal.SIGKILL, "unreachable"), (signal.SIGSTOP, "timeout")])
def test_a_reader_that_dies_or_hangs_is_replaced(closed, blow, reason):
    with serve(closed.flag, "--scrape.timeout=700ms") as server:
        wait_for(lambda: seen(server) == (GIB, 2 * GIB))
        keeper, reader = family(server)
        os.kill(reader, blow)
        wait_for(lambda: status(reader)["State"].split()[0] in "ZT")
        assert seen(server) == (reason, 2 * GIB)
        wait_for(lambda: seen(server) == (GIB, 2 * GIB), 30)
        assert family(server)[1] != reader


def test_the_reader_outlives_its_supervisor_and_the_listener_both(closed):
    with serve(closed.flag) as server:
        seen(server)
        keeper, reader = family(server)
        os.kill(keeper, signal.SIGKILL)
        assert seen(server)[0] == GIB
        os.kill(reader, signal.SIGKILL)
        wait_for(lambda: seen(server)[0] == "unreachable")


def test_the_children_end_when_the_listener_is_killed(closed):
    with pytest.raises(AssertionError), serve(closed.flag) as server:
        seen(server)
        pids = family(server)
        server.process.kill()
    for pid in pids:
        wait_for(lambda: not os.path.exists(f"/proc/{pid}/fd/2"))


def test_a_token_that_the_serving_user_cannot_read_stops_the_start(machine, ollama):
    token = machine.write("token", "secret\n", 0o600)
    config = machine.write("config.yml", json.dumps(
        {"servers": [{"kind": "ollama", "url": ollama.url, "token_file": str(token)}]}), 0o600)
    flags = machine.flag, f"--config.file={config}"
    stderr = run("serve", "--web.listen-address=127.0.0.1:0", *flags, status=2).stderr
    assert f"{token} cannot be read by user 65534" in stderr
    os.chown(token, 900, 900)
    with serve(*flags, "--user=900") as server:
        assert server.scrape().get("server_up") == 1
    assert ollama.requests[0].headers["Authorization"] == "Bearer secret"


@pytest.mark.parametrize("prefix, flags, words", [
    ((), ["--user=root"], "does not run as root"), ((), ["--user=no-such-user"], "no user 'no-such-user'"),
    (("setpriv", f"--bounding-set=-all,{CAPS}"), [], "CAP_SETUID"), (AS_NOBODY, ["--user=900"], "CAP_SETUID")])
def test_it_refuses_to_serve_as_the_wrong_user(machine, prefix, flags, words):
    assert words in run("serve", "--web.listen-address=127.0.0.1:0", machine.flag, *flags, prefix=prefix,
                        status=2).stderr


def test_systemd_hears_that_it_is_ready(machine, tmp_path):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(f"\0{tmp_path}"[:100])
        manager.settimeout(10)
        with serve(machine.flag, env={"NOTIFY_SOCKET": f"@{tmp_path}"[:100]}):
            assert manager.recv(100) == b"READY=1"
