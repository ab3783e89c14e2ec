"""--web.config.file: TLS, client certificates, passwords and their renewal."""
import contextlib
import re
import select
import socket
import ssl
import time
from pathlib import Path

import pytest

from support.certificates import DATA_ROUTES, Identities, Identity, ask, basic, bcrypt, connect, status, web_flag
from support.exporter import UNPRIVILEGED, run, serve, wait_for
from support.mock_server import MockServer

TLS12, TLS13 = ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3


@pytest.fixture
def pki(tmp_path):
    return Identities(tmp_path)


@pytest.fixture
def start(machine, tmp_path):
    machine.apu()
    return lambda **config: serve(machine.flag, web_flag(tmp_path, **config))


def login_status(server, login):
    return server.request("/metrics", basic(login)).status


@pytest.mark.parametrize("version", [TLS12, TLS13])
@pytest.mark.parametrize("kind, admitted", [
    ("NoClientCert", "none good foreign expired server"), ("RequestClientCert", "none good foreign expired server"),
    ("RequireAnyClientCert", "good foreign expired server"), ("VerifyClientCertIfGiven", "none good"),
    ("RequireAndVerifyClientCert", "good"),
])
def test_client_auth_types(start, pki, kind, admitted, version):
    tls = {**(pki.verifying if "Verify" in kind else pki.server.files), "client_auth_type": kind}
    clients = {"none": None, "good": pki.client, "foreign": pki.foreign, "expired": pki.expired, "server": pki.server}
    with start(tls_server_config=tls) as server:
        assert server.url.startswith("https://")
        for name, client in clients.items():
            assert status(server.port, pki.context(client, version)) == (200 if name in admitted else None), name


def test_allowed_sans(start, pki, tmp_path):
    with start(tls_server_config=pki.verifying) as server:
        for san, expected in [("prometheus", 200), ("prom", None), ("::1", 200), ("client", None),
                              ("spiffe://a/b", 200), ("127.0.0.1", None), ("a@b", 200)]:
            web_flag(tmp_path, tls_server_config={**pki.verifying, "client_allowed_sans": ["other", san]})
            assert status(server.port, pki.context(pki.client)) == expected, san


@pytest.mark.parametrize("key, allowed, refused", [("min_version", TLS13, TLS12), ("max_version", TLS12, TLS13)])
def test_versions(start, pki, key, allowed, refused):
    with start(tls_server_config={**pki.server.files, key: "TLS13" if allowed == TLS13 else "TLS12"}) as server:
        assert [status(server.port, pki.context(version=version)) for version in (allowed, refused)] == [200, None]


def test_suites_and_curves(start, pki, tmp_path):
    rsa = Identity(tmp_path, "rsa", pki.ca, "serverAuth", kind=["rsa:2048"])
    suites = ["TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384", "TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256"]
    with start(tls_server_config={**rsa.files, "cipher_suites": suites, "curve_preferences": ["CurveP384"]}) as server:
        for cipher, expected in ("ECDHE-RSA-AES256-GCM-SHA384", 200), ("ECDHE-RSA-AES128-GCM-SHA256", None):
            assert status(server.port, pki.context(version=TLS12, ciphers=cipher)) == expected
        for curve, expected in ("secp384r1", 200), ("prime256v1", None):
            context = pki.context(version=TLS13)
            context.set_ecdh_curve(curve)
            assert status(server.port, context) == expected


def test_inline_relative_and_saved_on_windows(machine, pki, tmp_path):
    key = pki.server.key.read_text().replace("\n", "\n    ")
    (tmp_path / "web.yml").write_text(
        f"tls_server_config:\n  cert_file: server.crt\n  key: |\n    {key}\n"
        f"basic_auth_users:\n  prom: {bcrypt('pä:ss')}\n")
    for path in tmp_path / "web.yml", pki.server.cert:
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    with serve(machine.flag, f"--web.config.file={tmp_path}/web.yml") as server:
        assert [status(server.port, pki.context(), login=login) for login in ("prom:pä:ss", None)] == [200, 401]


def test_bad_files_stop_the_start(machine, pki, tmp_path):
    def tls(**keys):
        return {"tls_server_config": {**pki.server.files, **keys}}

    for config, cause in [
        ({"tls_config": {}}, "web.yml:2: unknown key 'tls_config'"),
        (tls(crl_file="x"), "web.yml:5: unknown key 'crl_file'"),
        (tls(min_version="TLS11"), "min_version: 'TLS11' is not supported"),
        (tls(min_version="TLS13", max_version="TLS12"), "above max_version"),
        (tls(key_file="client.key"), "client.key does not match"),
        (tls(key_file="gone"), "gone: No such file"), (tls(key_file=None), "key is missing"),
        (tls(key_file="ca.crt"), "unencrypted key"), (tls(cert=pki.ca.cert.read_text()), "not both"),
        (tls(key_file="-----BEGIN secret"), "expected a path"),
        (tls(client_ca_file="ca.crt"), "would not be checked"),
        (tls(client_auth_type="RequireAndVerifyClientCert"), "needs client_ca_file"),
        (tls(client_auth_type="VerifyClientCertIfGiven", client_ca_file="ca.key"), "does not hold PEM certificates"),
        (tls(client_auth_type="RequireAnyClientCert", client_allowed_sans=["a"]), "client_allowed_sans needs"),
        (tls(cipher_suites=["TLS_RSA_WITH_RC4_128_SHA"]), "RC4_128_SHA' is not supported"),
        (tls(cipher_suites=["TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256"]), "this kind of key"),
        ({"rate_limit": {"burst": 1}}, "rate_limit is not supported"),
        ({"http_server_config": {"headers": {"Server": "x"}}}, "unknown key 'Server'"),
        ({"http_server_config": {"headers": {"X-XSS-Protection": "1\r\nA: b"}}}, "one line"),
        *[({"basic_auth_users": {"a": bad}}, "needs a bcrypt hash") for bad in ("secret", None, bcrypt("x")[:-1])],
    ]:
        stderr = run(machine.flag, "--web.listen-address=127.0.0.1:0", web_flag(tmp_path, **config), status=2).stderr
        assert cause in stderr and "secret" not in stderr


@pytest.mark.parametrize("name", ["server.key", "web.yml"])
def test_a_file_closed_to_the_serving_user(machine, pki, tmp_path, name):
    flag = web_flag(tmp_path, tls_server_config=pki.server.files)
    (tmp_path / name).chmod(0)
    stderr = run(machine.flag, "--web.listen-address=127.0.0.1:0", flag, status=2, prefix=UNPRIVILEGED).stderr
    assert f"{name} cannot be read by user" in stderr and "--user" in stderr


def test_passwords_and_headers(start):
    headers = {"X-Frame-Options": "deny", "Strict-Transport-Security": "max-age=60"}
    with start(basic_auth_users={"a": bcrypt("one"), "b": bcrypt("two")},
               http_server_config={"http2": True, "headers": headers}) as server:
        for path in *DATA_ROUTES, "/nothing":
            response = server.request(path, basic("a:one"))
            assert response.status == (404 if path == "/nothing" else 200)
            assert headers.items() <= dict(response.headers).items()
            for sent in [{}, *({"Authorization": text} for text in ("Basic !", "Basic ", "Bearer one")),
                         *map(basic, ["a:two", "a:", "a", "A:one", "c:one", "c:two", "a:one\0x", "a:" + "x" * 5000])]:
                response = server.request(path, sent)
                assert response.status == 401 and response.headers["WWW-Authenticate"].startswith("Basic "), sent
        assert server.request("/-/healthy").status == 200


def test_a_known_scraper_passes_a_full_queue(start):
    with contextlib.ExitStack() as stack, start(
            basic_auth_users={"prom": bcrypt("right"), "slow": bcrypt("x", cost=12)}) as server:
        assert login_status(server, "prom:right") == 200
        flood = {}
        for number in range(100):
            connection = stack.enter_context(server.connect())
            connection.request("GET", "/", headers=basic(f"slow:{number}"))
            flood[connection.sock] = connection

        def answers():
            return [flood.pop(ready).getresponse().status for ready in select.select(flood, [], [], 0)[0]]

        wait_for(lambda: 429 in answers())
        assert [login_status(server, "prom:right") for _ in range(3)] == [200] * 3
        answers()
        assert flood, "the scraper did not wait behind them"


def test_users_are_reloaded_but_never_dropped(start, pki, tmp_path):
    with start(basic_auth_users={"a": bcrypt("old")}) as server:
        assert login_status(server, "a:old") == 200
        users = {"a": bcrypt("new"), "b": bcrypt("b")}
        web_flag(tmp_path, basic_auth_users=users)
        assert [login_status(server, login) for login in ("a:old", "a:new")] == [401, 200]
        for config, change in [({}, "removing the last user"),
                               ({"basic_auth_users": users, "tls_server_config": pki.server.files}, "TLS on or off")]:
            web_flag(tmp_path, **config)
            assert [login_status(server, login) for login in ("a:old", "a:new")] == [401, 200]
            assert server.log().count(f"{change} needs a restart") == 1


def test_renewal_by_a_swapped_link(start, pki, tmp_path):
    def publish(name):
        (tmp_path / name).mkdir()
        identity = Identity(tmp_path / name, "tls", pki.ca, "serverAuth")
        (tmp_path / "next").symlink_to(name)
        (tmp_path / "next").rename(tmp_path / "..data")
        return ssl.PEM_cert_to_DER_cert(identity.cert.read_text())

    def served():
        with connect(server.port, pki.context()) as connection:
            assert ask(connection) == 200
            return connection.sock.getpeercert(binary_form=True)

    first = publish("first")
    with start(tls_server_config={"cert_file": "..data/tls.crt", "key_file": "..data/tls.key"}) as server:
        assert served() == first
        second = publish("second")
        assert served() == second
        (tmp_path / "second/tls.crt").write_text(pki.server.cert.read_text()[:300])
        assert [served(), served()] == [second, second]
        assert server.log().count("cut short") == 1
        assert publish("third") == served()


def test_a_new_client_ca_also_ends_open_connections(start, pki, tmp_path):
    with start(tls_server_config=pki.verifying) as server, connect(server.port, pki.context(pki.client)) as old:
        newcomer = pki.context(pki.foreign)
        assert (ask(old), status(server.port, newcomer)) == (200, None)
        pki.ca.cert.write_text(pki.ca.cert.read_text() + pki.other_ca.cert.read_text())
        assert (ask(old), status(server.port, newcomer)) == (200, 200)
        pki.ca.cert.write_text(pki.other_ca.cert.read_text())
        assert (ask(old), status(server.port, newcomer)) == (None, 200)


def test_stalled_handshakes_lock_nobody_out_and_cost_nothing(start, pki):
    def sleeps():
        def work():
            process = Path(f"/proc/{server.process.pid}")
            return ((process / "stat").read_text().split()[13:15],
                    re.findall(r"ctxt_switches:\s*(\d+)", (process / "status").read_text()))

        before = work()
        time.sleep(0.5)
        return work() == before

    with contextlib.ExitStack() as stack, start(tls_server_config=pki.server.files) as server:
        for number in range(600):
            stalled = stack.enter_context(socket.create_connection(("127.0.0.1", server.port)))
            stalled.sendall(b"\x16\x03\x01\x02\x00\x01"[:number % 7])
        with connect(server.port, pki.context()) as scraper:
            assert ask(scraper) == 200
            wait_for(sleeps, 5)
            assert ask(scraper) == 200


def test_a_snapshot_from_behind_a_private_ca_and_a_password(start, pki):
    with start(tls_server_config=pki.server.files, basic_auth_users={"a": bcrypt("right")}) as server:
        def fit(password, ca):
            result = run("fit", "--size=1000GiB", f"--snapshot=https://a:{password}@127.0.0.1:{server.port}",
                         env={"SSL_CERT_FILE": str(ca.cert)}, status=None)
            return result.returncode, result.stdout + result.stderr

        assert fit("right", pki.ca)[0] == 1, "a verdict of no, where a failed download gives unknown"
        assert fit("wrong", pki.ca)[0] == 3
        assert "401" in fit("wrong", pki.ca)[1]
        assert "SSL_CERT_FILE" in fit("right", pki.other_ca)[1]


def test_a_servers_failed_certificate_is_logged_once(machine, pki):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(pki.server.cert, pki.server.key)
    with MockServer({}, tls=context) as mock, serve(machine.flag, f"--server=ollama={mock.url}") as server:
        assert [server.scrape().get("server_up") for _ in range(3)] == [0] * 3
        assert server.log().count("server ollama: its certificate cannot be verified") == 1


def test_a_crowd_of_scrapes_gets_whole_replies_of_several_tls_records(machine, pki, tmp_path):
    for bus in range(1, 17):
        machine.discrete(f"0000:{bus:02x}:00.0")
    context = pki.context()
    with contextlib.ExitStack() as stack:
        stack.enter_context(machine.hanging("proc/vmstat"))
        server = stack.enter_context(serve(machine.flag, web_flag(tmp_path, tls_server_config=pki.server.files),
                                           "--scrape.timeout=60s"))
        clients = []
        for last in [False] * 299 + [True]:  # more than are kept once they have their answer
            clients.append(stack.enter_context(connect(server.port, context)))
            hurry = {"X-Prometheus-Scrape-Timeout-Seconds": "0.5"} if last else {}
            clients[-1].request("GET", "/metrics", headers=hurry)
        for client in clients:
            assert len(client.getresponse().read()) > 16384  # which raises if it is cut short
