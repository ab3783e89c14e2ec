"""Machines with as many sensors and lines as real ones, so that both exporters do their usual work."""
import re
from pathlib import Path

from support import GIB, KIB, MIB
from support.machine import Machine


def sensor(name, **files):
    return {f"{name}_{suffix}": f"{value}\n" for suffix, value in files.items()}


# The hwmon files of a Strix Point, and those of a Radeon RX 9070.
APU_SENSORS = {
    **sensor("freq1", input=600000000, label="sclk"), **sensor("temp1", input=41000, label="edge"),
    **sensor("in0", input=730), **sensor("in1", input=810),
    **sensor("power1", average=9000000, input=9100000, label="PPT"),
}
CARD_SENSORS = {
    **sensor("freq1", input=600000000, label="sclk"), **sensor("freq2", input=96000000, label="mclk"),
    **sensor("fan1", input=900, max=3600, min=0, target=900), **sensor("in0", input=730),
    **sensor("power1", average=31000000, cap=220000000, cap_default=220000000, cap_max=240000000,
             cap_min=150000000, label="PPT"),
    **sensor("pwm1", max=255, min=0), "pwm1": 60,
    **{file: value for number, label in enumerate(("edge", "junction", "mem"), 1)
       for file, value in sensor(f"temp{number}", input=41000, crit=110000, crit_hyst=-273150,
                                 emergency=115000, label=label).items()},
}
# The properties of a KFD node that the exporter has to skip.
KFD_FILLER = dict.fromkeys("""
    mem_banks_count caches_count io_links_count p2p_links_count cpu_core_id_base simd_id_base
    max_waves_per_simd lds_size_in_kb gds_size_in_kb num_gws wave_front_size array_count
    simd_arrays_per_engine cu_per_simd_array max_slots_scratch_cu vendor_id device_id hive_id
    num_sdma_engines num_sdma_xgmi_engines num_sdma_queues_per_engine max_engine_clk_fcompute local_mem_size
    fw_version capability debug_prop sdma_fw_version unique_id num_xcc max_engine_clk_ccompute""".split(), 16)


def gpu_machine(path, gpus):
    """One APU, or several discrete cards. Each device's `gtt_used` says what its counter holds."""
    machine = Machine(path)
    lines = re.findall(r"^(\S+): +(\d+) kB", Path("/proc/meminfo").read_text(), re.MULTILINE)
    machine.meminfo(**{key: int(size) * KIB for key, size in lines if key not in machine.memory})
    machine.write("proc/vmstat", Path("/proc/vmstat").read_text())
    machine.ttm_limit(32 * GIB)
    add, sensors = (machine.apu, APU_SENSORS) if gpus == 1 else (machine.discrete, CARD_SENSORS)
    for number in range(1, gpus + 1):
        device = add(f"0000:{number:02x}:00.0", gtt_used=number * 100 * MIB)
        device.gtt_used = number * 100 * MIB
        for file, content in (("gpu_busy_percent", 7), ("power_dpm_force_performance_level", "auto\n"),
                              ("mem_info_vram_vendor", "samsung\n"), ("unique_id", f"{number:016x}\n")):
            device.write(file, content)
        machine.hwmon(device, **sensors)
        machine.kfd_node(device, **KFD_FILLER)
    return machine
