"""Runs somebody else's server on loopback for the length of a `with` block."""
import contextlib
import json
import os
import signal
import socket
import subprocess
import urllib.request

from support.exporter import wait_for

DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def free_address():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return "%s:%d" % probe.getsockname()


def fetch(url, body=None, timeout=60):
    """GETs the URL, or POSTs `body` to it as JSON."""
    data = None if body is None else json.dumps(body).encode()
    request = urllib.request.Request(url, data, {"Content-Type": "application/json"})
    with DIRECT.open(request, timeout=timeout) as reply:
        return reply.read()


@contextlib.contextmanager
def daemon(command, ready_url, log, env=None):
    """Yields the process once `ready_url` answers, and ends it with its children."""
    with open(log, "wb") as output:
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, env=env,
                                   start_new_session=True)

    def ready():
        assert process.poll() is None, f"{command[0]} exited:\n{log.read_text(errors='replace')}"
        with contextlib.suppress(OSError):
            fetch(ready_url, timeout=5)
            return True

    try:
        wait_for(ready, 60)
        yield process
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
