"""What people and scripts see: `status`, the page and the JSON."""
import contextlib
import html.parser
import json
import os
import pty
import re
import signal
import subprocess
import termios

import pytest

from support import GIB, MIB, REPO
from support.exporter import BINARY, UNPRIVILEGED, metrics, run, serve, snapshot, wait_for
from support.mock_server import ollama_blob, ollama_model, ollama_routes


class Page(html.parser.HTMLParser):
    def __init__(self, response):
        super().__init__()
        assert response.headers["Content-Type"].startswith("text/html")
        self.tags, self.addresses, self.text = set(), [], ""
        self.feed(response.body.decode())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.addresses += [value for name, value in attributes if name in ("href", "src")]

    def handle_data(self, data):
        self.text += data + " "


def both_views(*flags):
    with serve(*flags) as server:
        return run("status", *flags).stdout, Page(server.request("/")).text


def fits_a_screen(status):
    return len(status.splitlines()) <= 40 and max(map(len, status.splitlines())) <= 100


def words(text):
    return " ".join(text.split())


def test_gtt_stands_apart_from_host_ram_and_the_carve_out(machine, ollama):
    machine.kfd_node(machine.apu(gtt_used=8074977280, gtt_total=32892583936))
    ollama.routes = ollama_routes(ollama_model("qwen3:8b"))
    status, page = both_views(machine.flag, ollama.flag)
    for text in status, page:
        for word in ("0000:c5:00.0", "gfx1151", "7.5", "30.6 gib", "23.1 gib", "48.0 gib", "512", "carve-out",
                     "host ram", "heap", "queue", "qwen3:8b"):
            assert word in text.lower()
    line = next(line for line in status.splitlines() if "30.6" in line)
    assert "7.5" in line and "48.0" not in line and "512" not in line
    assert fits_a_screen(status)
    assert metrics(machine.flag).get("host_memory_available_bytes") == 48 * GIB


@pytest.mark.parametrize("gtt_gib, ttm_gib, words", [
    (32, 40, "GTT size"), (32, 32, "GTT size"), (32, 20, "TTM"),
    (60, 60, "host RAM")])
def test_the_limit_that_binds_is_named(machine, gtt_gib, ttm_gib, words):
    machine.apu(gtt_total=gtt_gib * GIB, gtt_used=8 * GIB)
    machine.ttm_limit(ttm_gib * GIB)
    room = f"{min(gtt_gib - 8, ttm_gib - 8, 48)}.0 GiB"
    line = next(line for line in run("status", machine.flag).stdout.splitlines() if room in line)
    assert words in line


def test_an_unknown_shows_its_reason_in_every_view(machine):
    machine.apu().write("mem_info_gtt_used", "?\n")
    for text in both_views(machine.flag):
        assert "unknown (malformed)" in text
    regions = {region["region"]: region for region in snapshot(machine.flag)["devices"][0]["regions"]}
    assert regions["gtt"].items() >= {"used_bytes": None, "used_bytes_reason": "malformed",
                                      "size_bytes": 32 * GIB}.items()
    assert regions["carveout"]["used_bytes"] == GIB // 8
    assert "used_bytes_reason" not in regions["carveout"]


def test_holders_come_by_size_with_their_charge_and_footprint(machine):
    device = machine.apu(gtt_used=8 * GIB)
    machine.process(100, "python3", anon=GIB).client(device, gtt=GIB)
    service = machine.service("speech.service", current=GIB // 2, limit=4 * GIB)
    machine.process(200, "whisper", service).client(device, gtt=5 * GIB, vram=64 * MIB)
    for text in map(words, both_views(machine.flag)):
        assert "speech.service 200 5.0 GiB 64.0 MiB 512.0 MiB 4.0 GiB 5.5 GiB python3 100 1.0 GiB" in text
        assert "Held by clients: GTT 6.0 GiB" in text and "Held by nobody: GTT 2.0 GiB" in text
        assert "CAP_SYS_PTRACE" not in text


def test_a_holder_of_two_gpus_has_a_row_for_each(machine):
    apu, card = machine.apu("0000:01:00.0"), machine.discrete("0000:02:00.0")
    process = machine.process(100, "blender")
    process.client(apu, gtt=GIB)
    process.client(card, vram=2 * GIB)
    holders = run("status", machine.flag).stdout.partition("Holders")[2]
    assert re.search(r"blender +100 +0000:01:00.0 +1.0 GiB.*\n +0000:02:00.0 +0 B +2.0 GiB", holders)


def test_the_ledger_says_where_the_ram_went(machine):
    machine.apu(gtt_used=8 * GIB)
    machine.ttm_pool(GIB)
    machine.meminfo(MemTotal=64 * GIB, MemAvailable=48 * GIB, AnonPages=3 * GIB, Shmem=GIB // 2)
    for text in both_views(machine.flag):
        assert "GPU 8.0 GiB, GPU pool 1.0 GiB, programs 3.0 GiB, shmem 512.0 MiB, other 3.5 GiB" in text


def test_intel_shows_what_its_clients_hold(machine):
    machine.process(100, "ffmpeg").client(machine.intel(), gtt=3 * GIB)
    for text in both_views(machine.flag):
        assert "Held by clients: GTT 3.0 GiB" in text and "ffmpeg" in text and "Held by nobody" not in text


@pytest.mark.parametrize("gpu, memory, freed", [
    ("apu", {"gtt": 5 * GIB, "vram": 64 * MIB}, "5.1 GiB 6.0 GiB RAM, 64.0 MiB carve-out"),
    ("discrete", {"vram": 5 * GIB}, "5.0 GiB 1.0 GiB RAM, 5.0 GiB VRAM")])
def test_a_model_shows_its_claim_and_what_unloading_gives_back(machine, ollama, gpu, memory, freed):
    device, service = getattr(machine, gpu)(), machine.service("ollama.service", current=GIB)
    machine.process(100, "ollama", service, ["serve"])
    arguments = ["runner", "--model", "/models/blobs/" + ollama_blob("qwen3:8b")]
    machine.process(200, "ollama", service, arguments, parent=100, anon=GIB).client(device, **memory)
    ollama.routes = ollama_routes(ollama_model("qwen3:8b", size=4 * GIB))
    for text in map(words, both_views(machine.flag, ollama.flag)):
        assert "qwen3:8b 4.0 GiB 4.0 GiB" in text and f"measured, PID 200 {freed}" in text
        assert ("VRAM" in text) == (gpu == "discrete")


def test_a_blind_sweep_says_how_to_grant_access(machine):
    device = machine.apu(gtt_used=8 * GIB)
    machine.process(100, "seen").client(device, gtt=GIB)
    (machine.process(200, "hidden").path / "fd").chmod(0)
    status = run("status", machine.flag, prefix=UNPRIVILEGED).stdout
    assert "seen 100 1.0 GiB" in words(status) and "1 of the processes cannot be read" in status
    assert "CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH" in status and "--pid=host" not in status
    assert re.search(r"Held by nobody: GTT.* unknown \(incomplete\)", status)


def test_a_pid_namespace_has_its_own_remedy(machine):
    machine.apu()
    machine.process(1, "sh").symlink("ns/pid", "pid:[4026532999]")
    for text in both_views(machine.flag):
        assert "--pid=host" in text and "No process holds" not in text


def test_long_lists_and_names_are_cut_on_a_screen_and_whole_on_the_page(machine):
    device = machine.apu(gtt_used=8 * GIB)
    names = [f"{'long-' * 20}{number:02}.service" for number in range(30)]
    for number, name in enumerate(names, 1):
        machine.process(100 + number, "job", machine.service(name)).client(device, gtt=number * MIB)
    status, page = both_views(machine.flag)
    assert fits_a_screen(status) and "23 more" in status and "Long names are cut" in status
    assert re.findall(r"long-\S*\.\.\.\S*(\d\d)\.service", status) == [str(n) for n in range(29, 22, -1)]
    assert all(name in page for name in names)


def test_the_demo_fits_a_screen():
    status = run("status", f"--replay={REPO}/testdata/strix-halo").stdout
    assert fits_a_screen(status) and "Footprint" in status and "measured, PID" in status


def on_a_terminal(*arguments, env=None):
    ours, theirs = pty.openpty()
    run(*arguments, stdout=theirs, env=env)
    os.close(theirs)
    shown = b""
    with open(ours, "rb", buffering=0) as terminal, contextlib.suppress(OSError):
        while block := terminal.read(4096):
            shown += block
    return shown.decode()


def test_colour_only_on_a_terminal_that_wants_it(machine):
    machine.apu()
    coloured = on_a_terminal("status", machine.flag)
    assert "\x1b[" in coloured
    plain = on_a_terminal("status", machine.flag, env={"NO_COLOR": "1"})
    assert re.sub(r"\x1b\[[\d;]*m", "", coloured) == plain
    assert "\x1b" not in run("status", machine.flag).stdout


@pytest.mark.parametrize("locale, full, empty", [("C.UTF-8", "█", "░"), ("C", "#", ".")])
def test_a_bar_shows_the_share_in_use_in_what_the_locale_has(machine, locale, full, empty):
    machine.apu(gtt_used=24 * GIB, gtt_total=32 * GIB).write("product_name", "Radéon\n")
    status = run("status", machine.flag, env={"LC_ALL": locale}).stdout
    assert f" {full * 15}{empty * 5}  75% " in status
    assert status.isascii() == (locale == "C")


def test_what_does_not_apply_is_left_out(machine):
    machine.discrete()
    machine.meminfo(SwapTotal=0, SwapFree=0)
    for text in both_views(machine.flag):
        assert "VRAM" in text
        for word in "Carve-out", "Swap", "Replay", "Server", "make demo":
            assert word not in text


def test_gpus_that_cannot_be_listed_are_not_called_missing(machine):
    machine.apu()
    for text in both_views(machine.flag, "--no-collector.drm"):
        assert "unknown (disabled)" in text and "make demo" not in text


def test_models_that_are_unknown_are_not_called_none(machine, ollama):
    assert "No model is loaded" in run("status", machine.flag, ollama.flag).stdout
    ollama.routes = {"/api/ps": {"models": "none"}}
    status = run("status", machine.flag, ollama.flag).stdout
    assert "Loaded models: unknown (bad_response)" in status and "No model is loaded" not in status


@contextlib.contextmanager
def watching(machine, stdout):
    with subprocess.Popen([BINARY, "status", "--watch", machine.flag], stdout=stdout,
                          env={**os.environ, "TERM": "xterm"}) as process:
        try:
            yield process
        finally:
            process.kill()


def test_watch_redraws_within_the_window_until_interrupted(machine):
    def shown():
        with contextlib.suppress(BlockingIOError):
            output.extend(os.read(ours, 65536))
        return output

    device, output = machine.apu(gtt_used=3 * GIB), bytearray()
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (6, 100))
    os.set_blocking(ours, False)
    with open(ours), open(theirs), watching(machine, theirs) as process:
        wait_for(lambda: b" 3.0 GiB" in shown())
        device.counters(gtt_used=5 * GIB)
        wait_for(lambda: b" 5.0 GiB" in shown())
        process.send_signal(signal.SIGINT)
        assert process.wait(timeout=15) == 0
    first_frame = output.split(b"\x1b[H")[1]
    assert first_frame.count(b"\n") == 5 and b"more below" in first_frame


def test_watch_into_a_pipe_is_plain_and_ends_with_its_reader(machine):
    machine.apu()
    with watching(machine, subprocess.PIPE) as process:
        line = process.stdout.readline()
        assert line and b"\x1b" not in line
        process.stdout.close()
        assert process.wait(timeout=15) == 1


def test_names_from_outside_stay_text(machine, ollama):
    name = 'a"b\\c\nd<script>e</script>&\x1b[31mé'
    machine.apu().write("product_name", b'Radeon "X" \\ \xff\xc3<img src=x>\n')
    # Names are cut to a length, which may make two of them equal.
    ollama.routes = ollama_routes(*map(ollama_model, (name, name, "é" * 300 + "1", "é" * 300 + "2")))
    with serve(machine.flag, ollama.flag) as server:
        for scrape in server.scrape(), server.scrape(openmetrics=False):
            assert scrape.labels("device_info")["name"] == 'Radeon "X" \\ \ufffd\ufffd<img src=x>'
            assert any(re.fullmatch(r'a"b\\c.d<script>e</script>&.\[31mé', model, re.S)
                       for model in scrape.by("model", "model_claimed_bytes"))
        assert json.loads(server.request("/api/v1/snapshot").body.decode())["version"] == 1
        page = Page(server.request("/"))
    assert not page.tags & {"script", "img"}
    assert "<script>e</script>&" in page.text
    status = run("status", machine.flag, ollama.flag).stdout
    assert "<script>" in status and "\x1b" not in status and "\nd<script>" not in status


def test_the_page_needs_nothing_from_outside(machine):
    machine.apu()
    with serve(machine.flag) as server:
        page = Page(server.request("/"))
        local = [address for address in page.addresses if not address.startswith("data:")]
        assert local and not re.search(r"@import|url\(", page.text)
        for address in local:
            assert "//" not in address
            assert server.request("/" + address.lstrip("/")).status == 200
