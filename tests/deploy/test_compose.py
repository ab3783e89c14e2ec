"""The Compose file as docker-compose reads it. No engine starts it."""
import shutil
from pathlib import Path

import pytest
import yaml

from deploy.manifests import call, compose, compose_services
from support import REPO


@pytest.fixture(scope="module")
def services():
    return compose_services()


def flag(service, name):
    value, = (word.partition("=")[2] for word in service["command"] if word.startswith(f"--{name}="))
    return value


def files(service):
    """What is mounted from the host, by its path in the container."""
    return {volume["target"]: Path(volume["source"]) for volume in service["volumes"] if volume["type"] == "bind"}


def test_everything_listens_on_loopback(services):
    assert services.keys() == {"exporter", "prometheus", "alertmanager", "grafana"}
    assert not any("ports" in service for service in services.values())
    for name in "exporter", "prometheus", "alertmanager":
        assert flag(services[name], "web.listen-address").startswith("127.0.0.1:")
    assert flag(services["alertmanager"], "cluster.listen-address") == ""
    assert services["grafana"]["environment"]["GF_SERVER_HTTP_ADDR"] == "127.0.0.1"


def test_grafana_has_no_default_password(services):
    refused = compose("", check=False)
    assert refused.returncode and "GRAFANA_PASSWORD" in refused.stderr
    assert services["grafana"]["environment"]["GF_SECURITY_ADMIN_PASSWORD"] == "chosen"


def test_mounts_are_read_only_and_come_from_the_checkout(services):
    binds = [volume for service in services.values() for volume in service["volumes"] if volume["type"] == "bind"]
    assert all(volume["read_only"] for volume in binds)
    ours = {Path(volume["source"]) for volume in binds} - {Path("/sys"), Path("/var/lib/docker/containers")}
    assert all(path.exists() and path.is_relative_to(REPO) for path in ours)
    assert ours >= {REPO / "alerts/rules.yml", REPO / "alerts/alertmanager.yml", REPO / "dashboards/grafana"}
    build = services["exporter"]["build"]
    assert (Path(build["context"]) / build["dockerfile"]).is_file()


def test_prometheus_loads_the_rules_and_finds_the_others(services, tmp_path):
    for target, source in files(services["prometheus"]).items():
        (tmp_path / target[1:]).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, tmp_path / target[1:])
    path = tmp_path / flag(services["prometheus"], "config.file")[1:]
    assert "1 rule files found" in call("promtool", "check", "config", path).stdout
    config = yaml.safe_load(path.read_text())
    sections = {"exporter": config["scrape_configs"], "alertmanager": config["alerting"]["alertmanagers"]}
    for name, (section,) in sections.items():
        assert section["static_configs"] == [{"targets": [flag(services[name], "web.listen-address")]}]
    assert {service["network_mode"] for service in services.values()} == {"host"}


def test_alertmanager_accepts_its_file(services):
    service = services["alertmanager"]
    assert "SUCCESS" in call("amtool", "check-config", files(service)[flag(service, "config.file")]).stdout


def test_grafana_is_pointed_at_prometheus_and_the_dashboards(services):
    mounted = files(services["grafana"])
    provisioned = {Path(target).parent.name: yaml.safe_load(source.read_text())
                   for target, source in mounted.items() if target.startswith("/etc/grafana/provisioning/")}
    source, = provisioned["datasources"]["datasources"]
    assert source["url"] == "http://" + flag(services["prometheus"], "web.listen-address")
    provider, = provisioned["dashboards"]["providers"]
    assert mounted[provider["options"]["path"]] == REPO / "dashboards/grafana"
