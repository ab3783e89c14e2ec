"""Debian's 6.12 kernel and the DRM test driver built for it. Both are in the cache; nothing is installed."""
import hashlib
import lzma
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from real.rigs.cache import cached

FILES = Path(__file__).with_name("guest_files")
SERIES = "6.12"


def newest_release():
    """The point release is part of the packages' names."""
    names = subprocess.check_output(["apt-cache", "pkgnames", f"linux-image-{SERIES}."], text=True)
    releases = re.findall(r"^linux-image-([\d.]+\+deb[\d.+]+)-amd64$", names, re.MULTILINE)
    assert releases, f"apt knows no Debian kernel {SERIES} for amd64; try apt-get update"
    return max(releases, key=lambda release: [int(part) for part in re.findall(r"\d+", release)])


def unpack(folder):
    release = newest_release()
    with tempfile.TemporaryDirectory() as work:
        subprocess.run(["apt-get", "-q", "download", f"linux-image-{release}-amd64",
                        f"linux-kbuild-{release}", f"linux-headers-{release}-amd64",
                        f"linux-headers-{release}-common"], cwd=work, check=True)
        for package in Path(work).glob("*.deb"):
            subprocess.run(["dpkg-deb", "-x", package, folder], check=True)
    if not (folder / "lib").exists():
        (folder / "lib").symlink_to("usr/lib")
    subprocess.run(["/sbin/depmod", "-b", folder, f"{release}-amd64"], check=True)
    makefile = folder / f"usr/src/linux-headers-{release}-amd64/Makefile"
    makefile.write_text(makefile.read_text().replace("/usr/src", f"{folder}/usr/src"))
    (folder / "release").write_text(f"{release}-amd64")


class Kernel:
    def __init__(self):
        self.folder = cached(f"linux-{SERIES}", "release", unpack)
        self.release = (self.folder / "release").read_text()
        self.image = self.folder / f"boot/vmlinuz-{self.release}"

    def modules(self, *names):
        """The contents of stock modules and of what they need, in the order to load them."""
        plan = subprocess.check_output(["/sbin/modprobe", "-C", "/dev/null", "-d", self.folder, "-S",
                                        self.release, "--show-depends", "-a", *names], text=True)
        paths = dict.fromkeys(re.findall(r"^insmod (.*\.ko\.xz)", plan, re.MULTILINE))
        return [lzma.decompress(Path(path).read_bytes()) for path in paths]

    def test_driver(self):
        """The contents of testdrm.ko, which needs drm_shmem_helper."""
        sources = {"testdrm.c": FILES / "testdrm.c.in", "testdrm.h": FILES / "testdrm.h"}

        def build(folder):
            folder.mkdir()
            for name, source in sources.items():
                shutil.copy(source, folder / name)
            (folder / "Kbuild").write_text("obj-m := testdrm.o\n")
            # Our own make's variables must not reach the kernel's. BTF would need pahole.
            subprocess.run(["make", "-C", self.folder / f"usr/src/linux-headers-{self.release}",
                            f"M={folder}", "CONFIG_DEBUG_INFO_BTF_MODULES=", "modules"],
                           env={"PATH": "/usr/bin:/bin"}, check=True)

        digest = hashlib.sha256(b"".join(source.read_bytes() for source in sources.values())).hexdigest()
        built = cached(f"testdrm-{self.release}-{digest[:12]}", "testdrm.ko", build)
        return (built / "testdrm.ko").read_bytes()
