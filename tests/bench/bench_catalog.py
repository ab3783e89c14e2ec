"""the whole `catalog` command on 10,000 variants and two GPUs, median of 5 runs"""
import json
import statistics
import time

from support import GIB, MIB
from support.exporter import run as run_program
from support.machine import Machine

BACKENDS = "vulkan", "rocm", "cuda", "cpu"
MODELS = 2500
GOAL_SECONDS = 0.5


def run(folder):
    machine = Machine(folder / "machine")
    machine.kfd_node(machine.apu())
    machine.kfd_node(machine.discrete(), pool=24 * GIB)
    machine.icd()
    path = machine.write("catalog.json", json.dumps({"models": [
        {"alias": f"model-{i}", "variants": [
            {"id": f"model-{i}-{backend}", "backend": backend, "min_bytes": i * 32 * MIB} for backend in BACKENDS]}
        for i in range(MODELS)]}))
    for work, flags in ("table", []), ("JSON", ["--json"]):
        times = []
        for _ in range(5):
            started = time.perf_counter()
            output = run_program("catalog", path, machine.flag, "--all", *flags).stdout
            times.append(time.perf_counter() - started)
        assert all(output.count(f"-{backend}") == MODELS for backend in BACKENDS)
        took = statistics.median(times)
        print(f"  {work:<26}{took * 1000:>14.0f} ms  {GOAL_SECONDS} s or less: "
              f"{'met' if took <= GOAL_SECONDS else 'MISSED'}")
