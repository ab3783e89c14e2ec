"""Made-up machines: file trees laid out as the kernel lays out /sys and /proc."""
import contextlib
import hashlib
import itertools
import json
import mmap
import os
import shutil
import struct
from pathlib import Path

from support import GIB, KIB, MIB

PAGE = mmap.PAGESIZE
KFD = "sys/devices/virtual/kfd/kfd"
COMPUTE, SDMA = 0, 1
SESSION = "/user.slice/user-1000.slice/session-3.scope"
USER_MANAGER = "/user.slice/user-1000.slice/user@1000.service"
# What each driver's fdinfo calls host RAM and the device's own memory. Others say "memory".
REGIONS = {"amdgpu": ("gtt", "vram"), "i915": ("system0", "local0"), "xe": ("gtt", "vram0")}


def container_id(name):
    return hashlib.sha256(name.encode()).hexdigest()


def gpu_metrics(version, size, words=None, longs=None):
    """A table as amdgpu makes it: all ones but for the 16-bit `words` and 32-bit `longs`, by offset."""
    table = bytearray(struct.pack("<HBB", size, *version).ljust(size, b"\xff"))
    for code, fields in ("<H", words), ("<I", longs):
        for offset, value in (fields or {}).items():
            struct.pack_into(code, table, offset, value)
    return bytes(table)


def halo_metrics(busy=87, ticks=(0, 5210, 340, 1275, 0, 0, 0)):
    """Format 3.0: 71.25 and 64.5 degrees, 84.3 W, and graphics, fabric and memory at 2750, 2000, 1000 MHz."""
    return gpu_metrics((3, 0), 264, {4: 7125, 6: 6450, 42: busy, 174: 2750, 182: 2000, 186: 1000},
                       {112: 84300, **dict(zip(range(228, 256, 4), ticks))})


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

    def __init__(self, path, address, driver):
        super().__init__(path)
        self.address, self.driver = address, driver
        self.client_ids = itertools.count(1)
        self.card = self.render_minor = self.gpu_id = None
        self.links = []

    def counters(self, **values):
        """Sets mem_info_* files: counters(gtt_used=4096)."""
        for name, value in values.items():
            self.write(f"mem_info_{name}", value)


class Process(Folder):
    """A process's folder in /proc."""

    def __init__(self, path):
        super().__init__(path)
        self.pid = int(self.path.name)
        self.descriptors = itertools.count(3)

    def open(self, target, fdinfo):
        """Adds a descriptor with the given fdinfo text, and returns its number."""
        fd = next(self.descriptors)
        self.write(f"fdinfo/{fd}", fdinfo)
        self.symlink(f"fd/{fd}", target)
        return fd

    def client(self, device, gtt=0, vram=0, shared=0, client_id=None):
        """Opens the render node. `shared` is a part of `gtt`. Repeat a `client_id` for a dup or a fork."""
        keys = {"driver": device.driver, "client-id": client_id or next(device.client_ids)}
        if ":" in device.address:
            keys["pdev"] = device.address
        for region, size, part in zip(REGIONS.get(device.driver, ["memory"]), (gtt, vram), (shared, 0)):
            for key, value in (("total", size), ("shared", part), ("resident", size)):
                keys[f"{key}-{region}"] = f"{value // KIB} KiB" if value and value % KIB == 0 else value
        return self.open(f"/dev/dri/renderD{device.render_minor}", "pos:\t0\nflags:\t02100002\n" + "".join(
            f"drm-{key}:\t{value}\n" for key, value in keys.items()))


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
        self.podman_lists = {}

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

    def icd(self, name="radeon", top=""):
        """Installs a Vulkan driver's manifest. `top` is a container's root, such as proc/PID/root/."""
        manifest = {"file_format_version": "1.0.0", "ICD": {"library_path": f"libvulkan_{name}.so"}}
        self.write(f"{top}usr/share/vulkan/icd.d/{name}_icd.json", json.dumps(manifest) + "\n")

    def ttm_limit(self, size, module="ttm"):
        self.write(f"sys/module/{module}/parameters/pages_limit", size // PAGE)

    def ttm_pool(self, size, module="ttm"):
        self.write(f"sys/kernel/debug/{module}/page_pool",
                   f"wc\t:        0\nuc\t:        0\n\ntotal\t: {size // PAGE:>8} of  8000000\n")

    def _add(self, bus, folder, address, driver, uevent, card, render):
        device = Device(self.path / "sys/devices" / folder / address, address, driver)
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

    def process(self, pid, name, cgroup=SESSION, arguments=(), parent=1, uid=1000, anon=0, shmem=0, swap=0,
                state="S", flags=0x400100):
        """A process with no descriptor yet. Its name is text or bytes; `arguments` follow the program."""
        name = os.fsencode(name)
        process = Process(self.path / f"proc/{pid}")
        process.mkdir("fd")
        process.write("comm", name + b"\n")
        process.write("cmdline", b"".join(os.fsencode(word) + b"\0" for word in (name, *arguments)))
        fields = [state, parent, pid, pid, 0, -1, flags, *[0] * 8, 20, 0, 1, 0, 1000 + pid, *[0] * 30]
        process.write("stat", b"%d (%s) %s\n" % (pid, name, " ".join(map(str, fields)).encode()))
        sizes = {"VmRSS": anon + shmem + MIB, "RssAnon": anon, "RssFile": MIB, "RssShmem": shmem,
                 "VmSwap": swap}
        lines = [f"State:\t{state}", f"Pid:\t{pid}", f"PPid:\t{parent}", "Uid:" + f"\t{uid}" * 4,
                 *(f"{key}:\t{size // KIB:>8} kB" for key, size in sizes.items()), ""]
        escaped = name.replace(b"\\", b"\\\\").replace(b"\n", b"\\n")
        process.write("status", b"Name:\t%s\n%s" % (escaped, "\n".join(lines).encode()))
        process.write("cgroup", f"0::{cgroup}\n")
        return process

    def cgroup(self, path, current=None, limit="max"):
        """Gives a cgroup its charge and limit, and returns the path. Ancestors start with no limit."""
        root = Folder(self.path / "sys/fs/cgroup")
        root.write("cgroup.controllers", "cpu memory pids\n")
        own = Path(path.lstrip("/"))
        for folder in [*own.parents][:-1]:
            if not (root.path / folder / "memory.max").exists():
                root.write(folder / "memory.max", "max\n")
        root.write(own / "memory.max", f"{limit}\n")
        if current is not None:
            root.write(own / "memory.current", current)
        return path

    def dmem(self, path, device, current, limit="max"):
        region = f"drm/{device.address}/{REGIONS[device.driver][1]}"
        self.write(f"sys/fs/cgroup{path}/dmem.current", f"{region} {current}\n")
        self.write(f"sys/fs/cgroup{path}/dmem.max", f"{region} {limit}\n")

    # Each of these makes a workload's cgroup and name files, and returns the path to pass to process().

    def service(self, name, current=0, limit="max"):
        return self.cgroup(f"/system.slice/{name}", current, limit)

    def docker(self, name, current=0, limit="max", path="/system.slice/docker-{id}.scope", env=()):
        identity = container_id(name)
        self.write(f"var/lib/docker/containers/{identity}/config.v2.json",
                   json.dumps({"ID": identity, "Config": {"Env": list(env)}, "Name": f"/{name}"}) + "\n")
        return self.cgroup(path.format(id=identity), current, limit)

    def podman(self, name, current=0, limit="max", path="/machine.slice/libpod-{id}.scope",
               store="var/lib/containers/storage", file="containers.json"):
        listing = f"{store}/overlay-containers/{file}"
        self.podman_lists.setdefault(listing, []).append({"id": container_id(name), "names": [name]})
        self.write(listing, json.dumps(self.podman_lists[listing]))
        return self.cgroup(path.format(id=container_id(name)), current, limit)

    def pod(self, name, current=0, limit="max",
            path="/kubepods.slice/kubepods-pod{uid}.slice/cri-containerd-{id}.scope"):
        """`name` is namespace/pod/container."""
        namespace, pod, container = name.split("/")
        identity, uid = container_id(name), container_id(pod)[:8] + "_0000_4000_8000_000000000000"
        self.symlink(f"var/log/containers/{pod}_{namespace}_{container}-{identity}.log",
                     f"/var/log/pods/{namespace}_{pod}_{uid}/{container}/0.log")
        return self.cgroup(path.format(id=identity, uid=uid), current, limit)
