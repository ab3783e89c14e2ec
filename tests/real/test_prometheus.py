"""A real Prometheus scrapes the exporter, and its queries return the machine's figures."""
from real.rigs.prometheus import run_prometheus
from support import GIB
from support.exporter import serve


def test_queries_follow_the_counters(machine, tmp_path):
    apu = machine.apu(gtt_total=32892583936, gtt_used=8074977280)
    apu.write("product_name", b'Radeon "8060S" \\ \xff\n')
    gtt = f'{{device="{apu.address}",region="gtt"}}'
    used = f"gpumem_device_used_bytes{gtt}"

    with serve(machine.flag) as exporter, run_prometheus(tmp_path / "prometheus", exporter.url) as prometheus:
        prometheus.wait_for("up == 1")
        assert prometheus.values(used) == [8074977280]
        assert prometheus.values(f"gpumem_device_headroom_bytes{gtt}") == [32892583936 - 8074977280]
        assert prometheus.values("gpumem_host_memory_available_bytes") == [48 * GIB]
        [(labels, _)] = prometheus.query(f"{used} * on (device) group_left (kind, name) gpumem_device_info")
        assert (labels["kind"], labels["name"]) == ("integrated", 'Radeon "8060S" \\ \ufffd')

        apu.counters(gtt_used=20 * GIB)
        prometheus.wait_for(f"{used} == {20 * GIB}")

        # The series must go stale at once, not linger at its last value or fall to zero.
        apu.counters(gtt_used="garbage\n")
        [(labels, _)] = prometheus.wait_for('gpumem_unknown{metric="gpumem_device_used_bytes",region="gtt"}')
        assert (labels["device"], labels["reason"]) == (apu.address, "malformed")
        assert prometheus.values(used) == []
        assert prometheus.values("min_over_time(up[5m])") == [1]
