"""Serving: formats, compression, connections, routes and the deadline."""
import concurrent.futures
import contextlib
import gzip
import http.client
import json
import re
import signal
import socket
import time
from pathlib import Path

import pytest

from support import GIB
from support.exporter import OPENMETRICS, run, serve, snapshot, wait_for
from support.mock_server import reply
from support.scrape import Scrape

MAX_CLIENTS = 256


@pytest.fixture
def server(machine):
    machine.apu()
    with serve(machine.flag, command=()) as server:
        yield server


def send(server, data):
    client = socket.create_connection(("127.0.0.1", server.port), timeout=20)
    client.sendall(data)
    return client


def receive(client):
    response = http.client.HTTPResponse(client)
    response.begin()
    response.body = response.read()
    return response


def get(path, *headers):
    return "\r\n".join([f"GET {path} HTTP/1.1", "Host: localhost", *headers, "", ""]).encode()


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


@pytest.mark.parametrize("request_bytes, status", [
    pytest.param(get("http://localhost/metrics"), 200, id="whole URL"),
    pytest.param(b"GET /metrics HTTP/1.0\r\n\r\n", 200, id="HTTP 1.0"),
    pytest.param(get("/metrics", "Content-Length: 0"), 200, id="empty body"),
    pytest.param(get("/metrics", "Content-Length: 1000000000"), 400, id="body"),
    pytest.param(get("/metrics", "Transfer-Encoding: chunked"), 400, id="chunked body"),
    pytest.param(get("/metrics", "Cookie: " + "x" * 40000), 431, id="long header"),
])
def test_unusual_requests(server, request_bytes, status):
    with send(server, request_bytes) as client:
        assert receive(client).status == status


def test_repeated_headers_all_count(server):
    with send(server, get("/metrics", "Accept: text/plain;q=0.1", f"Accept: {OPENMETRICS}")) as client:
        assert receive(client).body.endswith(b"# EOF\n")


def test_a_browser_is_told_to_run_and_guess_nothing(server):
    policy = server.request("/").headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy and "script-src" not in policy
    for path in "/", "/metrics", "/api/v1/snapshot", "/-/healthy", "/nothing":
        assert server.request(path).headers["X-Content-Type-Options"] == "nosniff", path


@pytest.mark.parametrize("count", [200, 600])
def test_trickling_clients_lock_no_scraper_out(server, count):
    def scrape_thrice(_):
        with server.connect() as connection:
            for _ in range(3):
                connection.request("GET", "/metrics")
                response = connection.getresponse()
                assert response.status == 200 and b"gpumem_device_used_bytes{" in response.read()

    server.scrape()
    before = server.count("fd")
    with contextlib.ExitStack() as stack, concurrent.futures.ThreadPoolExecutor(50) as pool:
        slow = [stack.enter_context(send(server, b"GET /metrics HTTP/1.1\r\nX-Slow: ")) for _ in range(count)]
        scrapes = pool.map(scrape_thrice, range(50))
        for client in slow * 3:
            with contextlib.suppress(ConnectionError):
                client.send(b"x")
        list(scrapes)
        wait_for(lambda: server.count("fd") <= before + MAX_CLIENTS)
        slow[-1].sendall(b"\r\nHost: localhost\r\n\r\n")
        assert receive(slow[-1]).status == 200, "the oldest make room, not the newest"


@pytest.mark.threads
def test_a_waiting_scrape_is_never_evicted(machine):
    with contextlib.ExitStack() as stack:
        stack.enter_context(machine.hanging("proc/vmstat"))
        server = stack.enter_context(serve(machine.flag, "--scrape.timeout=60s"))
        waiting = stack.enter_context(send(server, get("/metrics")))
        assert server.request("/-/healthy").status == 200
        idle = [stack.enter_context(send(server, b"")) for _ in range(MAX_CLIENTS + 1)]
        assert idle[0].recv(1) == b""
        # This one ends the round that the first is waiting for, and wants another body from it.
        hurried = server.request("/metrics", {"X-Prometheus-Scrape-Timeout-Seconds": "0.1",
                                              "Accept": OPENMETRICS, "Accept-Encoding": "gzip"})
        assert Scrape(gzip.decompress(hurried.body), True).get("host_oom_kills_total") == "timeout"
        assert Scrape(receive(waiting).body).get("host_oom_kills_total") == "timeout"


def test_a_connection_that_asks_goes_to_the_back_of_those_to_evict(server):
    with contextlib.ExitStack() as stack:
        first, *idle = (stack.enter_context(send(server, b"")) for _ in range(MAX_CLIENTS))
        for client in idle[-1], first:
            client.sendall(get("/-/healthy"))
            assert receive(client).status == 200
        stack.enter_context(send(server, b""))
        assert idle[0].recv(1) == b""
        first.sendall(get("/-/healthy"))
        assert receive(first).status == 200


def test_more_scrapes_than_slots_take_turns(machine):
    with contextlib.ExitStack() as stack:
        stack.enter_context(machine.hanging("proc/vmstat"))
        server = stack.enter_context(serve(machine.flag))
        clients = [stack.enter_context(send(server, get("/metrics"))) for _ in range(2 * MAX_CLIENTS + 50)]
        assert {receive(client).status for client in clients} == {200}


def test_an_idle_exporter_sleeps(server):
    def switches():
        tasks = Path(f"/proc/{server.process.pid}/task").glob("*/status")
        return [re.findall(r"ctxt_switches:\s*(\d+)", task.read_text()) for task in tasks]

    def sleeps_through_a_second():
        before = switches()
        time.sleep(1.1)
        return switches() == before

    server.scrape()
    wait_for(sleeps_through_a_second)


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


@pytest.mark.threads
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


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT])
@pytest.mark.threads
def test_a_signal_while_a_scrape_waits(machine, stop):
    with machine.hanging("proc/vmstat"), serve(machine.flag, "--scrape.timeout=60s") as server, \
            send(server, get("/metrics")) as client:
        assert server.request("/-/healthy").status == 200
        server.process.send_signal(stop)
        assert receive(client).status == 503
        assert server.process.wait(timeout=15) == 0


@pytest.mark.parametrize("address, cause", [
    ("10488", "port is missing"), ("[::1]", "port is missing"), ("::1:80", "brackets"), ("[]:80", "brackets"),
    ("127.0.0.1:", "0 to 65535"), ("127.0.0.1:-1", "0 to 65535"), ("[::1]:65536", "0 to 65535"),
    pytest.param("x" * 256 + ":80", "255 bytes", id="long"),
])
def test_a_bad_address_is_explained(machine, address, cause):
    stderr = run(machine.flag, f"--web.listen-address={address}", status=2).stderr
    assert f"'{address}'" in stderr and cause in stderr


def test_a_taken_port_is_named(server, machine):
    address = f"127.0.0.1:{server.port}"
    assert address in run(machine.flag, f"--web.listen-address={address}", status=1).stderr
