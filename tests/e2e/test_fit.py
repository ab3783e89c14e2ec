"""`fit`, on the cases that users met and on each of its checks."""
import json

import pytest

from support import GIB, MIB
from support.exporter import UNPRIVILEGED, metrics, run, serve
from support.machine import PAGE
from support.mock_server import ollama_blob, ollama_model, ollama_routes

YES, NO, WRONG, UNKNOWN = 0, 1, 2, 3


def fit(machine, status, *flags, **options):
    """The targets by backend, or by backend and device where there are several."""
    answer = json.loads(run("fit", "--json", machine.flag, *map(str, flags), status=status, **options).stdout)
    assert answer["verdict"] == {YES: "fits", NO: "does_not_fit", UNKNOWN: "unknown"}[status]
    return {key: target for target in answer["targets"]
            for key in (target["backend"], (target["backend"], target.get("device")))}


def notes(target):
    return " ".join(target["notes"])


def strix(machine, available, total=125 * GIB, ttm=None, pool=None, **counters):
    """An APU with Vulkan and ROCm, and by default a full carve-out."""
    counters = {"gtt_total": 64 * GIB, "gtt_used": 64 * MIB, "vram_total": 512 * MIB, "vram_used": 512 * MIB,
                **counters}
    apu = machine.apu(**counters)
    machine.meminfo(MemTotal=total, MemAvailable=int(available), MemFree=GIB)
    machine.ttm_limit(ttm or counters["gtt_total"])
    machine.ttm_pool(0)
    machine.kfd_node(apu, pool=pool or ttm or counters["gtt_total"])
    machine.icd()
    return apu


def configured(machine, **config):
    return f"--config.file={machine.write('config.yml', json.dumps(config))}"


def test_case_1_gtt_in_use_is_not_taken_off_again(machine):
    strix(machine, 78 * GIB, gtt_total=133143986176, gtt_used=40 * GIB, vram_total=2 * GIB, vram_used=2123862016)
    room = 78 * GIB + 2 * GIB - 2123862016
    targets = fit(machine, YES, "--size", room)
    assert (targets["vulkan"]["margin_bytes"], targets["vulkan"]["limit"]) == (0, "host_ram")
    assert targets["vulkan"]["render_node"] == "/dev/dri/renderD128"
    assert targets["rocm"]["room_bytes"] == 78 * GIB
    assert fit(machine, NO, "--size", room + 1)["vulkan"]["margin_bytes"] == -1


def test_case_3_a_large_carveout_is_not_capped_by_host_ram(machine):
    strix(machine, 23.1 * GIB, total=61 * GIB // 2, gtt_total=16374562816, vram_total=96 * GIB,
          vram_used=25631309824, pool=96 * GIB)
    targets = fit(machine, YES, "--size=24GiB")
    assert targets["vulkan"]["room_bytes"] == 77447905280 + 16374562816 - 64 * MIB
    assert "in the carve-out" in notes(targets["vulkan"])
    assert (targets["rocm"]["room_bytes"], targets["rocm"]["limit"]) == (77447905280, "carveout")
    assert targets["cpu"]["verdict"] == "does_not_fit"


def test_case_4_the_ttm_limit_is_hard_for_rocm_and_soft_for_vulkan(machine):
    strix(machine, 117 * GIB, gtt_total=120 * GIB, gtt_used=2 * GIB, pool=16305357 * PAGE)
    machine.ttm_limit(16305357 * PAGE, "amdttm")
    targets = fit(machine, YES, "--size=100GiB")
    assert "passes the TTM limit by 39.8 GiB" in notes(targets["vulkan"])
    assert (targets["rocm"]["room_bytes"], targets["rocm"]["limit"]) == (16305357 * PAGE - 2 * GIB, "ttm_limit")
    assert f"add amdttm.pages_limit={104 * GIB // 4096} to" in notes(targets["rocm"])
    fit(machine, NO, "--size=100GiB", "--backend=ROCm")


@pytest.mark.parametrize("kernel, cmdline, more", [("6.12.9", "", ""), ("6.1.0-18", "", " amdgpu.gttsize=98304"),
                                                   ("6.12.9", "amdgpu.gttsize=63968", " amdgpu.gttsize=98304")])
def test_the_boot_line_has_the_gtt_size_where_that_would_not_follow(machine, tmp_path, kernel, cmdline, more):
    strix(machine, 120 * GIB, gtt_total=63968 * MIB)
    machine.write("proc/sys/kernel/osrelease", kernel)
    machine.write("proc/cmdline", cmdline)
    (tmp_path / "saved.json").write_text(run("status", machine.flag, "--json").stdout)
    for source in machine.flag, f"--snapshot={tmp_path}/saved.json":
        said = " ".join(run("fit", source, "--size=82.64GiB", status=NO).stdout.split())
        assert f"add ttm.pages_limit={96 * GIB // PAGE}{more} to" in said


def test_case_5_the_default_limit_is_half_of_ram(machine):
    strix(machine, 120 * GIB, gtt_total=67075309568)
    text = run("fit", machine.flag, "--size=82.64GiB", status=NO).stdout
    assert "20.2 GiB short" in text and "gtt_size" in text and "ttm.pages_limit=25165824 " in text
    assert fit(machine, NO, "--size=82.64GiB")["cpu"]["verdict"] == "fits"
    assert not fit(machine, NO, "--size=121GiB")["vulkan"]["notes"]


def test_case_6_carveout_plus_gtt_exceeds_the_machine(machine):
    strix(machine, 113 * GIB, total=235 * GIB // 2, gtt_total=124 * GIB, vram_total=8 * GIB, vram_used=160 * MIB)
    assert fit(machine, NO, "--size=125GiB")["vulkan"]["room_bytes"] == 121 * GIB - 160 * MIB
    empty = fit(machine, NO, "--size=126GiB", "--capacity")
    assert empty["vulkan"]["room_bytes"] == 251 * GIB // 2
    assert (empty["rocm"]["room_bytes"], empty["rocm"]["limit"]) == (235 * GIB // 128 * 63 - 1536 * MIB, "rocm_limit")


def test_case_7_the_heap_adds_a_note(machine):
    strix(machine, 118 * GIB, gtt_total=120 * GIB)
    assert "9.7 GiB over the device-local heap" in notes(fit(machine, YES, "--size=90GiB")["vulkan"])
    assert not fit(machine, YES, "--size=70GiB")["vulkan"]["notes"]


def test_case_8_a_containers_meminfo(machine):
    strix(machine, 110 * GIB, gtt_total=96 * GIB)
    fit(machine, YES, "--size=47GiB")
    machine.lxcfs()
    machine.meminfo(MemTotal=8 * GIB, MemAvailable=6 * GIB)
    target = fit(machine, UNKNOWN, "--size=47GiB")["vulkan"]
    assert (target["reason"], target["room_bytes"]) == ("containerized", None)
    assert "at most 95.9 GiB left" in fit(machine, NO, "--size=100GiB")["vulkan"]["detail"]


def test_case_10_the_pool_counts_and_a_hidden_one_may(machine):
    machine.intel(driver="xe")
    machine.icd("intel")
    machine.meminfo(MemTotal=30 * GIB, MemAvailable=12 * GIB, MemFree=GIB)
    machine.ttm_pool(16 * GIB)
    fit(machine, YES, "--size=28GiB")
    fit(machine, NO, "--size=29GiB")
    (machine.path / "sys/kernel/debug").chmod(0)
    fit(machine, YES, "--size=12GiB", prefix=UNPRIVILEGED)
    assert fit(machine, UNKNOWN, "--size=29GiB", prefix=UNPRIVILEGED)["vulkan"]["reason"] == "denied"
    fit(machine, NO, "--size=30GiB", prefix=UNPRIVILEGED)


def test_case_13_cma_is_no_room_for_the_gpu(machine):
    strix(machine, 8.5 * GIB, gtt_total=124 * GIB, gtt_used=112 * GIB)
    machine.meminfo(CmaFree=9355144 * 1024)
    targets = fit(machine, NO, "--size=4269813760")
    assert (targets["vulkan"]["room_bytes"], targets["cpu"]["verdict"]) == (0, "fits")
    fit(machine, YES, "--size=0")


def test_case_14_memory_is_never_pooled_nor_joined_to_anothers_backend(machine):
    machine.meminfo(MemTotal=220 * GIB, MemAvailable=190 * GIB)
    machine.ttm_pool(0)
    machine.icd()
    apu = machine.apu(gtt_total=111 * GIB, gtt_used=GIB)
    cards = [machine.discrete(f"0000:0{bus}:00.0", gtt_total=111 * GIB, vram_total=32 * GIB, vram_used=0)
             for bus in (3, 4)]
    for card in cards:
        machine.kfd_node(card)
    targets = fit(machine, NO, "--size=33GiB", "--backend=rocm")
    assert [targets["rocm", gpu.address]["check"] for gpu in (apu, *cards)] == ["backend", "memory", "memory"]
    assert "cpu" not in targets
    fit(machine, YES, "--size=33GiB")
    assert fit(machine, NO, "--size=33GiB", "--device=03:00.0")["vulkan"]["room_bytes"] == 32 * GIB
    fit(machine, YES, "--size=32GiB", "--device=0000:04:00.0")


def test_a_backend_needs_its_driver(machine):
    assert fit(machine, NO, "--size=1GiB")["cpu"]["verdict"] == "fits"
    fit(machine, YES, "--size=1GiB", "--backend=cpu")
    fit(machine, UNKNOWN, "--size=1GiB", "--no-collector.drm")
    machine.driverless("0000:05:00.0")
    machine.apu()
    targets = fit(machine, NO, "--size=1GiB")
    assert "ICD" in targets["vulkan", "0000:c5:00.0"]["detail"] and "KFD" in targets["rocm"]["detail"]
    assert "no kernel driver" in targets["vulkan", "0000:05:00.0"]["detail"]
    fit(machine, NO, "--size=1GiB", "--backend=cuda")
    machine.nvidia()
    fit(machine, UNKNOWN, "--size=1GiB", "--backend=cuda")


def test_a_sleeping_card_can_only_be_ruled_out(machine):
    machine.icd()
    machine.discrete(vram_used=0).write("power/runtime_status", "suspended\n")
    assert fit(machine, UNKNOWN, "--size=24GiB")["vulkan"]["reason"] == "suspended"
    fit(machine, YES, "--size=24GiB", "--capacity")
    fit(machine, NO, "--size=25GiB")


def test_gfx12_takes_two_sharers_unless_told_otherwise(machine):
    card = machine.discrete(core=(12, 0, 0))
    machine.kfd_node(card, gfx_target_version=120000, num_cp_queues=4)
    machine.kfd_process(100, card, compute=3)
    assert "6 compute queues would take turns on 4 slots" in notes(fit(machine, YES, "--size=1GiB")["rocm"])
    machine.kfd_process(200, card, compute=3)
    assert fit(machine, NO, "--size=1GiB")["rocm"]["check"] == "sharers"
    fit(machine, YES, "--size=1GiB", "--capacity")
    fit(machine, YES, "--size=1GiB", configured(machine, max_sharers=3))
    fit(machine, NO, "--size=1GiB", "--capacity", configured(machine, max_sharers=0))


def test_tenants_and_quotas(machine):
    apu = strix(machine, 100 * GIB, gtt_used=8 * GIB)
    for pid, name, gtt in (100, "whisper-a", 2 * GIB), (200, "tts.service", GIB), (300, "llm", 4 * GIB):
        machine.process(pid, name).client(apu, gtt, 128 * MIB)
    config = configured(machine, tenants=[
        {"name": "speech", "workloads": ["whisper*", "tts.service"], "quota": "8 GiB"},
        {"name": "none", "workloads": "x", "quota": 0}, {"name": "rest", "workloads": ["*"]}])
    scrape = metrics(machine.flag, config)
    assert scrape.by("tenant", "tenant_used_bytes") == {"speech": 3328 * MIB, "none": 0, "rest": 4224 * MIB}
    assert scrape.by("tenant", "tenant_quota_bytes") == {"speech": 8 * GIB, "none": 0}
    fit(machine, YES, config, "--tenant=speech", "--size=4864MiB")
    assert fit(machine, NO, config, "--tenant=speech", "--size=4865MiB")["vulkan"]["check"] == "quota"
    fit(machine, YES, config, "--tenant=speech", "--size=8GiB", "--capacity")
    fit(machine, NO, config, "--tenant=none", "--size=1")
    fit(machine, YES, config, "--tenant=rest", "--size=50GiB")

    (machine.process(400, "hidden").path / "fd").chmod(0)
    assert metrics(machine.flag, config, prefix=UNPRIVILEGED).get("tenant_used_bytes", tenant="none") == "incomplete"
    fit(machine, UNKNOWN, config, "--tenant=speech", "--size=1GiB", prefix=UNPRIVILEGED)
    fit(machine, NO, config, "--tenant=speech", "--size=9GiB", prefix=UNPRIVILEGED)


@pytest.mark.parametrize("text, words", [
    ("max_sharers: two", "1: max_sharers: expected a whole number"),
    ("tenants:\n- {name: a}", "2: 'workloads' is missing"),
    ("tenants:\n- {name: a, workloads: x, quota: '1,5G'}", "2: quota: the comma"),
    ("tenants:\n- {name: a, workloads: x}\n- {name: a, workloads: y}", "3: duplicate tenant")])
def test_a_wrong_policy_names_its_line(machine, text, words):
    assert words in run("metrics", "--config.file", machine.write("config.yml", text), status=WRONG).stderr


def test_like_takes_gpu_and_host_needs_from_a_workload(machine):
    apu = strix(machine, 12 * GIB, gtt_used=10 * GIB)
    machine.process(100, "run", machine.service("llm.service", current=2 * GIB)).client(apu, 10 * GIB)
    targets = fit(machine, YES, "--like=llm")
    assert (targets["vulkan"]["need_bytes"], targets["vulkan"]["margin_bytes"]) == (10 * GIB, 0)
    assert targets["cpu"]["need_bytes"] == 12 * GIB
    machine.meminfo(MemAvailable=12 * GIB - 1024)
    fit(machine, NO, "--like=llm.service")
    assert "known: llm.service" in run("fit", machine.flag, "--like=other", status=WRONG).stderr
    (machine.process(400, "hidden").path / "fd").chmod(0)
    fit(machine, UNKNOWN, "--like=other", prefix=UNPRIVILEGED)


def test_it_names_the_models_that_would_make_room(machine, ollama):
    sizes = {"large": 30 * GIB, "middle": 20 * GIB, "small": 4 * GIB}
    apu = strix(machine, 60 * GIB, gtt_used=54 * GIB)
    ollama.routes = ollama_routes(*(ollama_model(name, size) for name, size in sizes.items()))

    def unload(size):
        return [(item["model"], item["claimed"])
                for item in fit(machine, NO, ollama.flag, f"--size={size}GiB")["vulkan"]["unload"]]

    assert unload(14) == [("small", True)]
    machine.process(100, "ollama", arguments=["serve"])
    for pid, (name, size) in enumerate(sizes.items(), 101):
        machine.process(pid, "ollama", arguments=["runner", "--model", ollama_blob(name)], parent=100).client(apu, size)
    assert unload(15) == [("middle", False)]
    assert unload(60) == [("large", False), ("middle", False)]
    assert unload(65) == []
    text = run("fit", machine.flag, ollama.flag, "--size=15G", status=NO).stdout
    assert "unloading middle of ollama (20.0 GiB)" in text


def test_a_device_goes_by_address_or_name(machine):
    strix(machine, 100 * GIB).write("product_name", "Radeon 8060S Graphics\n")
    for name in "C5:00.0", "8060s", "Radeon 8060S Graphics", "gfx1151":
        fit(machine, YES, "--size=1G", "--device", name)


@pytest.mark.parametrize("question, words", [
    ({}, "give a size"), ({"size": "lots"}, "not a size"), ({"size": "-1"}, "not a size"),
    ({"size": "1,5G"}, "ambiguous"), ({"size": "99999999TiB"}, "more than"), ({"size": "1", "like": "x"}, "not both"),
    ({"size": "1", "backend": "metal"}, "not one of"), ({"size": "1", "device": "0"}, "reboot"),
    ({"size": "1", "device": "card0"}, "reboot"), ({"size": "1", "device": "806"}, "known: 0000:c5:00.0"),
    ({"size": "1", "tenant": "x"}, "no tenant 'x'"), ({"sise": "1"}, "sise")])
def test_a_wrong_question(machine, question, words):
    strix(machine, 100 * GIB)
    assert words in run("fit", machine.flag, *(f"--{k}={v}" for k, v in question.items()), status=WRONG).stderr
    with serve(machine.flag) as server:
        response = server.request("/api/v1/fit?" + "&".join(f"{k}={v}" for k, v in question.items()))
    assert response.status == 400 and words in json.loads(response.body)["error"]


def test_http_gives_the_commands_answer_to_each_asker(machine):
    strix(machine, 40 * GIB)
    questions = {"size=20+GiB": ["--size=20GiB"], "size=50G&backend=rocm": ["--size=50G", "--backend=rocm"],
                 "size=50G&capacity=true": ["--size=50G", "--capacity"]}
    with serve(machine.flag) as server, server.connect() as a, server.connect() as b, server.connect() as c:
        with machine.hanging("proc/vmstat"):  # so that all three share a round
            for connection, query in zip((a, b, c), questions):
                connection.request("GET", f"/api/v1/fit?{query}")
            answers = [connection.getresponse().read().decode() for connection in (a, b, c)]
    assert answers == [run("fit", "--json", machine.flag, *flags, status=None).stdout for flags in questions.values()]
    assert [json.loads(answer)["verdict"] for answer in answers] == ["fits", "does_not_fit", "fits"]
