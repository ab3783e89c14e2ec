"""The README's steps, on what is committed, in a minimal Debian with only git and make added."""
import os
import re
import shutil
import subprocess
import urllib.request

import pytest

from deploy.debian_root import debian_root
from support import REPO
from support.exporter import wait_for
from support.scrape import Scrape

# Not chroot, inside which the kernel refuses the user namespaces that some tests make.
ENTER = """
mount --bind "$0" "$0"; cd "$0"
mount -t proc proc proc; mount -t sysfs -o ro sysfs sys
mount -t devpts -o newinstance,ptmxmode=666 devpts dev/pts; mount -t tmpfs tmpfs dev/shm
pivot_root . mnt; umount -l /mnt; cd /clone
sh -ec "$1"; exit
"""
QUIET = "--no-collector.discovery"


class Debian:
    def __init__(self, suite, folder):
        self.root, self.log = folder / "root", folder / "log"
        subprocess.run(["cp", "-a", debian_root(suite, ["git", "make"]), self.root], check=True)
        for name in "etc/hosts", "etc/resolv.conf":
            shutil.copy(f"/{name}", self.root / name)
        subprocess.run(["git", "clone", "-q", "--no-hardlinks", REPO, self.root / "clone"], check=True)

    def start(self, script):
        proxies = {name: value for name, value in os.environ.items() if name.lower().endswith("_proxy")}
        with open(self.log, "w") as log:
            return subprocess.Popen(["unshare", "--mount", "--pid", "--kill-child", "sh", "-ec", ENTER, self.root,
                                     script], stdin=subprocess.DEVNULL, stdout=log, stderr=log,
                                    env={"PATH": "/usr/local/bin:/usr/sbin:/usr/bin", "HOME": "/root", **proxies})

    def output(self):
        return self.log.read_text(errors="replace")

    def run(self, script):
        assert self.start(script).wait() == 0, self.output()[-8000:]
        return self.output()


@pytest.fixture
def debian(request, tmp_path):
    made = Debian(getattr(request, "param", "bookworm"), tmp_path)
    yield made
    shutil.rmtree(made.root)


def test_make_run_serves_and_an_installed_copy_needs_no_checkout(debian):
    with debian.start(f"make run ARGS='--web.listen-address=127.0.0.1:0 {QUIET}'") as make:
        try:
            found = wait_for(lambda: re.search(r"listening on (http://[\d.:]+)\D", debian.output())
                             or make.poll() is not None, 900)
            assert found is not True, debian.output()[-8000:]
            with urllib.request.urlopen(f"{found[1]}/metrics") as reply:
                scrape = Scrape(reply.read())
        finally:
            make.kill()
    assert scrape.get("host_memory_size_bytes") == os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGESIZE")

    debian.run("make install; cd /; rm -rf /clone; mkdir /clone /empty")
    hint = debian.run(f"gpumem_exporter status --path.sysfs=/empty {QUIET} || true")
    command = re.search(r"gpumem_exporter status --replay \S+", hint)[0]
    assert "0000:c5:00.0" in debian.run(f"setpriv --reuid=65534 --regid=65534 --clear-groups {command}")


def test_make_test_passes(debian):
    assert len(re.findall(r"^100%: Checks: [1-9]", debian.run("make test"), re.MULTILINE)) == 2


@pytest.mark.parametrize("debian", ["trixie"], indirect=True)
def test_debian_13_builds_the_package_and_passes_the_unit_tests(debian):
    assert re.search(r"^100%: Checks: [1-9]", debian.run("make deb"), re.MULTILINE)
    contents = debian.run("dpkg-deb -c build/deb/gpumem-exporter_*.deb")
    assert "./usr/lib/systemd/system/gpumem-exporter.service" in contents
