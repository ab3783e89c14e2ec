"""The dashboards' queries, on a real Prometheus. Expected figures come from the trees in rigs/fleet.py."""
import math
import re

import pytest

from real.rigs.fleet import APU, CARD, DASHBOARDS, INTEL, JOB, NVIDIA, OTHER_JOB, interpolate, run_fleet
from support import GIB, MIB

PANELS = {panel["title"]: panel for board in DASHBOARDS.values() for panel in board["panels"]
          if panel["type"] != "row"}
UNKNOWN = "unknown"


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    with run_fleet(tmp_path_factory.mktemp("fleet")) as running:
        yield running


def shown(fleet, title, labels, column=0, **variables):
    """One query of a panel: its values by the named labels, in the order of the reply."""
    query = interpolate(PANELS[title]["targets"][column]["expr"], **variables)
    rows = [(" ".join(series[name] for name in labels.split() if name in series),
             UNKNOWN if math.isnan(value) else value) for series, value in fleet.prometheus.query(query)]
    assert len(dict(rows)) == len(rows), rows
    return dict(rows)


def on(instance, job=JOB):
    return {"job": job, "instance": instance}


@pytest.mark.parametrize("title", PANELS)
def test_every_query_runs_on_every_machine_and_has_a_figure_for_some(fleet, title):
    assert PANELS[title]["description"]
    for target in PANELS[title]["targets"]:
        values = [value for job, instance in fleet.targets
                  for value in fleet.prometheus.values(interpolate(target["expr"], **on(instance, job)))]
        assert any(map(math.isfinite, values)), target["expr"]


@pytest.mark.parametrize("board", ["igpu-memory", "fleet"])
def test_variables_offer_the_jobs_machines_and_gpus(fleet, board):
    offered = {}
    for variable in DASHBOARDS[board]["templating"]["list"]:
        if variable["type"] == "query":
            series, label = re.fullmatch(r"label_values\((.+), (\w+)\)", variable["query"]).groups()
            found = fleet.prometheus.query(f"last_over_time({interpolate(series, **on('both'))}[1h])")
            offered[variable["name"]] = {labels[label] for labels, _ in found}
    assert offered == {"job": {JOB, OTHER_JOB}, "device": {APU, CARD},
                       "instance": {instance for job, instance in fleet.targets if job == JOB}}


def test_no_panel_bridges_a_gap_or_shows_a_past_value_as_current():
    for title, panel in PANELS.items():
        if panel["type"] in ("timeseries", "state-timeline"):
            assert panel["fieldConfig"]["defaults"]["custom"]["spanNulls"] is False, title
        else:
            assert all(target["instant"] and not target["range"] for target in panel["targets"]), title


CARVEOUT = {f"{APU} carveout": (512 - 128) * MIB}
MURKY = {f"{APU} malformed": UNKNOWN, f"{NVIDIA} unsupported": UNKNOWN, f"{CARD} no_driver": UNKNOWN}


@pytest.mark.parametrize("machine, headroom, binding", [
    # Available RAM plus the pool, against 96 - 66 and 100 - 66.
    (on("halo"), {f"{APU} gtt": (22 + 2) * GIB, **CARVEOUT}, {APU: "Host RAM"}),
    (on("tie"), {f"{APU} gtt": (32 - 8) * GIB, **CARVEOUT}, {APU: "GTT size"}),
    (on("tie", OTHER_JOB), {f"{APU} gtt": (20 - 8) * GIB, **CARVEOUT}, {APU: "TTM limit"}),
    (on("intel"), {f"{INTEL} gtt": 10 * GIB}, {INTEL: "Host RAM"}),
    (on("both"), {f"{APU} gtt": (30 - 2 - 1) * GIB, f"{CARD} vram": (24 - 6) * GIB, **CARVEOUT},
     {APU: "TTM limit", CARD: "VRAM size"}),
    ({**on("both"), "device": CARD}, {f"{CARD} vram": (24 - 6) * GIB}, {CARD: "VRAM size"}),
    (on("murky"), {f"{APU} gtt malformed": UNKNOWN, f"{NVIDIA} vram unsupported": UNKNOWN,
                   f"{CARD} no_driver": UNKNOWN, **CARVEOUT}, MURKY),
    (on("headless"), {"no_device": UNKNOWN}, {"no_device": UNKNOWN}),
    (on("gone"), {}, {}),
])
def test_headroom_and_the_limit_that_binds(fleet, machine, headroom, binding):
    assert shown(fleet, "How much more can I load?", "device region reason", **machine) == headroom
    words = PANELS["Which limit binds?"]["fieldConfig"]["defaults"]["mappings"][1]["options"]
    places = shown(fleet, "Which limit binds?", "device reason", **machine)
    assert {key: place if place == UNKNOWN else words[f"{place:g}"]["text"]
            for key, place in places.items()} == binding


def test_each_limit_has_its_room_and_its_line(fleet):
    assert list(shown(fleet, "GTT left under each limit", "limit", **on("halo")).items()) == [
        ("host_ram", (22 + 2) * GIB), ("gtt_size", (96 - 66) * GIB), ("ttm_limit", (100 - 66) * GIB)]
    assert shown(fleet, "GTT against each limit", "limit", 1, **on("halo")) == {
        "host_ram": (66 + 22 + 2) * GIB, "gtt_size": 96 * GIB, "ttm_limit": 100 * GIB}


def test_clients_stand_in_for_a_counter_only_where_the_driver_has_none(fleet):
    assert shown(fleet, "GTT against each limit", "device", **on("intel")) == {INTEL: 3 * GIB}
    assert shown(fleet, "GTT against each limit", "device", **on("murky")) == {}


def test_the_ledger_stacks_to_the_machines_ram(fleet):
    title = "Where has the RAM gone?"
    parts = {target["legendFormat"]: shown(fleet, title, "instance", column, **on("halo"))["halo"] / GIB
             for column, target in enumerate(PANELS[title]["targets"])}
    named = {"GPU": 66, "GPU pool": 2, "Programs": 26, "Shared memory": 3, "Available": 22}
    assert parts == {**named, "Other or unknown": 124 - sum(named.values())}


def test_holders_come_largest_first_and_unseen_ones_are_named(fleet):
    def holders(instance):
        return shown(fleet, "Who holds the GPU memory?", "workload region", **on(instance))

    assert holders("halo") == {
        "ollama.service gtt": 60 * GIB, "whisper gtt": 5 * GIB, "firefox gtt": 512 * MIB,
        "held by nobody gtt": (66 - 60 - 5) * GIB - 512 * MIB, "firefox carveout": 96 * MIB,
        "held by nobody carveout": (128 - 96) * MIB}
    sizes = list(holders("halo").values())
    assert sizes == sorted(sizes, reverse=True)
    assert holders("intel") == {"jellyfin.service gtt": 3 * GIB}
    assert holders("murky")["unseen holders unsupported"] == UNKNOWN


def test_tenants_stand_beside_their_quotas(fleet):
    used, quota = (shown(fleet, "Use against quota", "tenant", column, **on("halo")) for column in range(2))
    assert (used, quota) == ({"chat": 60 * GIB, "speech": 5 * GIB}, {"chat": 64 * GIB, "speech": 4 * GIB})


def test_sensors_and_both_kinds_of_throttling(fleet):
    assert shown(fleet, "Busy", "device", **on("halo")) == {APU: 0.87}
    assert shown(fleet, "Power", "device", **on("halo")) == {APU: 84.3}
    assert shown(fleet, "Temperature", "sensor", **on("halo")) == {"edge": 71.25, "soc": 64.5}
    assert shown(fleet, "Clocks", "clock", **on("halo")) == {"graphics": 2750e6, "fabric": 2e9, "memory": 1e9}
    # Counters that stand still are past throttling, however high they are.
    assert list(shown(fleet, "Throttling", "cause", **on("halo")).values()) == [0] * 7
    assert [cause for cause, active in shown(fleet, "Throttling", "cause", **on("both")).items()
            if active] == ["power_fast"]


def test_findings_come_worst_first(fleet):
    rows = list(shown(fleet, "What doctor finds", "level check subject", **on("halo")))
    assert set(rows[:2]) == {"warning limit_misses_gtt whisper", "warning tenant_over_quota speech"}
    assert rows[2:] == ["info no_vulkan_icd"]


def test_the_fleet_has_a_row_for_each_gpu_with_the_least_headroom_first(fleet):
    headroom, binding, used, share, available = (
        shown(fleet, "GPUs, least headroom first", "job instance device", column) for column in range(5))
    known = {f"{JOB} intel {INTEL}": (10, 3), f"{OTHER_JOB} tie {APU}": (12, 8),
             f"{JOB} both {CARD}": (18, 6), f"{JOB} halo {APU}": (24, 66), f"{JOB} tie {APU}": (24, 8),
             f"{JOB} both {APU}": (27, 2)}
    expected = {**{row: (left * GIB, held * GIB) for row, (left, held) in known.items()},
                **{f"{JOB} murky {device}": (UNKNOWN, UNKNOWN) for device in (APU, CARD, NVIDIA)}}
    assert {row: (headroom[row], used[row]) for row in headroom} == expected
    assert list(headroom.values()) == [left for left, _ in expected.values()]
    assert binding.keys() == used.keys() == share.keys() == available.keys() == expected.keys()
    assert share[f"{JOB} halo {APU}"] == pytest.approx(66 / 124)
    assert shown(fleet, "Machines with no GPU to show", "instance reason").keys() == {
        "gone exporter down", "headless no_device"}
