"""Many scrapers and slow connections at once, with every value checked."""
import concurrent.futures
import contextlib
import socket

import pytest

from support.exporter import OPENMETRICS, serve
from support.rich import figures, figures_of

pytestmark = pytest.mark.threads
PATIENT = "--scrape.timeout=15s"


def test_fifty_scrapers_get_the_same_figures(rich):
    with serve(*rich.flags, PATIENT) as server, concurrent.futures.ThreadPoolExecutor(50) as pool:
        healthy = figures(server)
        assert all(pool.map(lambda _: figures(server) == healthy, range(500)))


def test_a_scraper_keeps_its_connection_beside_200_that_trickle(rich):
    with serve(*rich.flags, PATIENT) as server, server.connect() as scraper, contextlib.ExitStack() as stack:
        healthy = figures(server)
        slow = [stack.enter_context(socket.create_connection(("127.0.0.1", server.port))) for _ in range(200)]
        for byte in b"GET /metrics HTTP/1.1\r\nHost: localhost":
            for client in slow:
                client.sendall(bytes([byte]))
            scraper.request("GET", "/metrics", headers={"Accept": OPENMETRICS})
            assert figures_of(scraper.getresponse().read()) == healthy
