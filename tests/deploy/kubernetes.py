"""A real kube-apiserver and its etcd, on loopback. There is no kubelet, so no pod runs."""
import contextlib
import json
import secrets
import subprocess

from deploy.manifests import call
from real.rigs.cache import conda_program
from real.rigs.daemon import daemon, free_address
from support.exporter import wait_for


def fields(**properties):
    return {"type": "object", "properties": properties}


def many(item):
    return {"type": "array", "items": item}


TEXT = {"type": "string"}
MAP = {"type": "object", "additionalProperties": TEXT}
# Our own minimal definitions of the Prometheus Operator's kinds: only the fields that the chart and the tests use.
OPERATOR_KINDS = {
    "ServiceMonitor": fields(selector=fields(matchLabels=MAP), endpoints=many(fields(
        port=TEXT, interval=TEXT, scheme=TEXT, relabelings=many(fields(
            action=TEXT, sourceLabels=many(TEXT), targetLabel=TEXT, regex=TEXT, replacement=TEXT))))),
    "PrometheusRule": fields(groups=many(fields(name=TEXT, rules=many(fields(
        record=TEXT, alert=TEXT, expr=TEXT, labels=MAP, annotations=MAP, **{"for": TEXT}))))),
}


def definition(kind, spec):
    plural, group = f"{kind.lower()}s", "monitoring.coreos.com"
    return {"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
            "metadata": {"name": f"{plural}.{group}"},
            "spec": {"group": group, "scope": "Namespaced", "names": {"kind": kind, "plural": plural}, "versions": [
                {"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": fields(spec=spec)}}]}}


@contextlib.contextmanager
def run_cluster(folder):
    """Yields a function that runs kubectl."""
    clients, peers, address = f"http://{free_address()}", f"http://{free_address()}", free_address()
    token, key = secrets.token_hex(), folder / "accounts.key"
    (folder / "tokens.csv").write_text(f"{token},admin,1,system:masters\n")
    (folder / "kubeconfig").touch()
    call("openssl", "genrsa", "-out", key, "2048")
    etcd = [conda_program("etcd", "etcd", "etcd"), f"--data-dir={folder}/etcd", f"--listen-client-urls={clients}",
            f"--advertise-client-urls={clients}", f"--listen-peer-urls={peers}",
            f"--initial-advertise-peer-urls={peers}", f"--initial-cluster=default={peers}"]
    server = [conda_program("kubernetes-server", "kubernetes-server", "kube-apiserver"), f"--etcd-servers={clients}",
              "--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", f"--secure-port={address.split(':')[1]}",
              "--endpoint-reconciler-type=none", f"--cert-dir={folder}", f"--service-account-key-file={key}",
              f"--service-account-signing-key-file={key}", f"--service-account-issuer=https://{address}",
              f"--token-auth-file={folder}/tokens.csv", "--authorization-mode=RBAC", "--allow-privileged=true",
              "--service-cluster-ip-range=10.0.0.0/24"]
    client = [conda_program("kubernetes-client", "kubernetes-client", "kubectl"), f"--server=https://{address}",
              f"--kubeconfig={folder}/kubeconfig", f"--cache-dir={folder}/cache", f"--token={token}",
              f"--certificate-authority={folder}/apiserver.crt"]

    def kubectl(*arguments, **options):
        return call(*client, *arguments, **options)

    def ready():
        assert process.poll() is None, (folder / "server.log").read_text()
        return kubectl("get", "namespace", "default", check=False).returncode == 0

    with daemon(etcd, f"{clients}/health", folder / "etcd.log"), open(folder / "server.log", "wb") as log:
        with subprocess.Popen(server, stdin=subprocess.DEVNULL, stdout=log, stderr=log) as process:
            try:
                wait_for(ready, 120)
                for kind, spec in OPERATOR_KINDS.items():
                    kubectl("create", "--filename=-", input=json.dumps(definition(kind, spec)))
                wait_for(lambda: kubectl("get", ",".join(OPERATOR_KINDS), check=False).returncode == 0, 60)
                yield kubectl
            finally:
                process.kill()
