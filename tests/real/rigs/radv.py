"""Real RADV with no GPU: Mesa's DRM shim plays the kernel. Both are unpacked in the cache, not installed."""
import platform
import shlex
import shutil
import subprocess
import sysconfig
import tempfile
from pathlib import Path

from real.rigs.cache import cached

PACKAGES = ["mesa-drm-shim", "mesa-vulkan-drivers", "libdrm2", "libdrm-amdgpu1"]
LIBRARIES = f"usr/lib/{sysconfig.get_config_var('MULTIARCH')}"
SHIM = f"{LIBRARIES}/libamdgpu_noop_drm_shim.so"
ADDRESS = "0000:04:00.0"  # where the shim says its device is


def debian_mirror(release):
    targets = subprocess.check_output(["apt-get", "indextargets", "--no-release-info", "--format",
                                       "$(REPO_URI)", f"Release: {release}", "Component: main"], text=True)
    # Third parties name their suites after Debian's releases too.
    mirrors = sorted(targets.split(), key=lambda uri: "debian" not in uri)
    assert mirrors, f"apt has no source for Debian {release}"
    return mirrors[0]


def unpack_mesa(folder):
    """Debian 12 has a shim for amdgpu only in backports, so apt gets a private list of sources."""
    release = platform.freedesktop_os_release()["VERSION_CODENAME"]
    suite = "bookworm-backports" if release == "bookworm" else release
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        (work / "lists/partial").mkdir(parents=True)
        (work / "sources.list").write_text(
            "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] "
            f"{debian_mirror(release)} {suite} main\n")
        apt = ["apt-get", "-q", f"-oDir::Etc::SourceList={work}/sources.list", "-oDir::Etc::SourceParts=-",
               f"-oDir::State::Lists={work}/lists", f"-oDir::Cache={work}"]
        subprocess.run([*apt, "update"], check=True)
        subprocess.run([*apt, "download", *(f"{package}/{suite}" for package in PACKAGES)], cwd=work,
                       check=True)
        for package in work.glob("*.deb"):
            subprocess.run(["dpkg-deb", "-x", package, folder], check=True)


def shimmed_vulkaninfo(folder, gpu):
    """Writes `folder`/vulkaninfo, which runs the real one on RADV and a shimmed `gpu`, such as gfx1150."""
    mesa = cached("mesa", SHIM, unpack_mesa)
    manifest = next(mesa.glob("usr/share/vulkan/icd.d/radeon_icd*.json"))
    real = shutil.which("vulkaninfo")
    assert real, "vulkaninfo is not installed"
    command = ["/usr/bin/env", "-i", f"LD_LIBRARY_PATH={mesa / LIBRARIES}", f"LD_PRELOAD={mesa / SHIM}",
               f"AMDGPU_GPU_ID={gpu}", f"VK_DRIVER_FILES={manifest}", "MESA_SHADER_CACHE_DISABLE=true", real]
    folder.mkdir(exist_ok=True)
    script = folder / "vulkaninfo"
    script.write_text(f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n')
    script.chmod(0o755)
    return script
