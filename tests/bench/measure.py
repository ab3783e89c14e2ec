"""What a process costs, with all its threads and descendants."""
import contextlib
import os
import re
import subprocess
import time
from pathlib import Path


def build(name, folder):
    """Compiles one of the C programs in this folder."""
    if not (folder / name).exists():
        source = Path(__file__).with_name(f"{name}.c")
        subprocess.check_call(["cc", "-O2", "-D_GNU_SOURCE", "-o", folder / name, source])
    return folder / name


def stat(pid):
    """The fields of /proc/PID/stat from the third on."""
    return Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()


def family(pid):
    parents = {}
    for other in map(int, filter(str.isdigit, os.listdir("/proc"))):
        with contextlib.suppress(OSError):
            parents[other] = int(stat(other)[1])
    members = [pid]
    for member in members:
        members += [child for child, parent in parents.items() if parent == member]
    return members


def cpu_seconds(pid):
    """By each process's nanosecond clock. Children that have been reaped count too, though only in ticks."""
    total = 0
    for member in family(pid):
        clock = ~member << 3 | 2  # clock_getcpuclockid(3), which Python lacks
        total += time.clock_gettime_ns(clock) / 1e9
        total += sum(map(int, stat(member)[13:15])) / os.sysconf("SC_CLK_TCK")
    return total


def memory_bytes(pid):
    """The first process's RSS plus the anonymous RSS of the others, whose file pages are the same ones."""
    def size(member, key):
        # The figures in /proc/PID/status lag behind; these come from the page tables.
        return 1024 * int(re.search(rf"^{key}: +(\d+)", Path(f"/proc/{member}/smaps_rollup").read_text(),
                                    re.MULTILINE)[1])

    return size(pid, "Rss") + sum(size(member, "Anonymous") for member in family(pid)[1:])
