"""This exporter and Debian's node_exporter on one tree, each scraped as Prometheus would."""
import contextlib
import gzip
import http.client
import json
import socket
import subprocess
from pathlib import Path
from urllib.parse import urlsplit

from prometheus_client.parser import text_string_to_metric_families

from bench.measure import build
from real.rigs.daemon import daemon, free_address
from support.exporter import OPENMETRICS, serve

HEADERS = {"Accept": f"{OPENMETRICS},text/plain;version=0.0.4;q=0.5", "Accept-Encoding": "gzip"}


class Contender:
    def __init__(self, pid, url):
        self.pid = pid
        self.connection = http.client.HTTPConnection(urlsplit(url).netloc, timeout=20)

    def scrape(self):
        self.connection.request("GET", "/metrics", headers=HEADERS)
        reply = self.connection.getresponse()
        body = reply.read()
        assert (reply.status, reply.getheader("Content-Encoding"), reply.will_close) == (200, "gzip", False)
        return body

    def snapshot(self):
        self.connection.request("GET", "/api/v1/snapshot")
        return json.load(self.connection.getresponse())

    def values(self, name, **labels):
        families = text_string_to_metric_families(gzip.decompress(self.scrape()).decode())
        return sorted(sample.value for family in families for sample in family.samples
                      if sample.name == name and sample.labels.items() >= labels.items())


def live_ram():
    return 1024 * int(Path("/proc/meminfo").read_text().split()[1])


def check(machine, ours, peer, live=False):
    """A cheap scrape proves nothing unless it has the figures, and fresh ones: so the counters move first."""
    for device in machine.devices:
        device.gtt_used += 4096
        device.counters(gtt_used=device.gtt_used)
    used = sorted(device.gtt_used for device in machine.devices)
    total = [live_ram() if live else machine.memory["MemTotal"]]
    assert ours.values("gpumem_device_used_bytes", region="gtt") == used
    assert ours.values("gpumem_host_memory_size_bytes") == total
    assert len(ours.values("gpumem_device_queue_slots")) == len(used)
    assert len(ours.values("gpumem_device_temperature_celsius", sensor="edge")) == len(used)
    assert peer.values("node_drm_memory_gtt_used_bytes") == used
    assert peer.values("node_memory_MemTotal_bytes") == total
    assert len(peer.values("node_hwmon_temp_celsius", sensor="temp1")) == len(used)


@contextlib.contextmanager
def our_exporter(machine, live=False, prefix=()):
    """With `live` it reads the real /proc, as does the next."""
    with serve(f"--path.sysfs={machine.path}/sys" if live else machine.flag, prefix=prefix) as server:
        yield Contender(server.process.pid, server.url)


@contextlib.contextmanager
def node_exporter(machine, live=False):
    procfs = "/proc" if live else f"{machine.path}/proc"
    address = free_address()
    command = ["prometheus-node-exporter", f"--web.listen-address={address}",
               "--web.disable-exporter-metrics",
               f"--path.sysfs={machine.path}/sys", f"--path.procfs={procfs}",
               "--collector.disable-defaults", "--collector.drm", "--collector.meminfo", "--collector.hwmon"]
    with daemon(command, f"http://{address}", machine.path.with_suffix(".log")) as process:
        yield Contender(process.pid, f"http://{address}")


@contextlib.contextmanager
def contenders(machine, prefix=()):
    """Yields (ours, peer), and checks their answers before and after."""
    with our_exporter(machine, prefix=prefix) as ours, node_exporter(machine) as peer:
        check(machine, ours, peer)
        yield ours, peer
        check(machine, ours, peer)


@contextlib.contextmanager
def floor(folder, machine, ours, pids=()):
    """A program that only reads the exporter's open files and the clocks of `pids`, and writes as large a reply."""
    files = {path.resolve() for path in Path(f"/proc/{ours.pid}/fd").iterdir()}
    files = [path for path in files if path.is_file() and {machine.path, Path("/proc")} & {*path.parents}]
    assert len(files) > 10 * len(machine.devices)
    with socket.create_server(("127.0.0.1", 0)) as listener, subprocess.Popen(
            [build("floor", folder), str(len(ours.scrape())), *files, *map(str, pids)], stdin=listener) as process:
        try:
            yield Contender(process.pid, "http://%s:%d" % listener.getsockname())
        finally:
            process.kill()
