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

from support import GIB
from support.exporter import BINARY, metrics, run, serve, snapshot, wait_for
from support.mock_server import ollama_model, ollama_routes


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
    assert len(status.splitlines()) <= 40 and max(map(len, status.splitlines())) <= 100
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
