"""Actors in the guest's cgroups, and the exporter that watches them."""
import itertools
import json

from support.exporter import OPENMETRICS, wait_for
from support.scrape import Scrape

PAGE = 4096
CGROUPS = "/sys/fs/cgroup"
URL = "http://127.0.0.1:10488"
SCRAPE = f"wget -q -O - --header 'Accept: {OPENMETRICS}' {URL}/metrics"
CAP_DAC_READ_SEARCH, CAP_SYS_PTRACE = 1 << 2, 1 << 19


class Actor:
    """Runs guest_files/actor.c's steps up to the first `pause`. `pid` is the process that paused."""
    serial = itertools.count()

    def __init__(self, guest, steps):
        self.guest, self.output, self.pauses = guest, f"/tmp/actor{next(self.serial)}", 0
        self.first_pid = int(guest.run(f": >{self.output}; actor {steps} >>{self.output} 2>&1 & echo $!"))
        self._await_pause()

    def _await_pause(self):
        self.pauses += 1
        lines = wait_for(lambda: self.guest.run(f"cat {self.output}").splitlines()[self.pauses - 1:], 30)
        assert lines[0].isdigit(), lines
        self.pid = int(lines[0])

    def go_on(self):
        self.guest.run(f"kill -USR1 {self.pid}")
        self._await_pause()


class Stage:
    def __init__(self, guest):
        self.guest = guest
        # Whatever a test starts is in some cgroup, so that `clear` finds it.
        guest.run(f"mkdir {CGROUPS}/backstage")

    def cgroup(self, path):
        """Makes a cgroup with the memory controller, and returns `path`."""
        folder = CGROUPS
        for name in path.split("/"):
            self.guest.run(f"echo +memory >{folder}/cgroup.subtree_control; mkdir -p {folder}/{name}")
            folder += f"/{name}"
        return path

    def service(self, name):
        return self.cgroup(f"system.slice/{name}.service")

    def act(self, steps):
        return Actor(self.guest, f"join backstage {steps}")

    def kill(self, pid, zombie=False):
        """Returns when the process has been reaped or, if its parent never does that, is a zombie."""
        done = f"grep -q '^State:.Z' /proc/{pid}/status" if zombie else f"[ ! -e /proc/{pid} ]"
        self.guest.run(f"kill -KILL {pid}; until {done}; do usleep 10000; done")

    def charge(self, cgroup):
        return int(self.guest.run(f"cat {CGROUPS}/{cgroup}/memory.current"))

    def serve(self, steps="", wrapper=""):
        """Starts the exporter after the actor's `steps`. Emulation is slow, hence the timeout."""
        self.guest.run(f"{wrapper} actor join backstage {steps} exec gpumem_exporter serve"
                       " --scrape.timeout=30s >/tmp/serve.log 2>&1 &\n"
                       f"until wget -q -O /dev/null {URL}/-/healthy 2>/dev/null; do\n"
                       "kill -0 $! || { cat /tmp/serve.log; exit 1; }; usleep 50000; done")

    def scrape(self):
        return Scrape(self.guest.run(SCRAPE).encode(), openmetrics=True)

    def snapshot(self):
        return json.loads(self.guest.run(f"wget -q -O - {URL}/api/v1/snapshot"))

    def searched(self):
        """A scrape late enough to look for new holders, which happens at most once a second."""
        self.guest.run("usleep 1050000")
        return self.scrape()

    def clear(self):
        """Ends every actor and exporter in the guest, and removes their cgroups."""
        self.guest.run(f"""
            mount -o remount,hidepid=0 /proc
            for group in {CGROUPS}/*/; do echo 1 >$group/cgroup.kill; done
            until rmdir $(find {CGROUPS}/*/ -depth -type d) 2>/dev/null; do usleep 20000; done""")
