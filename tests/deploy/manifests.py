"""The quadlet, the Compose file and the chart, each as its own tool reads it."""
import json
import os
import shlex
import subprocess

import yaml

from real.rigs.cache import conda_program
from support import REPO

COMPOSE = REPO / "deploy/compose/compose.yaml"
CHART = REPO / "deploy/helm/gpumem-exporter"


def call(*command, check=True, **options):
    result = subprocess.run(command, capture_output=True, text=True, **options)
    assert not check or result.returncode == 0, result.stdout + result.stderr
    return result


def quadlet_command():
    """The words of the generated unit's ExecStart."""
    generator = conda_program("podman", "podman", "podman").parents[1] / "libexec/podman/quadlet"
    unit = call(generator, "-dryrun",
                env={"PODMAN": "/usr/bin/podman", "QUADLET_UNIT_DIRS": REPO / "deploy/container"}).stdout
    line, = (line for line in unit.splitlines() if line.startswith("ExecStart="))
    return [word.replace(r"\x20", " ") for word in shlex.split(line.removeprefix("ExecStart="))]


def compose(password, check=True):
    return call(conda_program("docker-compose", "docker-compose", "docker-compose"), "--file", COMPOSE,
                "--env-file", os.devnull, "config", "--format=json", check=check,
                env={"PATH": os.environ["PATH"], "GRAFANA_PASSWORD": password})


def compose_services():
    return json.loads(compose("chosen").stdout)["services"]


def helm(*arguments, **options):
    return call(conda_program("helm", "kubernetes-helm", "helm"), *arguments, **options)


def chart_values(values):
    return json.dumps({"image": {"repository": "localhost/gpumem-exporter"}, **values})


def chart_text(values, chart=CHART, release="lab"):
    return helm("template", release, chart, "--namespace=default", "--values=-", input=chart_values(values)).stdout


def chart_objects(values, chart=CHART):
    """By kind, with what follows the common name: "DaemonSet", "ConfigMap-dashboards"."""
    return {item["kind"] + item["metadata"]["name"].removeprefix("lab-gpumem-exporter"): item
            for item in yaml.safe_load_all(chart_text(values, chart)) if item}
