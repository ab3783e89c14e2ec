"""CPU for one gzip scrape on a kept connection"""
import contextlib
import subprocess
import time

from bench import report
from bench.contenders import contenders, floor
from bench.measure import cpu_seconds, family
from bench.trees import gpu_machine
from support.exporter import UNPRIVILEGED

# GPUs, how it is started, and times less CPU. Without privileges it has no reader to wake.
TREES = {"1-GPU": (1, (), 4), "8-GPU": (8, (), 6), "1-GPU, no child": (1, UNPRIVILEGED, 4)}
LIVE_GOAL, IDLE_PROCESSES = 2, 300
PACES = {"back to back": {"rounds": 10, "burst": 100, "seconds": 0.06},
         "a second apart": {"rounds": 40, "burst": 1, "seconds": 1}}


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


def on_live_procfs(folder):
    with contextlib.ExitStack() as stack:
        for _ in range(IDLE_PROCESSES):
            sleeper = stack.enter_context(subprocess.Popen(["sleep", "600"]))
            stack.callback(sleeper.kill)
        pair = stack.enter_context(contenders(gpu_machine(folder / "live", 1), live=True))
        cost(pair, rounds=2, burst=25, seconds=1)
        seconds = cost(pair, **PACES["a second apart"])
        report.cpu_row(f"1-GPU, {IDLE_PROCESSES} processes", *seconds.values(), LIVE_GOAL)
        return len(family(pair[0].pid))


def run(folder):
    report.heading()
    on_trees(folder)
    print(f"  The exporter ran as {on_live_procfs(folder)} process(es), and all are counted.")
