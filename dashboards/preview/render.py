"""Draws the dashboards for the tests' made-up machines, as PNG files in build/. Needs Chromium."""
import json
import os
import subprocess
import tempfile
import time
from pathlib import Path
from urllib.parse import urlencode

from real.rigs.daemon import fetch
from real.rigs.fleet import DASHBOARDS, JOB, interpolate, run_fleet
from support import GIB

BUILD = Path(__file__).resolve().parent / "build"
LOADS = [("small:8b", 8), ("medium:32b", 24), ("large:70b", 60)]
SECONDS_EACH = 5
PAGES = {"fleet": ("fleet", {}), **{name: ("igpu-memory", {"job": JOB, "instance": name})
                                    for name in ("halo", "intel", "both", "murky")}}


def answer(prometheus, target, variables, end):
    query = interpolate(target["expr"], **variables)
    span = {"start": end - len(LOADS) * SECONDS_EACH + 2, "end": end, "step": 1}
    path, times = ("query_range", span) if target["range"] else ("query", {"time": end})
    reply = fetch(f"{prometheus.url}/api/v1/{path}?{urlencode({'query': query, **times})}")
    return {**target, **span, "result": json.loads(reply)["data"]["result"]}


def record(folder):
    """Each page's panels, with what Prometheus answers to their queries."""
    with run_fleet(folder) as fleet:
        for model, size in LOADS:
            fleet.halo.load(model, size * GIB)
            time.sleep(SECONDS_EACH)
        end = int(time.time())
        return {name: [{**panel, "targets": [answer(fleet.prometheus, target, variables, end)
                                             for target in panel.get("targets", [])]}
                       for panel in DASHBOARDS[board]["panels"]]
                for name, (board, variables) in PAGES.items()}


def draw(name, panels, profile):
    page = BUILD / f"{name}.html"
    data = json.dumps(panels).replace("<", "\\u003c")
    page.write_text('<!doctype html><meta charset="utf-8"><link rel="stylesheet" href="app.css"><body>'
                    f'<div id="root"></div><script>PANELS = {data}</script><script src="app.js"></script>')
    height = 38 * max(panel["gridPos"]["y"] + panel["gridPos"]["h"] for panel in panels) + 150
    subprocess.run(["chromium", "--headless", "--disable-gpu", "--disable-background-networking",
                    "--disable-component-update", "--no-first-run", "--hide-scrollbars", "--log-level=3",
                    "--host-resolver-rules=MAP * ~NOTFOUND", *["--no-sandbox"] * (os.geteuid() == 0),
                    f"--user-data-dir={profile}", "--virtual-time-budget=4000",
                    f"--window-size=1600,{height}", f"--screenshot={BUILD / name}.png", page.as_uri()],
                   check=True, timeout=120, stderr=subprocess.DEVNULL)
    print(f"{BUILD / name}.png")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for page_name, page_panels in record(Path(scratch)).items():
            draw(page_name, page_panels, f"{scratch}/chromium")
