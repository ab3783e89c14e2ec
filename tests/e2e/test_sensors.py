"""Load, temperature, power, clocks and throttling, and leaving a card alone."""
import csv
import json
import os
import tarfile

import pytest

from support import GIB
from support.exporter import metrics, run, serve, snapshot, wait_for
from support.machine import gpu_metrics, halo_metrics

BUSY, POWER, TEMPERATURE, CLOCK = ("device_busy_ratio", "device_power_watts", "device_temperature_celsius",
                                   "device_clock_hertz")
THROTTLED, TICKS = "device_throttled", "device_throttle_ticks_total"
COUNTERS = {"prochot": "prochot", "power_sustained": "spl", "power_fast": "fppt", "power_slow": "sppt",
            "thermal_cpu": "thm_core", "thermal_gpu": "thm_gfx", "thermal_soc": "thm_soc"}
# Each series' field in expected.tsv, and how many of the field's units make one of the series'.
APU_TEMPERATURES = {(TEMPERATURE, "edge"): ("temperature_gfx", 100),
                    (TEMPERATURE, "soc"): ("temperature_soc", 100)}
CLOCKS = {(CLOCK, "graphics"): ("current_gfxclk", 1e-6), (CLOCK, "memory"): ("current_uclk", 1e-6)}
FIELDS = {
    1: {(BUSY, None): ("average_gfx_activity", 100), (POWER, None): ("average_socket_power", 1),
        (TEMPERATURE, "edge"): ("temperature_edge", 1), (TEMPERATURE, "junction"): ("temperature_hotspot", 1),
        (TEMPERATURE, "memory"): ("temperature_mem", 1), **CLOCKS},
    2: {**APU_TEMPERATURES, **CLOCKS, (CLOCK, "fabric"): ("current_fclk", 1e-6)},
    3: {(BUSY, None): ("average_gfx_activity", 100), (POWER, None): ("average_socket_power", 1000),
        (CLOCK, "graphics"): ("average_gfxclk_frequency", 1e-6),
        (CLOCK, "memory"): ("average_uclk_frequency", 1e-6),
        (CLOCK, "fabric"): ("average_fclk_frequency", 1e-6), **APU_TEMPERATURES,
        **{(TICKS, cause): (f"throttle_residency_{field}", 1) for cause, field in COUNTERS.items()}},
}
# The firmware's bits. The decoder reads the driver's translation of them where there is one.
CAUSE_MASKS = {"power_sustained": 1, "power_fast": 2, "power_slow": 4 | 8, "thermal_cpu": 16,
               "thermal_gpu": 32, "thermal_soc": 64, "other": ~127}


def sensors(scrape, **labels):
    """Values and reasons, by metric and sensor."""
    kinds = {BUSY: "", POWER: "", TEMPERATURE: "sensor", CLOCK: "clock", THROTTLED: "cause", TICKS: "cause"}
    return {(metric, name): value for metric, label in kinds.items()
            for name, value in scrape.by(label, metric, **labels).items()}


def causes(bits):
    return {(THROTTLED, cause): int(bool(bits & mask)) for cause, mask in CAUSE_MASKS.items()}


def test_every_captured_table(machine, captures):
    folder, gpu, raw = captures / "gpu_metrics", machine.apu(), {}
    for row in csv.DictReader((folder / "expected.tsv").read_text().splitlines(), delimiter="\t"):
        raw.setdefault(row["file"], {})[row["field"]] = int(row["raw_value"])
    assert {path.name for path in folder.glob("*.bin")} == {*raw, "invalid.bin"}
    for name, fields in raw.items():
        expected = {key: fields[field] / unit
                    for key, (field, unit) in FIELDS[fields["format_revision"]].items()}
        if fields["format_revision"] == 2:
            expected.update(causes(fields["throttle_status"]))
        gpu.write("gpu_metrics", (folder / name).read_bytes())
        assert sensors(metrics(machine.flag)) == pytest.approx(expected), name
    gpu.write("gpu_metrics", (folder / "invalid.bin").read_bytes())
    assert sensors(metrics(machine.flag)) == {(THROTTLED, None): "malformed"}


# A table and the hwmon files were read a moment apart, hence the tolerances.
@pytest.mark.parametrize("name, tolerance", [("vangogh", 0), ("rx9070", 0), ("rx6900xt", 0.1),
                                             ("strixpoint", 0.1)])
def test_captured_machines_agree_with_their_text_files(captures, tmp_path, name, tolerance):
    with tarfile.open(captures / f"machines/{name}.tar.gz") as archive:
        archive.extractall(tmp_path)
    device, = (tmp_path / name).glob("sys/class/drm/card?/device")
    found = sensors(metrics(f"--path.rootfs={tmp_path / name}"))
    files = {(BUSY, None): ("gpu_busy_percent", 100), (POWER, None): ("hwmon/*/power1_average", 1e6),
             (TEMPERATURE, "edge"): ("hwmon/*/temp1_input", 1000),
             (CLOCK, "graphics"): ("hwmon/*/freq1_input", 1)}
    for key, (pattern, unit) in files.items():
        file, = device.glob(pattern)
        assert found[key] == pytest.approx(int(file.read_text().strip("\0")) / unit, rel=tolerance), key
    assert not any(isinstance(value, str) for value in found.values())


@pytest.mark.parametrize("table, reason", [
    (gpu_metrics((3, 1), 264), "unsupported"), (gpu_metrics((2, 0), 120), "unsupported"),
    (gpu_metrics((3, 0), 120), "malformed"), (halo_metrics()[:-1], "malformed"),
    (halo_metrics() + b"\1", "malformed"), (b"\x08\x01\x03", "malformed"), (b"", "malformed"),
], ids=["3.1", "2.0", "wrong size", "short", "long", "no header", "empty"])
def test_hwmon_stands_in_for_a_table_that_cannot_be_decoded(machine, table, reason):
    gpu = machine.apu()
    gpu.write("gpu_metrics", table)
    gpu.write("gpu_busy_percent", 101)
    machine.hwmon(gpu, temp1_input=-5500, power1_input=4057000, freq1_input="fast\n")
    assert sensors(metrics(machine.flag)) == {
        (THROTTLED, None): reason, (BUSY, None): "implausible", (TEMPERATURE, "edge"): -5.5,
        (POWER, None): 4.057, (CLOCK, "graphics"): "malformed"}


@pytest.mark.parametrize("version, size", [((1, 3), 120), ((2, 1), 120), ((2, 2), 128), ((2, 3), 152),
                                           ((2, 4), 168), ((3, 0), 264)])
def test_fields_of_all_ones_do_not_apply(machine, version, size):
    machine.apu().write("gpu_metrics", gpu_metrics(version, size))
    assert sensors(metrics(machine.flag)) == {}


def test_format_2_has_the_average_clocks_of_a_780m_that_fills_no_current_ones(machine):
    machine.apu().write("gpu_metrics", gpu_metrics((2, 1), 120, {64: 2700, 68: 2800, 70: 2800}))
    assert sensors(metrics(machine.flag)) == {(CLOCK, "graphics"): 2.7e9, (CLOCK, "memory"): 2.8e9}


@pytest.mark.parametrize("hundredths", [4200, 80])
def test_format_3_from_early_firmware_has_its_load_in_hundredths(machine, hundredths):
    gpu = machine.apu()
    gpu.write("gpu_metrics", halo_metrics(busy=hundredths))
    gpu.write("gpu_busy_percent", hundredths // 100)
    assert metrics(machine.flag).get(BUSY) == hundredths // 100 / 100


def test_format_2_takes_load_and_power_from_the_files(machine):
    gpu, bits = machine.apu(), 8 | 32 | 512
    gpu.write("gpu_metrics", gpu_metrics((2, 1), 120, {28: 4200, 40: 15}, {108: bits}))
    gpu.write("gpu_busy_percent", 42)
    machine.hwmon(gpu, power1_average=15000000)
    assert sensors(metrics(machine.flag)) == {(BUSY, None): 0.42, (POWER, None): 15, **causes(bits)}
    assert "busy 42%, power 15 W, throttled by power_slow" in run("status", machine.flag).stdout


def test_other_drivers_get_no_series(machine):
    machine.intel().write("gpu_busy_percent", 3)
    machine.nvidia().write("power/runtime_status", "suspended\n")
    assert sensors(metrics(machine.flag)) == sensors(metrics(machine.flag, "--no-collector.sensors")) == {}


def discrete(machine, control="auto", delay_ms=3600000, busy=0):
    card = machine.discrete()
    card.write("power/control", f"{control}\n")
    card.write("power/autosuspend_delay_ms", delay_ms)
    card.write("gpu_metrics", gpu_metrics((1, 3), 120, {16: busy, 22: 30}))
    return card


ASLEEP = {(metric, None): "suspended" for metric in (BUSY, POWER, TEMPERATURE, CLOCK)}


# In these, opening the table would hang, and the reason would be `timeout`.
@pytest.mark.parametrize("status", ["suspended", "suspending", "resuming"])
def test_a_card_that_sleeps_is_not_read(machine, status):
    card = discrete(machine)
    card.write("power/runtime_status", f"{status}\n")
    with card.hanging("gpu_metrics"):
        assert sensors(metrics(machine.flag)) == ASLEEP


def test_an_idle_card_is_left_alone_until_its_memory_moves(machine):
    card = discrete(machine)
    with serve(machine.flag) as server:
        assert server.scrape().get(POWER) == 30
        with card.hanging("gpu_metrics"):
            for _ in range(5):
                assert sensors(server.scrape()) == ASLEEP
        card.counters(vram_used=7 * GIB)
        assert [server.scrape().get(POWER) for _ in range(2)] == [30, "suspended"]


def test_a_card_that_stays_awake_by_itself_is_read_again(machine):
    discrete(machine, delay_ms=100)
    with serve(machine.flag) as server:
        assert server.scrape().get(POWER) == 30
        wait_for(lambda: server.scrape().get(POWER) == 30)


@pytest.mark.parametrize("how", [{"control": "on"}, {"delay_ms": -1}, {"busy": 60}], ids=str)
def test_a_card_that_would_not_sleep_anyway_is_always_read(machine, how):
    discrete(machine, **how)
    apu = machine.apu()
    apu.write("power/control", "auto\n")
    apu.write("gpu_metrics", halo_metrics(busy=0))
    with serve(machine.flag) as server:
        for _ in range(3):
            assert sorted(server.scrape().by("device", POWER).values()) == [30, 84.3]


def test_a_hung_sensor_costs_only_its_cards_sensors(machine):
    card, apu = discrete(machine, "on"), machine.apu()
    apu.write("gpu_metrics", halo_metrics())
    with card.hanging("gpu_metrics"):
        scrape = metrics(machine.flag)
    assert scrape.by("device", POWER) == {card.address: "timeout", apu.address: 84.3}
    assert scrape.get("device_used_bytes", device=card.address, region="vram") == 6 * GIB


def test_hwmon_is_found_again_under_another_number(machine):
    gpu = machine.apu()
    machine.hwmon(gpu, temp1_input=40000)
    with serve(machine.flag) as server:
        assert server.scrape().get(TEMPERATURE) == 40
        os.rename(gpu.path / "hwmon/hwmon0", gpu.path / "hwmon/hwmon7")
        assert [server.scrape().get(TEMPERATURE) for _ in range(2)] == ["absent", 40]


def test_sensors_survive_a_capture_and_a_snapshot(machine, tmp_path):
    machine.apu().write("gpu_metrics", halo_metrics())
    machine.hwmon(machine.discrete(), temp1_input=-12250)
    run("capture", machine.flag, tmp_path / "saved")
    live, replayed = metrics(machine.flag), metrics("--replay", tmp_path / "saved")
    for device in machine.devices:
        assert sensors(replayed, device=device.address) == sensors(live, device=device.address) != {}
    saved = tmp_path / "snapshot.json"
    saved.write_text(json.dumps(snapshot(machine.flag)))
    card = snapshot("--snapshot", saved)["devices"][0]
    assert card["temperatures"] == [{"sensor": "edge", "celsius": -12.25}]
