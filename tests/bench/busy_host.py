"""A varied machine of any size, drawn from a seed, that knows what the answers about it must be."""
import collections
import json
import os
import random

from bench.trees import APU_SENSORS, CARD_SENSORS
from support import GIB, MIB
from support.machine import SESSION, Machine
from support.mock_server import MockServer, ollama_blob, ollama_model, ollama_routes

Size = collections.namedtuple("Size", "gpus processes holders models tenants variants")
BACKENDS = "vulkan", "rocm", "cuda", "cpu"
WORDS = "embed", "speech", "rerank", "vision", "train", "notebook", "transcode", "chat"
MODELS_PER_SERVER = 10
CARD_BYTES = 192 * GIB


class BusyHost(Machine):
    """`held` has the bytes on each GPU, `models` those of each model, and `tenants` those of each tenant.

    `holders` has, for each holder, the PIDs that share its clients. Any one of them may be listed for it.
    """

    card_free = 42 * GIB

    def __init__(self, path, size, seed, stack):
        super().__init__(path, total=size.gpus * 128 * GIB, available=size.gpus * 64 * GIB)
        self.random = random.Random(seed)
        self.pids = iter(self.random.sample(range(300, 4000000), size.processes))
        self.held, self.tenants = collections.Counter(), collections.Counter()
        self.models, self.holders, self.cards = {}, {}, []
        self.icd()
        self.ttm_limit(size.gpus * 64 * GIB)
        self.gpus = [self._gpu(number) for number in range(size.gpus)]
        servers = [self._server(number, stack) for number in range(size.models // MODELS_PER_SERVER)]
        teams = [f"team{number}" for number in range(size.tenants)]
        while len(self.holders) < size.holders:
            self._workload(self.random.choice(teams))
        self._idle_processes()
        tenants = [{"name": team, "workloads": [f"{team}-*", f"{team}/*"], "quota": "40GiB"} for team in teams]
        self.config = self.write("config.yaml", json.dumps({"servers": servers, "tenants": tenants}, indent=1))
        aliases = [f"model-{number}" for number in range(size.variants // len(BACKENDS))]
        self.variants = {f"{alias}-{backend}": self.random.randrange(2 * CARD_BYTES)
                         for alias in aliases for backend in BACKENDS}
        self.catalog = self.write("catalog.json", json.dumps({"models": [{"alias": alias, "variants": [
            {"id": f"{alias}-{backend}", "backend": backend, "min_bytes": self.variants[f"{alias}-{backend}"]}
            for backend in BACKENDS]} for alias in aliases]}))

    def _gpu(self, number):
        """Of each six, three AMD cards, an APU and two of Intel's."""
        address, kind = f"0000:{number + 1:02x}:00.0", number % 6
        if kind > 3:
            return self.intel(address, "xe" if kind == 4 else "i915")
        if kind == 3:
            device = self.apu(address, gtt_total=128 * GIB, gtt_used=100 * GIB)
        else:
            device = self.discrete(address, gtt_total=128 * GIB, gtt_used=16 * GIB, vram_total=CARD_BYTES,
                                   vram_used=CARD_BYTES - self.card_free)
            self.cards.append(device)
        self.hwmon(device, **(APU_SENSORS if kind == 3 else CARD_SENSORS))
        self.kfd_node(device)
        return device

    def _process(self, name, cgroup, **details):
        return self.process(next(self.pids), name, cgroup, anon=self.random.randrange(1, 900) * MIB, **details)

    def _hold(self, process, device, heirs=()):
        """Opens a client, which the `heirs` have too, and returns its bytes."""
        size, client_id = self.random.randrange(1, 1500) * MIB, next(device.client_ids)
        on_card = device in self.cards
        for member in process, *heirs:
            member.client(device, **{"vram" if on_card else "gtt": size}, client_id=client_id)
        if device.gpu_id and self.random.random() < 0.4:
            self.kfd_process(process.pid, device, compute=self.random.randint(1, 3))
        self.holders.setdefault(process.pid, {member.pid for member in (process, *heirs)})
        self.held[device.address] += size
        return size

    def _server(self, number, stack):
        unit = f"ollama@{number}.service"
        cgroup = self.service(unit, GIB)
        head = self._process("ollama", cgroup, arguments=["serve"])
        names = [f"{self.random.choice(WORDS)}-{number}-{i}:8b" for i in range(MODELS_PER_SERVER)]
        for name in names:
            runner = self._process("ollama", cgroup, parent=head.pid,
                                   arguments=["runner", "--model", f"/blobs/{ollama_blob(name)}"])
            self.models[name] = self._hold(runner, self.random.choice(self.gpus))
        routes = ollama_routes(*(ollama_model(name, self.models[name]) for name in names))
        return {"name": f"ollama{number}", "kind": "ollama", "workload": unit,
                "url": stack.enter_context(MockServer(routes)).url}

    def _workload(self, team):
        draw = self.random
        name, limit = f"{draw.choice(WORDS)}{len(self.holders)}", draw.choice(["max", GIB, 8 * GIB])
        make, title = draw.choice([(self.service, f"{team}-{name}.service"), (self.docker, f"{team}-{name}"),
                                   (self.podman, f"{team}-{name}"), (self.pod, f"{team}/{name}-7d9f8b/main"),
                                   (None, name)])
        cgroup = make(title, draw.randrange(1, 900) * MIB, limit) if make else SESSION
        for _ in range(draw.choice([1, 1, 1, 2, 4])):
            process = self._process("python3" if make else name, cgroup)
            heirs = [self._process("worker" if make else name, cgroup, parent=process.pid)
                     for _ in range(draw.random() < 0.1)]
            for device in draw.sample(self.gpus, draw.choice([1, 1, 1, 2, 4])):
                size = self._hold(process, device, heirs)
                self.tenants[team] += size if make else 0
                if make and device.driver == "amdgpu" and draw.random() < 0.2:
                    self.dmem(cgroup, device, size, draw.choice(["max", 4 * GIB]))

    def _idle_processes(self):
        """Hard links to the files of a few, since writing them all would take most of the run."""
        patterns = []
        for name in "bash", "sshd", "nginx", "postgres", "node":
            process = self._process(name, SESSION)
            for _ in range(self.random.randint(2, 6)):
                process.open(self.random.choice(["/dev/null", "pipe:[7]", "/var/log/syslog"]), "pos:\t0\n")
            files = ["comm", "stat", "status", "cgroup", *(f"fd/{fd}" for fd in os.listdir(process.path / "fd"))]
            patterns.append((process.path, files))
        for pid in self.pids:
            (source, files), folder = self.random.choice(patterns), f"{self.path}/proc/{pid}"
            os.mkdir(folder)
            os.mkdir(f"{folder}/fd")
            for file in files:
                os.link(f"{source}/{file}", f"{folder}/{file}", follow_symlinks=False)
