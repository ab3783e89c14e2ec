"""Every fault on every file and folder that a scrape of a rich machine reads, and on its cards and servers."""
import contextlib
import itertools
import os
import re
import stat
import urllib.parse

import pytest

from support import MIB
from support.exporter import UNPRIVILEGED, run, serve, wait_for
from support.mock_server import MockServer, hang_up, ollama_routes, reply
from support.preload import build_preload
from support.rich import APU, CARD, add_card, damage, figures

HURRY = {"X-Prometheus-Scrape-Timeout-Seconds": "0.05"}
HELD = "device_(un)?attributed|workload_|model_(used|host)|tenant_used"
HEADROOM = "device_(limit_)?headroom|host_ledger"
SENSORS = "device_(busy|clock|power|temperature|throttle)"
QUEUES = "device_(queue|compute|wgp)|workload_queues"
DEVICE = f"device_|vulkan_|host_ledger|{HELD}"
# The first pattern that matches a path gives the families that it may cost, those that may truly take another
# value if it is not there, and those that may whatever its fault. What matches none may cost nothing.
COSTS = [
    (r"proc$|proc/self/mountinfo", f"host_|{HEADROOM}|{HELD}", HELD, ""),
    (r"proc/meminfo", f"host_(memory_(size|available)|cma|swap)|{HEADROOM}", "", ""),
    (r"proc/vmstat", "host_oom", "", ""),
    (r"proc/pressure", "host_memory_stalled", "", ""),
    (r"proc/\d+/fd$", HELD, HELD, ""),
    (r"proc/\d+/cgroup|var/", HELD, "", "workload_"),  # it goes by its process's name or its container's ID
    (r"proc/\d+/", HELD, "", ""),
    (r"sys/class/drm|.*/(drm|uevent)$|.*/pci.ids", DEVICE, DEVICE, "device_info"),
    (r".*/mem_info_", f"device_(used|size|unattributed)|vulkan_|model_claimed_host|{HEADROOM}", "", ""),
    (r".*/runtime_status", f"{SENSORS}|{HELD}", "", ""),
    (r".*/(hwmon|gpu_metrics|gpu_busy_percent|power/)", SENSORS, "", ""),
    (r".*/kfd/proc$", f"{QUEUES}|{HELD}", QUEUES, ""),
    (r".*/kfd/", QUEUES, QUEUES, ""),
    (r"sys/fs/cgroup/", "workload_(cgroup|footprint|dmem)", "", ""),
    (r".*/page_pool", "ttm_pool|host_ledger", "", "device_limit_headroom"),  # host_ram is then a lower bound
    (r".*/pages_limit", f"ttm_limit|{HEADROOM}", "device_headroom", ""),
    ("", "", "", ""),
]


def what_is_read(rich, capture):
    """{path in the tree: the file or folder that it leads to}, by a capture's account."""
    run("capture", capture, *rich.flags, "--scrape.timeout=20s")
    manifest = next(path for path in capture.iterdir() if path.is_file() and path.read_text().startswith("capture "))
    names = [urllib.parse.unquote(name) for name in re.findall(r"^(?:read|list) (\S+) ok", manifest.read_text(), re.M)]
    names += [str(path.relative_to(capture)) for path in capture.glob("*/**/*") if path.is_file()]
    paths = {(rich.machine.path / name).resolve() for name in names}
    return {str(path.relative_to(rich.machine.path)): path for path in sorted(paths) if path.exists()}


@contextlib.contextmanager
def replaced(path, create=None):
    aside = path.with_name(f".{path.name}.aside")
    path.rename(aside)
    if create:
        create(path)
    yield
    if create:
        (path.rmdir if path.is_dir() else path.unlink)()
    aside.rename(path)


@contextlib.contextmanager
def with_mode(path, mode):
    usual = path.stat().st_mode
    path.chmod(mode)
    yield
    path.chmod(stat.S_IMODE(usual) if path.is_file() else 0o755)


def huge(path):
    path.write_bytes(b"1" * 100000)
    os.truncate(path, 17 * MIB)


# The last two modes mean something to support/failing_reads.c.
FAULTS = {
    "absent": replaced,
    "empty": lambda path: replaced(path, type(path).mkdir if path.is_dir() else type(path).touch),
    "garbage": lambda path: replaced(path, lambda new: new.write_bytes(b"12\xff garbage\n")),
    "huge": lambda path: replaced(path, huge),
    "denied": lambda path: with_mode(path, 0),
    "vanishing": lambda path: with_mode(path, 0o5755),
    "hanging": lambda path: with_mode(path, 0o6755),
}


def renew_setup(machine):
    """Facts about the set-up stand for some seconds, or until a card comes or goes. This one is no GPU."""
    if machine.devices[-1].driver == "simple-framebuffer":
        machine.unplug(machine.devices[-1])
    else:
        machine.platform("framebuffer.0", "simple-framebuffer", card=9, render=False)


def forget_cards(server, rich):
    """What is read only when a card is first seen will be read again."""
    links = rich.machine.path / "sys/class/drm"
    with replaced(links):
        server.request("/metrics")


def overreach(name, missing, healthy, now):
    """The series that changed and should not have. Findings follow from the figures."""
    def outside(keys, *patterns):
        return {key for key in keys if not re.match("|".join(filter(None, ["finding", *patterns])), key[0])}

    lost, if_missing, always = next(costs for pattern, *costs in COSTS if re.match(pattern, name))
    unknown, gone, other = damage(healthy, now)
    return {f"{key[0]}{sorted(key[1])} = {now.get(key)}"
            for key in outside(unknown | gone, lost) | outside(other, always, if_missing * missing)}


def test_every_fault_on_everything_that_is_read(rich, tmp_path):
    env = {"LD_PRELOAD": build_preload("failing_reads", tmp_path),
           "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"}
    paths, wrong, noticed = what_is_read(rich, tmp_path / "capture"), {}, set()
    with serve(*rich.flags, "--scrape.timeout=2s", prefix=UNPRIVILEGED, env=env) as server:
        healthy = figures(server)
        for (name, path), (fault, spoil) in itertools.product(paths.items(), FAULTS.items()):
            missing = fault in ("absent", "vanishing") or path.is_dir() and fault in ("empty", "garbage", "huge")
            anew = fault != "hanging" and name.startswith(("sys/devices/pci", "usr/share/misc"))
            renew_setup(rich.machine)
            with spoil(path):
                if fault == "hanging":  # once it is stuck, the others can have all the time that they need
                    figures(server, **HURRY)
                seen = [figures(server)]
                if anew:
                    forget_cards(server, rich)
                    seen.append(figures(server))
            for now in seen:
                noticed |= {fault} if now != healthy else set()
                for series in overreach(name, missing, healthy, now):
                    wrong.setdefault(series, []).append(f"{fault} {name}")
            renew_setup(rich.machine)
            # A card's name and its list of sensors are taken once, from the first answer that is no error.
            if anew and re.search("hwmon|pci.ids", name) and fault not in ("denied", "huge"):
                forget_cards(server, rich)
            wait_for(lambda: figures(server) == healthy)
    assert noticed == FAULTS.keys()
    assert not wrong, "\n".join(f"{series}: {faults[0]} and {len(faults) - 1} more" for series, faults in wrong.items())


@pytest.mark.threads
def test_a_card_unplugged_and_back_under_another_number(rich):
    def used(now):
        return {labels: value for (name, labels), value in now.items() if name == "device_used_bytes"}

    with serve(*rich.flags, "--scrape.timeout=10s") as server:
        healthy, card = figures(server), rich.card
        for number in 7, 12, 1:
            rich.machine.unplug(card)
            assert used(figures(server)) == {key: value for key, value in used(healthy).items()
                                             if ("device", APU) in key}
            card = add_card(rich.machine, card=number)
            unknown, gone, other = damage(healthy, figures(server))
            assert not unknown and {name for name, _ in gone} <= {"device_info"}
            assert [(dict(labels)["device"], dict(labels)["card"]) for _, labels in other] == [
                (CARD, f"card{number}")] * (number != 1)


def trickle(handler):
    reply(headers={"Content-Length": MIB})(handler)
    while not handler.server.closing.wait(0.02):
        handler.wfile.write(b" ")


def flood(handler):
    reply(headers={"Content-Length": None})(handler)
    for _ in range(100):
        handler.wfile.write(b" " * MIB)


@pytest.mark.threads
@pytest.mark.parametrize("route, reasons", [
    (hang_up, {"bad_response", "unreachable"}), (trickle, {"timeout"}), (flood, {"bad_response"}),
    (reply(status=302, headers={"Location": "/elsewhere"}), {"bad_response"})])
def test_a_bad_server_costs_only_itself(rich, route, reasons):
    with serve(*rich.flags, "--scrape.timeout=2s") as server:
        healthy, routes = figures(server), rich.llama.routes
        rich.llama.answer_all(route)
        now = figures(server)
        assert now["server_models", frozenset({("server", "llama-server")})] in reasons
        unknown, gone, other = damage(healthy, now)
        assert all(("server", "llama-server") in labels for name, labels in unknown | gone | other if name != "finding")
        assert {name for name, _ in other} <= {"server_up", "finding"}
        rich.llama.routes = routes
        wait_for(lambda: figures(server) == healthy)
    assert not rich.llama.count("/elsewhere")


@pytest.mark.threads
def test_a_server_that_refuses_and_then_listens(machine):
    with MockServer(ollama_routes(), listening=False) as ollama, \
            serve(machine.flag, f"--server=ollama={ollama.url}", "--scrape.timeout=10s") as server:
        assert server.scrape().get("server_models") == "unreachable"
        ollama.listen()
        assert server.scrape().get("server_models") == 0
