"""A real kernel under QEMU, with no KVM and no network. Tests drive a shell on its second serial port."""
import contextlib
import os
import re
import select
import shutil
import subprocess
import time

from real.rigs.kernel import FILES, Kernel
from support.exporter import BINARY


def install(root, program, name):
    """Copies a program to /bin, with the libraries that it needs."""
    (root / "bin").mkdir(parents=True, exist_ok=True)
    shutil.copy(program, root / "bin" / name)
    for library in re.findall(r"\s(/\S+) \(0x", subprocess.run(["ldd", program], capture_output=True,
                                                               text=True).stdout):
        copy = root / library[1:]
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(library, copy)


def install_actor(root):
    subprocess.run(["cc", "-O1", "-static", "-D_GNU_SOURCE", "-o", root / "bin/actor", FILES / "actor.c"],
                   check=True)


def pack_initramfs(root, init, modules):
    """Adds busybox, the script `init` and /modules/NN.ko to the folder `root`, and returns its archive."""
    install(root, "/bin/busybox", "busybox")
    shutil.copy(init, root / "init")
    (root / "init").chmod(0o755)
    (root / "modules").mkdir()
    for order, module in enumerate(modules):
        (root / f"modules/{order:02}.ko").write_bytes(module)
    archive = root.with_suffix(".cpio")
    subprocess.run(["chmod", "-R", "a+rX", root], check=True)
    subprocess.run(["cpio", "--quiet", "-o", "-H", "newc", "-R", "0:0", "-O", archive], cwd=root, check=True,
                   input=subprocess.check_output(["find", "."], cwd=root))
    return archive


class Guest:
    def __init__(self, process, console):
        self._process, self._console = process, console
        self._read_until(rb"ready\n", 120)

    def _read_until(self, ending, seconds):
        deadline, received, port = time.monotonic() + seconds, b"", self._process.stdout
        while not (found := re.search(ending + rb"\Z", received[-32:])):
            readable = select.select([port], [], [], max(0, deadline - time.monotonic()))[0]
            more = os.read(port.fileno(), 1 << 16) if readable else b""
            assert more, f"no answer after {received}:\n{self._console.read_text(errors='replace')}"
            received += more
        return received[:-len(found[0])].decode(), found

    def run(self, script, seconds=60):
        """Runs shell commands as root, and returns their output. A failure fails the test."""
        self._process.stdin.write(f"(set -e\n{script}\n) </dev/null; echo \"<status $?>\"\n".encode())
        self._process.stdin.flush()
        output, status = self._read_until(rb"<status (\d+)>\n", seconds)
        assert status[1] == b"0", f"{script}: {output}"
        return output


@contextlib.contextmanager
def boot(kernel, initramfs, parameters="", qemu_flags=()):
    """The guest must print `ready` on ttyS1, in raw mode, and then run a shell on it."""
    console = initramfs.with_name("console.log")
    command = ["qemu-system-x86_64", "-accel", "tcg", "-smp", "2", "-m", "768", "-nodefaults", "-nic", "none",
               "-display", "none", "-no-reboot", "-serial", f"file:{console}", "-serial", "stdio",
               "-kernel", kernel.image, "-initrd", initramfs,
               "-append", f"console=ttyS0 quiet panic=-1 mitigations=off {parameters}", *qemu_flags]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            yield Guest(process, console)
        finally:
            process.kill()


def boot_busybox(folder):
    """A guest with the test driver, cgroup v2, gpumem_exporter and the actor."""
    kernel, root = Kernel(), folder / "root"
    install(root, BINARY, "gpumem_exporter")
    install_actor(root)
    modules = [*kernel.modules("drm_shmem_helper"), kernel.test_driver()]
    return boot(kernel, pack_initramfs(root, FILES / "init", modules))
