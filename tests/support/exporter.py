"""Runs the program under test: $GPUMEM_EXPORTER, or the one that `make` builds."""
import contextlib
import http.client
import json
import os
import re
import subprocess
import tempfile
import time
from pathlib import Path

from support import REPO
from support.scrape import Scrape

BINARY = str(Path(os.environ.get("GPUMEM_EXPORTER", REPO / "gpumem_exporter")).resolve())
OPENMETRICS = "application/openmetrics-text;version=1.0.0"
SANITIZER_REPORT = re.compile(r"\w+Sanitizer|runtime error:")
# Root reads a file whatever its mode. With no capabilities it obeys the owner's bits like anyone else.
UNPRIVILEGED = ("setpriv", "--bounding-set=-all", "--inh-caps=-all") if os.geteuid() == 0 else ()
# Through a descriptor, since the other user may not be able to enter the checkout. Needs root.
AS_NOBODY = ("sh", "-c", 'exec setpriv --reuid=65534 --regid=65534 --clear-groups /proc/self/fd/3 "$@" 3<"$0"')


def wait_for(probe, seconds=10):
    """Calls `probe` until it returns something true, and returns that."""
    deadline = time.monotonic() + seconds
    while not (result := probe()):
        assert time.monotonic() < deadline, f"still waiting after {seconds} s"
        time.sleep(0.02)
    return result


def _launch(arguments, env, prefix):
    # On the live /proc it would ask this machine's own servers. A test of discovery names the collector.
    if arguments and not re.search(r"--(path\.(root|proc)fs|replay|(no-)?collector\.discovery)", str(arguments)):
        arguments = [*arguments, "--no-collector.discovery"]
    inherited = {name: value for name, value in os.environ.items() if name != "NO_COLOR"}
    return {"args": [*prefix, BINARY, *map(os.fspath, arguments)], "stdin": subprocess.DEVNULL,
            "env": {**inherited, "LC_ALL": "C.UTF-8", "TERM": "xterm", **(env or {})}}


def run(*arguments, status=0, env=None, prefix=(), stdout=subprocess.PIPE, timeout=30):
    """Runs a command and checks its exit status, unless that is None. Output must be UTF-8."""
    result = subprocess.run(**_launch(arguments, env, prefix), stdout=stdout, stderr=subprocess.PIPE,
                            timeout=timeout)
    result.stdout, result.stderr = (result.stdout or b"").decode(), result.stderr.decode(errors="replace")
    assert not SANITIZER_REPORT.search(result.stderr), result.stderr
    assert status in (None, result.returncode), f"exit status {result.returncode}: {result.stderr}"
    return result


def metrics(*flags, **options):
    return Scrape(run("metrics", *flags, **options).stdout.encode())


def snapshot(*flags, **options):
    return json.loads(run("status", "--json", *flags, **options).stdout)


class Server:
    def __init__(self, process, log):
        self.process, self._log = process, log
        found = wait_for(lambda: re.search(r"listening on (\w+://127\.0\.0\.1:(\d+))\D", self.log())
                         or process.poll() is not None)
        assert found is not True, f"exit status {process.returncode}: {self.log()}"
        self.url, self.port = found[1], int(found[2])

    def log(self):
        return os.pread(self._log.fileno(), 1 << 24, 0).decode(errors="replace")

    def connect(self):
        return contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=20))

    def request(self, path, headers=None, method="GET"):
        """The response, with its bytes in `body`."""
        with self.connect() as connection:
            connection.request(method, path, headers=headers or {})
            response = connection.getresponse()
            response.body = response.read()
        return response

    def scrape(self, openmetrics=True, headers=None):
        accept = {"Accept": OPENMETRICS} if openmetrics else {}
        response = self.request("/metrics", {**accept, **(headers or {})})
        assert response.status == 200
        return Scrape(response.body, openmetrics)

    def count(self, folder):
        """How many threads ("task") or descriptors ("fd") it has."""
        return len(os.listdir(f"/proc/{self.process.pid}/{folder}"))


@contextlib.contextmanager
def serve(*flags, env=None, prefix=(), command=("serve",)):
    """Serves on a free loopback port. At the end it must exit cleanly on SIGTERM."""
    arguments = [*command, "--web.listen-address=127.0.0.1:0", *flags]
    with tempfile.TemporaryFile() as log:
        process = subprocess.Popen(**_launch(arguments, env, prefix), stderr=log)
        try:
            server = Server(process, log)
            yield server
            process.terminate()
            assert process.wait(timeout=15) == 0, server.log()
        finally:
            process.kill()
            process.wait()
            log.seek(0)
            stderr = log.read().decode(errors="replace")
            assert not SANITIZER_REPORT.search(stderr), stderr
