"""Made-up machines: file trees laid out as the kernel lays out /sys and /proc."""
import contextlib
import mmap
import os
import shutil
from pathlib import Path

from support import GIB, KIB, MIB

PAGE = mmap.PAGESIZE
KFD = "sys/devices/virtual/kfd/kfd"
COMPUTE, SDMA = 0, 1


class Folder:
    """A folder whose files change atomically, so that a running exporter never sees half of one."""

    def __init__(self, path):
        self.path = Path(path)
        self.mkdir("")

    def mkdir(self, name):
        path = self.path / name
        for folder in reversed([path, *path.parents]):
            if not folder.exists():
                folder.mkdir()
                folder.chmod(0o755)
        return path

    def _replace(self, name, create):
        path = self.path / name
        draft = self.mkdir(Path(name).parent) / f".{path.name}.new"
        create(draft)
        draft.replace(path)
        return path

    def write(self, name, content, mode=0o644):
        """Writes bytes and text as they are, and a number with the kernel's newline."""
        if isinstance(content, int):
            content = f"{content}\n"

        def create(draft):
            draft.write_bytes(content if isinstance(content, bytes) else content.encode())
            draft.chmod(mode)
        return self._replace(name, create)

    def symlink(self, name, text):
        return self._replace(name, lambda draft: draft.symlink_to(text))

    def link(self, name, target):
        """A relative link to a path, as sysfs makes them."""
        return self.symlink(name, os.path.relpath(target, (self.path / name).parent))

    def remove(self, name):
        path = self.path / name
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink()

    @contextlib.contextmanager
    def hanging(self, name):
        """A FIFO stands in for the file. Afterwards the file is back and any reader is released."""
        content = (self.path / name).read_bytes()
        fifo = self._replace(name, os.mkfifo)
        hidden = fifo.with_name(f".{fifo.name}.fifo")
        os.link(fifo, hidden)
        try:
            yield
        finally:
            self.write(name, content)
            os.close(os.open(hidden, os.O_RDWR))
            hidden.unlink()


class Device(Folder):
    """A device's sysfs folder. `address` is its `device` label."""

    def __init__(self, path, address):
        super().__init__(path)
        self.address = address
        self.card = self.render_minor = self.gpu_id = None
        self.links = []

    def counters(self, **values):
        """Sets mem_info_* files: counters(gtt_used=4096)."""
        for name, value in values.items():
            self.write(f"mem_info_{name}", value)


class Machine(Folder):
    """Starts as a host with RAM and no GPU. Pass `machine.flag` to the program."""

    def __init__(self, path, total=64 * GIB, available=48 * GIB):
        super().__init__(path)
        self.flag = f"--path.rootfs={self.path}"
        self.devices = []
        self.memory = {}
        self.meminfo(MemTotal=total, MemFree=available // 2, MemAvailable=available, SwapTotal=8 * GIB,
                     SwapFree=7 * GIB, AnonPages=512 * MIB, Shmem=128 * MIB)
        self.vmstat(oom_kill=0)
        self.pressure(full_us=0)
        self.mkdir("sys/class/drm")

    def meminfo(self, **lines):
        """Changes lines of /proc/meminfo, given in bytes. None takes a line away."""
        self.memory.update(lines)
        self.write("proc/meminfo", "".join(f"{key + ':':<16}{size // KIB:>8} kB\n"
                                           for key, size in self.memory.items() if size is not None))

    def vmstat(self, oom_kill):
        self.write("proc/vmstat", f"nr_free_pages 1000\npswpin 0\npswpout 0\noom_kill {oom_kill}\n")

    def pressure(self, full_us):
        self.write("proc/pressure/memory", "".join(
            f"{kind} avg10=0.00 avg60=0.00 avg300=0.00 total={total}\n"
            for kind, total in (("some", 2 * full_us), ("full", full_us))))

    def lxcfs(self):
        self.write("proc/self/mountinfo", "21 20 0:5 / /proc rw - proc proc rw\n"
                                          "22 21 0:41 /proc/meminfo /proc/meminfo rw - fuse.lxcfs lxcfs rw\n")

    def ttm_limit(self, size, module="ttm"):
        self.write(f"sys/module/{module}/parameters/pages_limit", size // PAGE)

    def ttm_pool(self, size):
        self.write("sys/kernel/debug/ttm/page_pool",
                   f"wc\t:        0\nuc\t:        0\n\ntotal\t: {size // PAGE:>8} of  8000000\n")

    def _add(self, bus, folder, address, driver, uevent, card, render):
        device = Device(self.path / "sys/devices" / folder / address, address)
        device.write("uevent", (f"DRIVER={driver}\n" if driver else "") + uevent)
        device.write("power/runtime_status", "active\n")
        device.link("subsystem", self.mkdir(f"sys/bus/{bus}"))
        device.links.append(self.link(f"sys/bus/{bus}/devices/{address}", device.path))
        if driver:
            device.link("driver", self.mkdir(f"sys/bus/{bus}/drivers/{driver}"))
        if driver and card is not False:
            self._add_nodes(device, card, render)
        self.devices.append(device)
        return device

    def _add_nodes(self, device, card, render):
        def lowest_free(first, taken):
            return min(set(range(first, first + len(taken) + 1)) - set(taken))

        card = lowest_free(0, [d.card for d in self.devices]) if card is None else card
        device.card, nodes = card, {f"card{card}": card}
        if render is not False:
            device.render_minor = render or lowest_free(128, [d.render_minor for d in self.devices])
            nodes = {f"renderD{device.render_minor}": device.render_minor, **nodes}
        for node, minor in nodes.items():
            device.write(f"drm/{node}/dev", f"226:{minor}\n")
            device.link(f"drm/{node}/device", device.path)
        for node in nodes:
            device.links.append(self.link(f"sys/class/drm/{node}", device.path / "drm" / node))

    def pci(self, address, driver, pci_id, card=None, render=None, pci_class=0x30000):
        """Any PCI device. Card and render minor default to the lowest free; False leaves them out."""
        uevent = (f"PCI_CLASS={pci_class:X}\nPCI_ID={pci_id.upper()}\nPCI_SLOT_NAME={address}\n"
                  f"MODALIAS=pci:v0000{pci_id[:4].upper()}d0000{pci_id[5:].upper()}\n")
        return self._add("pci", "pci0000:00", address, driver, uevent, card, render)

    def platform(self, name="fb000000.gpu", driver="panthor", card=None, render=None):
        return self._add("platform", "platform", name, driver, f"MODALIAS=platform:{name}\n", card, render)

    def _amdgpu(self, address, pci_id, nodes, **counters):
        device = self.pci(address, "amdgpu", pci_id, **nodes)
        device.counters(vis_vram_total=counters["vram_total"], vis_vram_used=counters["vram_used"],
                        preempt_used=0, **counters)
        return device

    def apu(self, address="0000:c5:00.0", gtt_total=32 * GIB, gtt_used=8 * GIB, vram_total=512 * MIB,
            vram_used=128 * MIB, core=(11, 5, 1), pci_id="1002:1586", **nodes):
        """An amdgpu APU, by default a Strix Halo."""
        device = self._amdgpu(address, pci_id, nodes, gtt_total=gtt_total, gtt_used=gtt_used,
                              vram_total=vram_total, vram_used=vram_used)
        self.hwmon(device, in0_label="vddgfx\n", in1_label="vddnb\n")
        self.graphics_core(device, core)
        return device

    def discrete(self, address="0000:03:00.0", gtt_total=32 * GIB, gtt_used=64 * MIB, vram_total=24 * GIB,
                 vram_used=6 * GIB, core=(11, 0, 0), pci_id="1002:744c", **nodes):
        """An amdgpu card, by default a Navi 31."""
        device = self._amdgpu(address, pci_id, nodes, gtt_total=gtt_total, gtt_used=gtt_used,
                              vram_total=vram_total, vram_used=vram_used)
        device.write("board_info", "type : cem\n")
        self.hwmon(device, in0_label="vddgfx\n")
        self.graphics_core(device, core)
        return device

    def intel(self, address="0000:00:02.0", driver="i915", pci_id="8086:46a6", **nodes):
        return self.pci(address, driver, pci_id, **nodes)

    def nvidia(self, address="0000:01:00.0", pci_id="10de:2704", **nodes):
        return self.pci(address, "nvidia", pci_id, **nodes)

    def driverless(self, address="0000:c5:00.0", pci_id="1002:1586"):
        return self.pci(address, None, pci_id)

    def unplug(self, device):
        for link in device.links:
            link.unlink()
        shutil.rmtree(device.path)
        self.devices.remove(device)

    def graphics_core(self, device, core):
        if core:
            for name, number in zip(("major", "minor", "revision"), core):
                device.write(f"ip_discovery/die/0/11/0/{name}", number)
            device.symlink("ip_discovery/die/0/GC", "11")

    def hwmon(self, device, **files):
        """Adds files to the device's hwmon folder."""
        name = f"hwmon{device.card}"
        for file, content in {"name": "amdgpu\n", **files}.items():
            device.write(f"hwmon/{name}/{file}", content)
        device.link(f"hwmon/{name}/device", device.path)
        link = self.link(f"sys/class/hwmon/{name}", device.path / "hwmon" / name)
        if link not in device.links:
            device.links.append(link)

    def kfd(self):
        """KFD's folder, with no process yet."""
        self.mkdir(f"{KFD}/proc")
        self.link("sys/class/kfd/kfd", self.path / KFD)
        return Folder(self.path / KFD)

    def kfd_node(self, device, pool=32 * GIB, **properties):
        """Makes the device a KFD node, by default with a Strix Halo's properties."""
        kfd = self.kfd()
        kfd.write("topology/nodes/0/gpu_id", 0)
        kfd.write("topology/nodes/0/properties", "cpu_cores_count 32\nsimd_count 0\n")
        number = len(list((kfd.path / "topology/nodes").iterdir()))
        domain, bus, slot, function = (int(part, 16) for part in device.address.replace(".", ":").split(":"))
        properties = {"cpu_cores_count": 0, "simd_count": 80, "simd_per_cu": 2, "gfx_target_version": 110501,
                      "location_id": bus << 8 | slot << 3 | function, "domain": domain,
                      "drm_render_minor": device.render_minor, "num_cp_queues": 8, **properties}
        device.gpu_id = 40000 + number
        node = Folder(kfd.path / f"topology/nodes/{number}")
        node.write("gpu_id", device.gpu_id)
        node.write("mem_banks/0/properties", f"heap_type 1\nsize_in_bytes {pool}\n")
        node.write("properties", "".join(f"{key} {value}\n" for key, value in properties.items()))
        return node

    def kfd_process(self, pid, device, compute=1, sdma=0, vram=0):
        """Opens queues on a KFD node. Call it again for the same process's second device."""
        process = Folder(self.kfd().path / f"proc/{pid}")
        process.write(f"vram_{device.gpu_id}", vram)
        first = len(list(process.mkdir("queues").iterdir()))
        for number, kind in enumerate([COMPUTE] * compute + [SDMA] * sdma, first):
            for name, value in (("gpuid", device.gpu_id), ("size", MIB), ("type", kind)):
                process.write(f"queues/{number}/{name}", str(value))
        return process
