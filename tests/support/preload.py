"""Libraries that are put under the program to make the C library fail it."""
import subprocess
from pathlib import Path

from support.exporter import BINARY

SANITIZED = any(mark in Path(BINARY).read_bytes() for mark in (b"__asan_init", b"__tsan_init"))


def build_preload(name, folder):
    """Compiles support/NAME.c, and returns the path to put in LD_PRELOAD."""
    library = folder / f"{name}.so"
    subprocess.run(["cc", "-O2", "-D_GNU_SOURCE", "-Wall", "-Werror", "-shared", "-fPIC", "-o", library,
                    Path(__file__).with_name(f"{name}.c"), "-ldl"], check=True)
    return str(library)
