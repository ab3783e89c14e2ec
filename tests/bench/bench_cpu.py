"""CPU for one gzip scrape on a kept connection"""
import contextlib
import subprocess
import sys
import time
from pathlib import Path

from bench import report
from bench.contenders import contenders, floor
from bench.measure import cpu_seconds
from bench.trees import gpu_machine
from support.exporter import UNPRIVILEGED

# GPUs, how it is started, and times less CPU. Without privileges it has no reader to wake.
TREES = {"1-GPU": (1, (), 4), "8-GPU": (8, (), 6), "1-GPU, no child": (1, UNPRIVILEGED, 4)}
LIVE_GOAL, IDLE_PROCESSES = 2, 300
ISOLATED = Path(__file__).parents[2] / "scripts/isolated"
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


def on_live_procfs(path, work, goal=None):
    with contextlib.ExitStack() as stack:
        sleepers = []
        for _ in range(IDLE_PROCESSES):
            sleepers.append(stack.enter_context(subprocess.Popen(["sleep", "600"])))
            stack.callback(sleepers[-1].kill)
        machine = gpu_machine(path, 1)
        pair = stack.enter_context(contenders(machine, live=True))
        cost(pair, rounds=2, burst=25, seconds=1)
        seconds = cost(pair, **PACES["a second apart"])
        # Afterwards, or it would be one more active process to search.
        with floor(path.parent, machine, pair[0], [sleeper.pid for sleeper in sleepers]) as least:
            least.scrape()
            report.cpu_row(work, *seconds.values(), goal, cost([least], rounds=15, burst=1, seconds=1)[least])


def run(folder):
    report.heading()
    on_trees(folder)
    # In a PID namespace of its own, so that the figure does not depend on what else this machine runs.
    subprocess.check_call([ISOLATED, sys.executable, "-m", __name__, folder / "alone"])
    on_live_procfs(folder / "shared", "  and this machine's own")


if __name__ == "__main__":
    on_live_procfs(Path(sys.argv[1]), f"1-GPU, {IDLE_PROCESSES} idle processes", LIVE_GOAL)
