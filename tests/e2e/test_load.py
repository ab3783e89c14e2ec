"""Many scrapers and slow connections at once, with every value checked."""
import concurrent.futures
import contextlib
import socket

import pytest

from support.certificates import Identities, basic, bcrypt, connect, web_flag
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


def test_many_logins_over_tls(rich, tmp_path):
    pki, users = Identities(tmp_path), [f"user{number}" for number in range(10)]
    flag = web_flag(tmp_path, tls_server_config=pki.server.files,
                    basic_auth_users=dict.fromkeys(users, bcrypt("right")))

    def log_in(login):
        with connect(server.port, pki.context()) as connection:
            connection.request("GET", "/metrics", headers=basic(login))
            return connection.getresponse().status

    with serve(*rich.flags, PATIENT, flag) as server, concurrent.futures.ThreadPoolExecutor(20) as pool:
        logins = [f"{user}:{password}" for user in users for password in ("right", "wrong")]
        assert list(pool.map(log_in, logins * 2)) == [200, 401] * len(logins)
