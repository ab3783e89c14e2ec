"""A real Prometheus scrapes over TLS, and those without its credentials get nothing."""
import ssl

import pytest

from real.rigs.prometheus import run_prometheus
from support import GIB
from support.certificates import DATA_ROUTES, Identities, bcrypt, status, web_flag
from support.exporter import serve
from support.mock_server import MockServer, reply


@pytest.fixture
def pki(tmp_path):
    return Identities(tmp_path)


def test_prometheus_needs_the_password_and_the_certificate(machine, pki, tmp_path):
    def job(name, identity, password):
        return {"job_name": name, "scheme": "https", "static_configs": [{"targets": [f"127.0.0.1:{server.port}"]}],
                "tls_config": {"ca_file": str(pki.ca.cert), **(identity.files if identity else {})},
                "basic_auth": {"username": "prom", "password": password}}

    machine.apu(gtt_used=5 * GIB)
    flag = web_flag(tmp_path, tls_server_config=pki.verifying, basic_auth_users={"prom": bcrypt("right", 10)})
    with serve(machine.flag, flag) as server:
        jobs = [job("good", pki.client, "right"), job("wrong", pki.client, "wrong"),
                job("missing", None, "right"), job("foreign", pki.foreign, "right")]
        with run_prometheus(tmp_path / "prometheus", server.url, scrape_configs=jobs) as prometheus:
            prometheus.wait_for("count(count_over_time(up[1m]) >= 2) == 4")
            up = {labels["job"]: value for labels, value in prometheus.query("up")}
            assert up == {"good": 1, "wrong": 0, "missing": 0, "foreign": 0}
            assert prometheus.values('gpumem_device_used_bytes{region="gtt"}') == [5 * GIB]
        for path in DATA_ROUTES:
            assert [status(server.port, pki.context(identity), path, f"prom:{password}") for identity, password in [
                (pki.client, "right"), (pki.client, "wrong"), (None, "right"), (pki.foreign, "right"),
            ]] == [200, 401, None, None], path


@pytest.mark.filterwarnings("ignore:ssl.TLSVersion:DeprecationWarning")
def test_tls_1_1_is_refused(machine, pki, tmp_path):
    old = pki.context(version=ssl.TLSVersion.TLSv1_1, ciphers="ALL:@SECLEVEL=0")
    lax = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    lax.load_cert_chain(pki.server.cert, pki.server.key)
    lax.minimum_version = ssl.TLSVersion.TLSv1_1
    lax.set_ciphers("ALL:@SECLEVEL=0")
    with MockServer({"/metrics": reply({})}, tls=lax) as mock:
        assert status(int(mock.url.rpartition(":")[2]), old) == 200, "the probe must work where it is allowed"

    machine.apu()
    with serve(machine.flag, web_flag(tmp_path, tls_server_config=pki.server.files)) as server:
        for path in DATA_ROUTES:
            assert [status(server.port, context, path) for context in (pki.context(), old)] == [200, None], path
