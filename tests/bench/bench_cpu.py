"""CPU for one gzip scrape on a kept connection"""
import contextlib
import ctypes
import os
import subprocess
import time

from bench import report
from bench.contenders import check, contenders, floor, node_exporter, our_exporter
from bench.measure import cpu_seconds
from bench.trees import gpu_machine
from support.exporter import UNPRIVILEGED

# GPUs, how it is started, and times less CPU. Without privileges it has no reader to wake.
TREES = {"1-GPU": (1, (), 4), "8-GPU": (8, (), 6), "1-GPU, no child": (1, UNPRIVILEGED, 4)}
LIVE_GOAL, IDLE_PROCESSES = 2, 300
CLONE_NEWPID = 0x20000000
PACES = {"back to back": {"rounds": 10, "burst": 100, "seconds": 0.06},
         "a second apart": {"rounds": 60, "burst": 1, "seconds": 1}}


def cost(players, rounds, burst, seconds):
    """CPU per scrape for each. They take turns, so that a change in the machine's pace touches all alike."""
    before = [cpu_seconds(player.pid) for player in players]
    for _ in range(rounds):
        for player in players:
            for _ in range(burst):
                player.scrape()
            time.sleep(seconds / len(players))
    return {player: (cpu_seconds(player.pid) - start) / (rounds * burst)
            for player, start in zip(players, before)}


def on_trees(folder):
    with contextlib.ExitStack() as stack:
        teams = {}
        for name, (gpus, prefix, _) in TREES.items():
            machine = gpu_machine(folder / str(len(teams)), gpus)
            ours, peer = stack.enter_context(contenders(machine, prefix=prefix))
            teams[name] = ours, peer, stack.enter_context(floor(folder, machine, ours))
        players = [player for team in teams.values() for player in team]
        cost(players, rounds=1, burst=50, seconds=0.06)  # warms up
        for pace, plan in PACES.items():
            seconds = cost(players, **plan)
            for name, (ours, peer, least) in teams.items():
                report.cpu_row(f"{name}, {pace}", seconds[ours], seconds[peer], TREES[name][2], seconds[least])


@contextlib.contextmanager
def pid_namespace(stack):
    """Processes that start meanwhile are in a new one, which lasts as long as the stack."""
    libc = ctypes.CDLL(None)
    with open("/proc/self/ns/pid") as own:
        assert libc.unshare(CLONE_NEWPID) == 0
        try:
            start_sleeper(stack)  # its init
            yield
        finally:
            assert libc.setns(own.fileno(), CLONE_NEWPID) == 0


def start_sleeper(stack):
    sleeper = stack.enter_context(subprocess.Popen(["sleep", "600"]))
    stack.callback(sleeper.kill)
    return sleeper.pid


def on_live_procfs(path, alone):
    """With `alone` the exporter's /proc has only the idle processes. Else it has all of this machine's too."""
    with contextlib.ExitStack() as stack:
        machine = gpu_machine(path, 1)
        with pid_namespace(stack) if alone else contextlib.nullcontext():
            pids = [start_sleeper(stack) for _ in range(IDLE_PROCESSES)]
            ours = stack.enter_context(our_exporter(machine, True, ("unshare", "--mount-proc") * alone))
        pair = ours, stack.enter_context(node_exporter(machine, True))
        check(machine, *pair, True)
        cost(pair, rounds=2, burst=25, seconds=1)
        seconds = cost(pair, **PACES["a second apart"])
        check(machine, *pair, True)
        # Afterwards, or it would be one more active process to search.
        with floor(path.parent, machine, ours, pids) as least:
            least.scrape()
            report.cpu_row(f"1-GPU, {IDLE_PROCESSES} idle processes" if alone else "  and this machine's own",
                           *seconds.values(), LIVE_GOAL, cost([least], rounds=15, burst=1, seconds=1)[least])


def run(folder):
    report.heading()
    on_trees(folder)
    if os.geteuid() == 0:
        on_live_procfs(folder / "alone", True)
    on_live_procfs(folder / "shared", False)
