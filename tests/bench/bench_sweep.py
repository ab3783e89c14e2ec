"""CPU for one search of 2,000 processes of 20 descriptors"""
import contextlib
import os
import signal
import statistics
import subprocess
import time

from bench import report
from bench.contenders import Contender
from bench.measure import build, cpu_seconds
from bench.trees import gpu_machine
from support.exporter import serve, wait_for

PROCESSES, DESCRIPTORS, HOLDERS = 2000, 20, 4
LOADS = {"idle": (0, 20), "5% active": (PROCESSES // 20, 10)}  # processes that run each second; goal
PACES = (1, 15)  # seconds between scrapes
SECONDS = 45
NODE = "/dev/dri/renderD128"


@contextlib.contextmanager
def crowd(program):
    """Yields the PIDs. The processes have a /dev of their own, with a render node in it."""
    script = f'mount -t tmpfs none /dev && mkdir /dev/dri && mknod {NODE} c 226 128 && exec "$@"'
    command = ["unshare", "--mount", "--propagation=private", "sh", "-c", script, "sh",
               program, str(PROCESSES), NODE]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        yield [int(process.stdout.readline()) for _ in range(PROCESSES)]


class Pair:
    """The same exporter with and without the sweep. What the first spends more is the sweep's cost."""

    def __init__(self, stack, machine):
        flag = f"--path.sysfs={machine.path}/sys"
        servers = [stack.enter_context(serve(flag, f"--{no}collector.fdinfo")) for no in ("", "no-")]
        self.players = [Contender(server.process.pid, server.url) for server in servers]

    def scrape(self):
        for player in self.players:
            player.scrape()

    def extra_seconds(self):
        return cpu_seconds(self.players[0].pid) - cpu_seconds(self.players[1].pid)

    def holders(self):
        self.scrape()
        return {pid for workload in self.players[0].snapshot()["workloads"] for pid in workload["pids"]}


def add_holder(pairs, pid):
    """A cheap search proves nothing unless it finds a sleeper that has woken to open the GPU."""
    os.kill(pid, signal.SIGUSR2)
    for pair in pairs.values():
        wait_for(lambda: pid in pair.holders())


def full_walk(program):
    seconds, descriptors, clients = subprocess.check_output([program]).split()
    assert int(descriptors) >= PROCESSES * DESCRIPTORS and int(clients) >= HOLDERS
    return float(seconds)


def cost(pairs, walker, active):
    """CPU for one sweep at each pace, and for one full walk, all measured over the same seconds."""
    before = {pace: pair.extra_seconds() for pace, pair in pairs.items()}
    walks = []
    for second in range(1, SECONDS + 1):
        for pid in active:
            os.kill(pid, signal.SIGUSR1)
        time.sleep(1)  # a whole second, so that no scrape escapes its search
        for pace, pair in pairs.items():
            if second % pace == 0:
                pair.scrape()
        if second % 5 == 0:
            walks.append(full_walk(walker))
    sweeps = {pace: (pair.extra_seconds() - before[pace]) / (SECONDS // pace) for pace, pair in pairs.items()}
    return sweeps, statistics.median(walks)


def run(folder):
    if os.geteuid() != 0:
        print("  Not run: making a device node needs root.")
        return
    walker, machine = build("full_walk", folder), gpu_machine(folder / "machine", 1)
    with crowd(build("crowd", folder)) as pids, contextlib.ExitStack() as stack:
        pairs = {pace: Pair(stack, machine) for pace in PACES}
        for _ in range(HOLDERS):
            add_holder(pairs, pids.pop())
        report.heading("full walk")
        for load, (active, goal) in LOADS.items():
            sweeps, walk = cost(pairs, walker, pids[:active])
            add_holder(pairs, pids.pop())
            for pace, seconds in sweeps.items():
                report.cpu_row(f"{load}, {pace} s apart", seconds, walk, goal)
