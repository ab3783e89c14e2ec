"""The chart: helm's view, a real API server's, and what a real Prometheus makes of its relabelling."""
import json
import re
from urllib.parse import urlsplit

import pytest
import yaml

from deploy.kubernetes import run_cluster
from deploy.manifests import CHART, call, chart_objects, chart_text, chart_values, helm
from real.rigs.fleet import DASHBOARDS, interpolate
from real.rigs.prometheus import run_prometheus
from support import GIB, MIB, REPO, rules
from support.exporter import metrics, run, serve
from support.machine import Machine, halo_metrics

SITE = {"action": "replace", "targetLabel": "site", "replacement": "a"}
EVERYTHING = {
    "config": {"tenants": [{"name": "ml", "workloads": ["ml/*"], "quota": "8GiB"}]},
    "webConfigSecret": "web", "privileged": True, "listenHost": "[::]", "extraArgs": ["--log.level=warn"],
    "imagePullSecrets": [{"name": "pull"}], "podAnnotations": {"count": 1}, "priorityClassName": "high",
    "serviceMonitor": {"enabled": True, "labels": {"release": "1"},
                       "endpoint": {"scheme": "https", "relabelings": [SITE]}},
    "prometheusRule": {"enabled": True}, "dashboards": {"enabled": True},
}
MANUAL = (REPO / "docs/kubernetes.md").read_text()
QUERIES = dict(re.findall(r"^# (.+)\n((?:[^#`\n].*\n)+)", MANUAL, re.M))


@pytest.fixture(scope="module")
def dry_run(tmp_path_factory):
    with run_cluster(tmp_path_factory.mktemp("cluster")) as kubectl:
        yield lambda text, **options: kubectl("apply", "--dry-run=server", "--validate=strict", "--warnings-as-errors",
                                              "--filename=-", input=text, **options)


@pytest.mark.parametrize("values, objects", [({}, 2), (EVERYTHING, 6)])
def test_lint_and_the_api_server_accept_it(dry_run, values, objects):
    helm("lint", "--strict", CHART, "--values=-", input=chart_values(values))
    for release in "gpumem", "a" * 53:
        assert dry_run(chart_text(values, release=release)).stdout.count("created (server dry run)") == objects


@pytest.mark.parametrize("field", ["hostPID", "sourceLabels", "expr"])
def test_the_dry_run_would_notice_a_misspelt_field(dry_run, field):
    result = dry_run(chart_text(EVERYTHING).replace(f" {field}:", f" {field}x:"), check=False)
    assert result.returncode and f'{field}x"' in result.stderr


def test_an_image_must_be_named():
    result = helm("template", CHART, check=False)
    assert result.returncode and "image.repository" in result.stderr


def test_the_chart_has_the_program_s_version():
    assert yaml.safe_load((CHART / "Chart.yaml").read_text())["appVersion"] in run("--version").stdout.split()


def test_a_package_carries_the_shipped_rules_and_dashboards(tmp_path):
    assert all(path.is_symlink() for path in (CHART / "files").iterdir())
    helm("package", CHART, f"--destination={tmp_path}")
    objects = chart_objects(EVERYTHING, *tmp_path.glob("*.tgz"))
    assert objects["PrometheusRule"]["spec"] == yaml.safe_load(rules.FILE.read_text())
    (tmp_path / "rules.yml").write_text(json.dumps(objects["PrometheusRule"]["spec"]))
    assert f"{len(rules.RULES)} rules found" in call("promtool", "check", "rules", tmp_path / "rules.yml").stdout
    assert {name: json.loads(text) for name, text in objects["ConfigMap-dashboards"]["data"].items()} == {
        f"gpumem-{name}.json": dashboard for name, dashboard in DASHBOARDS.items()}


def test_the_monitor_finds_the_pods_and_the_pods_find_their_files():
    objects = chart_objects(EVERYTHING)
    pod, service = objects["DaemonSet"]["spec"]["template"], objects["Service"]
    assert objects["ServiceMonitor"]["spec"]["selector"]["matchLabels"].items() <= service["metadata"]["labels"].items()
    assert service["spec"]["selector"].items() <= pod["metadata"]["labels"].items()
    container, = pod["spec"]["containers"]
    folders = {mount["name"]: mount["mountPath"] for mount in container["volumeMounts"]}
    name, = objects["ConfigMap"]["data"]
    assert {f"--config.file={folders['config']}/{name}", f"--web.config.file={folders['web']}/web.yml"} <= set(
        container["args"])


def test_the_program_reads_the_rendered_configuration(machine):
    config = machine.write("config.yaml", chart_objects(EVERYTHING)["ConfigMap"]["data"]["config.yaml"])
    assert metrics(machine.flag, f"--config.file={config}").get("tenant_quota_bytes", tenant="ml") == 8 * GIB


def node(path, pods):
    """One APU with 8 queue slots. Each pod has its GiB of GTT, 3 queues, and 300 MiB charged of a 2 GiB limit."""
    machine = Machine(path, available=40 * GIB)
    apu = machine.apu(gtt_total=32 * GIB, gtt_used=sum(pods.values()) * GIB)
    apu.write("gpu_metrics", halo_metrics())
    machine.ttm_limit(32 * GIB)
    machine.ttm_pool(0)
    machine.kfd_node(apu, num_cp_queues=8)
    for pid, (name, size) in enumerate(pods.items(), 100):
        machine.process(pid, "python3", machine.pod(name, 300 * MIB, 2 * GIB)).client(apu, size * GIB)
        machine.kfd_process(pid, apu, compute=3)
    return machine


@pytest.fixture(scope="module")
def prometheus(tmp_path_factory):
    """Scrapes two nodes. The targets have the labels that the operator sets before an endpoint's relabelings."""
    folder = tmp_path_factory.mktemp("nodes")
    folder.chmod(0o755)
    endpoint, = chart_objects(EVERYTHING)["ServiceMonitor"]["spec"]["endpoints"]
    relabelings = [{re.sub("([A-Z])", r"_\1", key).lower(): value for key, value in rule.items()}
                   for rule in endpoint["relabelings"]]
    busy = node(folder / "busy", {"ml/chat-0/main": 8, "ml/embed-0/main": 1, "speech/whisper-0/server": 3})
    calm = node(folder / "calm", {"ml/embed-1/main": 1})
    with serve(busy.flag) as first, serve(calm.flag) as second:
        job = {"job_name": "lab-gpumem-exporter", "honor_labels": endpoint.get("honorLabels", False),
               "relabel_configs": relabelings, "static_configs": [
                   {"targets": [urlsplit(server.url).netloc], "labels": {
                       "__meta_kubernetes_pod_node_name": name, "namespace": "monitoring", "pod": f"exporter-{name}",
                       "container": "exporter", "service": "lab-gpumem-exporter", "endpoint": "metrics"}}
                   for name, server in (("busy", first), ("calm", second))]}
        with run_prometheus(folder / "prometheus", "", scrape_configs=[job], rule_files=[str(rules.FILE)]) as server:
            server.wait_for("count(gpumem:binding_limit:bytes) == 2")
            yield server


def test_only_workloads_have_a_namespace_pod_and_container(prometheus):
    assert {(labels["__name__"], labels["instance"], "{namespace}/{pod}/{container}".format(**labels))
            for labels, _ in prometheus.query('{namespace!=""} or {pod!=""} or {container!=""}')} == {
        ("gpumem_workload_info", "busy", "ml/chat-0/main"), ("gpumem_workload_info", "busy", "ml/embed-0/main"),
        ("gpumem_workload_info", "busy", "speech/whisper-0/server"),
        ("gpumem_workload_info", "calm", "ml/embed-1/main")}
    assert sorted((labels for labels, _ in prometheus.query("up")), key=lambda labels: labels["instance"]) == [
        {"__name__": "up", "job": "lab-gpumem-exporter", "instance": name, "site": "a"} for name in ("busy", "calm")]


def test_the_rules_and_dashboards_still_join(prometheus):
    pending = prometheus.wait_for('ALERTS{alertname="GpumemWorkloadOverLimit"} and on () '
                                  'ALERTS{alertname="GpumemQueuesOversubscribed", instance="busy"}')
    assert {labels["workload"] for labels, _ in pending} == {"ml/chat-0/main", "speech/whisper-0/server"}
    # Prometheus answers a join that is not one to one with an error.
    answers = [prometheus.values(interpolate(json.loads(expression))) for dashboard in DASHBOARDS.values()
               for expression in re.findall(r'"expr": ("(?:[^"\\]|\\.)*")', json.dumps(dashboard))]
    assert [20 * GIB, 31 * GIB] in answers


def test_the_manual_s_queries(prometheus):
    def answer(query):
        return {labels.get("pod") or labels.get("namespace") or labels["instance"]: value
                for labels, value in prometheus.query(query)}

    assert {title: answer(query) for title, query in QUERIES.items()} == {
        "The ten GPUs with the least GTT left": {"busy": 20 * GIB, "calm": 31 * GIB},
        "GPU memory by namespace": {"ml": 10 * GIB, "speech": 3 * GIB},
        "RAM that a pod's container costs beyond its limit": {
            "chat-0": 6 * GIB + 300 * MIB, "whisper-0": GIB + 300 * MIB},
        "GPUs whose sharers take turns, and their queues": {"busy": 9},
        "How many sharers like today's fit a node's GPUs without taking turns": {"busy": 8 // 3, "calm": 8 // 3},
    }


def test_the_manual_s_series_count(prometheus):
    busy, calm = (int(*prometheus.values(f'scrape_samples_scraped{{instance="{name}"}}')) for name in ("busy", "calm"))
    assert f"| 1 | {calm} | {calm * 1000:,} |\n| 3 | {busy} | {busy * 1000:,} |" in MANUAL
