"""Downloads, kept between runs."""
import fcntl
import os
import shutil
import subprocess
from pathlib import Path

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "gpumem_exporter"


def cached(name, product, fill):
    """The folder `name`, made by `fill(folder)` unless it already holds the file `product`."""
    folder, unfinished = CACHE / name, CACHE / f"{name}.unfinished"
    CACHE.mkdir(parents=True, exist_ok=True)
    with open(CACHE / f"{name}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if unfinished.exists() or not (folder / product).exists():
            # A conda environment cannot be made aside and renamed, so a marker tells of an interrupted one.
            unfinished.touch()
            shutil.rmtree(folder, ignore_errors=True)
            fill(folder)
            unfinished.unlink()
    return folder


def conda_program(name, package, program):
    """A program from conda-forge. Each gets its own environment: Ollama's and llama.cpp's libraries clash."""
    def create(folder):
        subprocess.run(["micromamba", "create", "-y", "-q", "-p", folder, "-c", "conda-forge", package],
                       check=True)

    return cached(name, f"bin/{program}", create) / "bin" / program
