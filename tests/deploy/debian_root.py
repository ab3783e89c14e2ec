"""Minimal Debian trees, made by mmdebstrap and kept in the cache. Needs root."""
import hashlib
import os
import platform
import subprocess
from pathlib import Path

from real.rigs.cache import cached
from real.rigs.radv import debian_mirror

APT_OPTIONS = ("Acquire::http::Proxy", "Acquire::https::Proxy", "Acquire::Check-Valid-Until", "Acquire::Check-Date")


def debian_root(suite, include=()) -> Path:
    """The essential packages, apt and `include`. The tree is shared between runs: change only a copy."""
    packages = ",".join(sorted(include))

    def make(folder):
        assert os.geteuid() == 0, "making a Debian tree needs root"
        mirror = debian_mirror(platform.freedesktop_os_release()["VERSION_CODENAME"])
        options = subprocess.check_output(["apt-config", "dump", *APT_OPTIONS], text=True).splitlines()
        subprocess.run(["unshare", "--mount", "mmdebstrap", "--mode=root", "--variant=minbase",
                        *([f"--include={packages}"] if packages else []),
                        *(f"--aptopt={option}" for option in options), suite, folder, mirror],
                       stdin=subprocess.DEVNULL, check=True)

    return cached(f"debian-{suite}-{hashlib.sha256(packages.encode()).hexdigest()[:12]}", "etc/debian_version", make)
