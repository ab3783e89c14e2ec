"""CPU for one gzip scrape on a kept connection"""
import contextlib
import time

from bench import report
from bench.contenders import contenders
from bench.measure import cpu_seconds
from bench.trees import gpu_machine

GOALS = {1: 4, 8: 6}  # GPUs: times less CPU


def cost(players, rounds, burst, pause):
    """CPU per scrape for each. They take turns, so that a change in the machine's pace touches all alike."""
    before = [cpu_seconds(player.pid) for player in players]
    for _ in range(rounds):
        for player in players:
            for _ in range(burst):
                player.scrape()
            time.sleep(pause)
    return {player: (cpu_seconds(player.pid) - start) / (rounds * burst)
            for player, start in zip(players, before)}


def run(folder):
    with contextlib.ExitStack() as stack:
        pairs = {gpus: stack.enter_context(contenders(gpu_machine(folder / str(gpus), gpus)))
                 for gpus in GOALS}
        players = [player for pair in pairs.values() for player in pair]
        cost(players, rounds=1, burst=50, pause=0.01)  # warms up
        report.heading()
        for pace, plan in (("back to back", {"rounds": 10, "burst": 100, "pause": 0.01}),
                           ("a second apart", {"rounds": 30, "burst": 1, "pause": 1 / len(players)})):
            seconds = cost(players, **plan)
            for gpus, (ours, peer) in pairs.items():
                report.cpu_row(f"{gpus}-GPU, {pace}", seconds[ours], seconds[peer], GOALS[gpus])
