"""Made-up machines of each kind, their exporters, and one Prometheus that scrapes them all."""
import contextlib
import json
import re
from types import SimpleNamespace
from urllib.parse import urlsplit

from real.rigs.prometheus import run_prometheus
from support import GIB, MIB, REPO
from support.exporter import serve
from support.machine import Machine, gpu_metrics, halo_metrics
from support.mock_server import MockServer, ollama_blob, ollama_model, ollama_routes

JOB, OTHER_JOB = "monitoring/lab-hosts", "office"
APU, CARD, INTEL, NVIDIA = "0000:c5:00.0", "0000:03:00.0", "0000:00:02.0", "0000:01:00.0"
DASHBOARDS = {path.stem: json.loads(path.read_text()) for path in REPO.glob("dashboards/grafana/*.json")}


def interpolate(text, **variables):
    """Fills in a dashboard's variables. Those not given are "All"."""
    text = text.replace("$__rate_interval", "1m")
    return re.sub(r"\$(job|instance|device)\b", lambda found: variables.get(found[1], ".*"), text)


class Halo(Machine):
    """An APU with Ollama, a container and a browser. 96 GiB of GTT under a TTM limit of 100 GiB."""

    def __init__(self, path, ollama):
        super().__init__(path, total=124 * GIB)
        self.ollama = ollama
        self.gpu = self.apu(APU, gtt_total=96 * GIB, vram_total=512 * MIB, vram_used=128 * MIB)
        self.gpu.write("gpu_metrics", halo_metrics())
        self.ttm_limit(100 * GIB)
        self.ttm_pool(2 * GIB)
        self.kfd_node(self.gpu)
        self.unit = self.service("ollama.service", GIB)
        self.process(100, "ollama", self.unit, ["serve"])
        self.process(300, "python3", self.docker("whisper", GIB, 4 * GIB)).client(self.gpu, 5 * GIB)
        self.process(400, "firefox", anon=2 * GIB).client(self.gpu, 512 * MIB, 96 * MIB)
        self.kfd_process(200, self.gpu, compute=4)
        self.kfd_process(300, self.gpu, compute=2)
        self.runner = self.process(200, "ollama", self.unit, ["runner", "--model", ollama_blob("large:70b")],
                                   parent=100, anon=GIB)
        self.load("large:70b", 60 * GIB)
        self.config = self.write("config.yaml", json.dumps({"tenants": [
            {"name": "chat", "workloads": ["ollama.service"], "quota": "64GiB"},
            {"name": "speech", "workloads": ["whisper"], "quota": "4GiB"}]}))

    def load(self, model, size):
        """Beside the model, 6 GiB of GTT and 36 GiB of other RAM are in use."""
        self.runner.descriptors = iter([3])
        self.runner.client(self.gpu, size, client_id=99)
        self.gpu.counters(gtt_used=size + 6 * GIB)
        self.meminfo(MemAvailable=82 * GIB - size, AnonPages=26 * GIB, Shmem=3 * GIB)
        self.ollama.routes = ollama_routes(ollama_model(model, size - GIB))


def machines(folder, ollama):
    """By job and instance. One instance name is in both jobs, and addresses repeat, to catch a loose join."""
    def host(name, ttm_limit, available=48 * GIB):
        machine = Machine(folder / name, available=available)
        machine.ttm_limit(ttm_limit)
        machine.ttm_pool(0)
        return machine

    tie = host("tie", 32 * GIB, available=24 * GIB)
    tie.apu(APU, gtt_total=32 * GIB, gtt_used=8 * GIB)
    late_tie = host("late-tie", 20 * GIB, available=12 * GIB)
    late_tie.apu(APU, gtt_total=32 * GIB, gtt_used=8 * GIB)

    intel = host("intel", 32 * GIB, available=10 * GIB)
    intel.process(100, "ffmpeg", intel.service("jellyfin.service", 4 * GIB)).client(intel.intel(), 3 * GIB)
    intel.meminfo(Shmem=4 * GIB)

    both = host("both", 30 * GIB)
    slowed = gpu_metrics((2, 1), 120, longs={108: 0b10})  # by the fast power limit
    both.apu(APU, gtt_total=32 * GIB, gtt_used=2 * GIB).write("gpu_metrics", slowed)
    card = both.discrete(CARD, gtt_used=GIB, vram_total=24 * GIB, vram_used=6 * GIB)
    both.process(100, "blender").client(card, GIB, 5 * GIB)

    murky = host("murky", 32 * GIB)
    murky.apu(APU).counters(gtt_used="what\n")
    murky.nvidia(NVIDIA)
    murky.driverless(CARD)

    return {(JOB, "halo"): Halo(folder / "halo", ollama), (JOB, "tie"): tie, (OTHER_JOB, "tie"): late_tie,
            (JOB, "intel"): intel, (JOB, "both"): both, (JOB, "murky"): murky,
            (JOB, "headless"): host("headless", 32 * GIB)}


@contextlib.contextmanager
def run_fleet(folder):
    """Also has an instance "gone": an APU whose exporter answered and then stopped."""
    with contextlib.ExitStack() as stack, contextlib.ExitStack() as short_lived:
        ollama = stack.enter_context(MockServer())
        trees = machines(folder, ollama)
        flags = {(JOB, "halo"): [f"--server=ollama={ollama.url}",
                                 f"--config.file={trees[JOB, 'halo'].config}"]}
        servers = {key: stack.enter_context(serve(tree.flag, *flags.get(key, [])))
                   for key, tree in trees.items()}
        servers[JOB, "gone"] = short_lived.enter_context(serve(trees[JOB, "tie"].flag))
        configs = [{"job_name": job, "static_configs": [
            {"targets": [urlsplit(server.url).netloc], "labels": {"instance": instance, "site": "a"}}
            for (its_job, instance), server in servers.items() if its_job == job
        ]} for job in (JOB, OTHER_JOB)]
        prometheus = stack.enter_context(run_prometheus(folder / "prometheus", "", scrape_configs=configs))
        prometheus.wait_for(f"count(gpumem_build_info) == {len(servers)}")
        prometheus.wait_for("rate(gpumem_device_throttle_ticks_total[1m])")
        short_lived.close()
        prometheus.wait_for('up{instance="gone"} == 0')
        yield SimpleNamespace(prometheus=prometheus, targets=list(servers), halo=trees[JOB, "halo"])
