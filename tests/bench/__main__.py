"""Runs the benchmarks named on the command line, or all. Each is a bench_NAME.py with a run(folder)."""
import argparse
import importlib
import tempfile
from pathlib import Path

names = sorted(path.stem.removeprefix("bench_") for path in Path(__file__).parent.glob("bench_*.py"))
parser = argparse.ArgumentParser(prog="make bench", usage="make bench [ARGS='NAME...']")
parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(names))
chosen = parser.parse_args().names or names
for name in set(chosen) - set(names):
    parser.error(f"there is no benchmark '{name}'; choose from: {', '.join(names)}")

for name in chosen:
    benchmark = importlib.import_module(f"bench.bench_{name}")
    print(f"\n{name}: {benchmark.__doc__}", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)  # root serves as another user
        benchmark.run(Path(folder))
