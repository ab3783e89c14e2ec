"""Serving: formats, compression, connections, routes and the deadline."""
import concurrent.futures
import gzip
import json
import socket
import time

import pytest

from support import GIB
from support.exporter import OPENMETRICS, run, serve, snapshot
from support.mock_server import reply
from support.scrape import Scrape


@pytest.fixture
def server(machine):
    machine.apu()
    with serve(machine.flag, command=()) as server:
        yield server


def test_the_format_follows_accept(server):
    expected = server.scrape().figures()
    for accept, openmetrics in [
        (None, False), ("*/*", False), ("text/html", False), (";;,q=,", False),
        ("application/openmetrics-text", True), (f"{OPENMETRICS};q=0", False),
        (f"{OPENMETRICS};q=0.2, text/plain;q=0.9", False),
        ("application/openmetrics-text;version=2.0.0", False),
        (f"{OPENMETRICS},application/openmetrics-text;version=0.0.1;q=0.75,text/plain;version=0.0.4;q=0.5",
         True),
        (f"application/vnd.google.protobuf;q=0.7,{OPENMETRICS};escaping=allow-utf-8;q=0.6,*/*;q=0.2", True),
    ]:
        response = server.request("/metrics", {"Accept": accept} if accept else {})
        kind = "application/openmetrics-text; version=1.0.0" if openmetrics else "text/plain; version=0.0.4"
        assert response.headers["Content-Type"].startswith(f"{kind}; charset=utf-8"), accept
        assert Scrape(response.body, openmetrics).figures() == expected


def test_gzip_only_when_accepted(server):
    for accept, zipped in [("gzip", True), ("br, GZIP;q=0.5", True), ("gzip;q=0", False), ("br", False)]:
        response = server.request("/metrics", {"Accept": OPENMETRICS, "Accept-Encoding": accept})
        assert response.headers["Content-Encoding"] == ("gzip" if zipped else None), accept
        body = gzip.decompress(response.body) if zipped else response.body
        assert Scrape(body, True).get("device_used_bytes", region="gtt") == 8 * GIB


def test_one_connection_serves_every_route(server):
    with server.connect() as connection:
        connection.connect()
        first = connection.sock
        for method, path, status in [("GET", "/metrics", 200), ("HEAD", "/metrics", 200), ("GET", "/", 200),
                                     ("GET", "/-/healthy", 200), ("GET", "/nothing", 404),
                                     ("GET", "/metrics?x=1", 200), ("GET", "/api/v1/snapshot", 200)]:
            connection.request(method, path)
            response = connection.getresponse()
            assert (response.status, bool(response.read())) == (status, method == "GET"), path
            assert connection.sock is first


def test_other_methods_are_refused(server):
    for method in "POST", "PUT", "DELETE", "FOO":
        response = server.request("/metrics", method=method)
        assert (response.status, response.headers["Allow"]) == (405, "GET, HEAD")


def test_a_client_that_talks_nonsense_or_stalls_stops_nobody(server):
    with socket.create_connection(("127.0.0.1", server.port)) as nonsense, \
            socket.create_connection(("127.0.0.1", server.port)) as stalled:
        nonsense.sendall(b"\x16\x03\x01 hello\r\n\r\n")
        stalled.sendall(b"GET /metr")
        assert server.scrape().get("host_memory_size_bytes") == 64 * GIB


def test_scrapes_leak_no_descriptors(server):
    server.scrape()
    before = server.count("fd")
    for _ in range(50):
        server.request("/metrics")
    assert server.count("fd") <= before + 2


def test_the_snapshot_is_what_status_prints(server, machine):
    response = server.request("/api/v1/snapshot")
    served = json.loads(response.body)
    assert response.headers["Content-Type"].startswith("application/json")
    assert served["version"] == 1
    assert served["devices"] == snapshot(machine.flag)["devices"]


def test_the_timeout_header_shortens_the_deadline(machine):
    with machine.hanging("proc/vmstat"), serve(machine.flag, "--scrape.timeout=15s") as server:
        start = time.monotonic()
        scrape = server.scrape(headers={"X-Prometheus-Scrape-Timeout-Seconds": "0.8"})
        assert time.monotonic() - start < 5
        assert scrape.get("host_oom_kills_total") == "timeout"


@pytest.mark.parametrize("header", ["600", "0", "-1", "nan", "soon"])
def test_any_other_timeout_header_is_ignored(machine, header):
    with machine.hanging("proc/vmstat"), serve(machine.flag, "--scrape.timeout=500ms") as server:
        start = time.monotonic()
        scrape = server.scrape(headers={"X-Prometheus-Scrape-Timeout-Seconds": header})
        assert 0.4 < time.monotonic() - start < 5
        assert scrape.get("host_memory_size_bytes") == 64 * GIB


def test_overlapping_scrapes_share_one_collection(machine, ollama):
    def slowly(handler):
        assert server.request("/-/healthy").status == 200
        time.sleep(1)
        reply({"models": []})(handler)

    ollama.routes["/api/ps"] = slowly
    with serve(machine.flag, ollama.flag, "--scrape.timeout=10s") as server, \
            concurrent.futures.ThreadPoolExecutor(10) as pool:
        assert list(pool.map(lambda _: server.scrape().get("server_models"), range(10))) == [0] * 10
    assert ollama.count("/api/ps") == 1


def test_sigterm_while_a_scrape_waits(machine):
    with machine.hanging("proc/vmstat"), socket.socket() as client:
        with serve(machine.flag, "--scrape.timeout=60s") as server:
            client.connect(("127.0.0.1", server.port))
            client.sendall(b"GET /metrics HTTP/1.1\r\nHost: localhost\r\n\r\n")
            assert server.request("/-/healthy").status == 200
        assert server.process.returncode == 0


def test_a_taken_port_is_named(server, machine):
    address = f"127.0.0.1:{server.port}"
    assert address in run(machine.flag, f"--web.listen-address={address}", status=1).stderr
