"""Processes hold buffers of a DRM driver in a real kernel, and the metrics follow to the byte."""
import pytest

from real.rigs.guest import boot_busybox
from real.rigs.stage import CAP_DAC_READ_SEARCH, CAP_SYS_PTRACE, CGROUPS, PAGE, SCRAPE, Stage
from support import MIB
from support.scrape import Scrape

GTT = {"device": "testdrm", "region": "gtt"}
CAPABLE = f"user 900 {CAP_SYS_PTRACE | CAP_DAC_READ_SEARCH}"
SEEING = pytest.mark.parametrize("reader", ["", CAPABLE], ids=["root", "capabilities"])


@pytest.fixture(scope="module")
def guest(tmp_path_factory):
    with boot_busybox(tmp_path_factory.mktemp("guest")) as running:
        yield running


@pytest.fixture
def stage(guest):
    stage = Stage(guest)
    yield stage
    stage.clear()


def pages(scrape):
    """Each workload's use, and under "all" the device's attributed memory, in pages or as a reason."""
    found = {**scrape.by("workload", "workload_used_bytes"),
             "all": scrape.get("device_attributed_bytes", **GTT)}
    return {name: value if isinstance(value, str) else value / PAGE for name, value in found.items()}


def pids(stage):
    return {workload["workload"]: workload["pids"] for workload in stage.snapshot()["workloads"]}


@SEEING
def test_metrics_follow_allocations_and_exits(stage, reader):
    stage.serve(reader)
    assert pages(stage.scrape()) == {"all": 0}

    # A buffer that was never mapped has no pages.
    first = stage.act(f"join {stage.service('a')} user 1000 0 open fill 4097 reserve 512 pause fill 3 pause")
    second = stage.act(f"join {stage.service('b')} user 1001 0 open fill 256 open fill 1 pause close pause")
    scrape = stage.searched()
    assert pages(scrape) == {"a.service": 4097, "b.service": 257, "all": 4354}
    assert scrape.get("workload_used_bytes", workload="a.service", **GTT) == 4097 * PAGE
    assert scrape.get("host_ledger_bytes", part="gpu") == 4354 * PAGE
    assert sum(scrape.by("part", "host_ledger_bytes").values()) == scrape.get("host_memory_size_bytes")
    assert pids(stage) == {"a.service": [first.pid], "b.service": [second.pid]}

    # Known holders are read on every scrape, so nothing below waits.
    first.go_on()
    second.go_on()
    assert pages(stage.scrape()) == {"a.service": 4100, "b.service": 256, "all": 4356}
    stage.kill(first.pid)
    assert pages(stage.scrape()) == {"b.service": 256, "all": 256}
    stage.kill(second.pid)
    assert pages(stage.scrape()) == {"all": 0}


def test_an_idle_process_that_opens_the_device_is_found(stage):
    late = stage.act(f"join {stage.service('a')} pause open fill 5 pause open fill 7 pause")
    stage.serve()
    assert pages(stage.scrape()) == pages(stage.searched()) == {"all": 0}
    late.go_on()
    assert pages(stage.searched()) == {"a.service": 5, "all": 5}
    late.go_on()
    assert pages(stage.searched()) == {"a.service": 12, "all": 12}


def test_a_node_under_another_gpus_name_is_told_by_its_number(stage):
    stage.act(f"join {stage.service('a')} open fill 5 pause")
    stage.guest.run("echo 1 >/sys/module/testdrm/parameters/second; mv /dev/dri/renderD128 /dev/dri/renderD129")
    stage.serve()
    scrape = stage.scrape()
    stage.guest.run("mv /dev/dri/renderD129 /dev/dri/renderD128; echo 0 >/sys/module/testdrm/parameters/second")
    assert scrape.by("device", "device_attributed_bytes") == {"testdrm": 5 * PAGE, "second": 0}


def test_a_gpu_that_comes_or_goes_shows_in_the_next_scrape(stage):
    stage.serve()
    for plugged in 1, 0, 1, 0:
        stage.scrape()  # after which the list of cards would stand
        stage.guest.run(f"echo {plugged} >/sys/module/testdrm/parameters/second")
        expected = {"testdrm", "second"} if plugged else {"testdrm"}
        for _ in range(2):
            assert set(stage.scrape().by("device", "device_info")) == expected


def test_shmem_buffers_are_in_the_charge_and_are_not_added_to_it(stage):
    cgroup = stage.service("a")
    stage.guest.run(f"cd {CGROUPS}; echo 96M >system.slice/memory.max; echo 128M >{cgroup}/memory.max")
    stage.act(f"join {cgroup} open fill {32 * MIB // PAGE} pause")
    stage.serve()
    # The kernel charges in batches, and may give the remainder back at any time.
    before, scrape, after = stage.charge(cgroup), stage.scrape(), stage.charge(cgroup)
    assert 32 * MIB <= min(before, after) <= scrape.get("workload_cgroup_bytes") <= max(before, after)
    assert scrape.get("workload_footprint_bytes") == scrape.get("workload_cgroup_bytes")
    assert scrape.get("workload_cgroup_limit_bytes") == 96 * MIB
    assert scrape.labels("workload_info") == {"workload": "a.service", "kind": "service"}


def test_a_process_in_a_session_is_priced_from_its_own_memory(stage):
    session = stage.cgroup("user.slice/user-1000.slice/session-1.scope")
    actor = stage.act(f"join {session} name trainer open fill 1024 pause")
    stage.serve()
    own_kib = stage.guest.run(f"awk '/^Rss(Anon|Shmem):/ {{ print $2 }}' /proc/{actor.pid}/status").split()
    scrape = stage.scrape()
    assert scrape.labels("workload_info") == {"workload": "trainer", "kind": "process"}
    assert scrape.get("workload_cgroup_bytes") is None
    assert scrape.get("workload_footprint_bytes") == 1024 * PAGE + 1024 * sum(map(int, own_kib))


@SEEING
def test_a_shared_descriptor_counts_once_and_outlives_its_opener(stage, reader):
    actor = stage.act(f"join {stage.service('a')} open fill 2048 dup fork join {stage.service('b')}"
                      " dup pause")
    stage.serve(reader)
    found = pages(stage.scrape())
    assert (found["a.service"], found.get("b.service", 0), found["all"]) == (2048, 0, 2048)
    stage.kill(actor.first_pid)
    assert pages(stage.scrape()) == {"b.service": 2048, "all": 2048}


def test_a_shared_buffer_counts_for_each_holder_and_once_for_the_device(stage):
    stage.act(f"join {stage.service('a')} open fill 4096 export fill 10 fork join {stage.service('b')}"
              " open import fill 3 pause")
    stage.act(f"join {stage.service('c')} open fill 100 pause")
    stage.serve()
    assert pages(stage.scrape()) == {"a.service": 4106, "b.service": 4099, "c.service": 100, "all": 4209}


@SEEING
def test_a_zombie_holds_nothing_and_hides_nothing(stage, reader):
    actor = stage.act(f"join {stage.service('a')} user 1000 0 fork open fill 9 pause")
    stage.serve(reader)
    assert pages(stage.scrape()) == {"a.service": 9, "all": 9}
    stage.kill(actor.pid, zombie=True)
    assert pages(stage.scrape()) == pages(stage.searched()) == {"all": 0}


def test_a_process_whose_first_thread_has_exited_still_holds(stage):
    stage.act(f"join {stage.service('a')} open fill 9 thread pause")
    stage.serve()
    assert pages(stage.scrape()) == {"a.service": 9, "all": 9}


@pytest.mark.parametrize("capabilities, hidepid, cause", [
    (0, "off", "denied"), (CAP_DAC_READ_SEARCH, "off", "denied"),
    (0, "noaccess", "hidepid"), (0, "invisible", "hidepid")])
def test_an_unprivileged_user_sees_its_own_and_no_total(stage, capabilities, hidepid, cause):
    own = stage.act(f"join {stage.service('own')} user 1000 0 open fill 33 pause fill 4 pause")
    stage.act(f"join {stage.service('foreign')} user 1001 0 open fill 500 pause")
    stage.guest.run(f"mount -o remount,hidepid={hidepid} /proc")
    stage.serve(f"user 1000 {capabilities}")
    blind = {None: "incomplete", "all": "incomplete"}
    assert pages(stage.scrape()) == {"own.service": 33, **blind}
    assert stage.snapshot()["sweep"]["blind"] == cause
    own.go_on()
    assert pages(stage.searched()) == {"own.service": 37, **blind}
    stage.kill(own.pid)
    assert pages(stage.scrape()) == blind


@SEEING
def test_hidepid_hides_nothing_from_the_privileged(stage, reader):
    stage.act(f"join {stage.service('a')} user 1001 0 open fill 500 pause")
    stage.guest.run("mount -o remount,hidepid=invisible /proc")
    stage.serve(reader)
    assert pages(stage.scrape()) == {"a.service": 500, "all": 500}


def test_a_pid_namespace_hides_the_total(stage):
    stage.act(f"join {stage.service('a')} open fill 500 pause")
    stage.serve(wrapper="unshare -p -f --mount-proc")
    assert pages(stage.scrape()) == {None: "incomplete", "all": "incomplete"}


def test_a_pid_that_is_reused_between_scrapes_has_its_new_owner(stage):
    stage.serve()
    for name, held in ("idle", 0), ("a", 11), ("b", 13):
        steps = f"open fill {held}" if held else ""
        actor = stage.act(f"fork-as 5000 {stage.service(name)} {steps} pause")
        assert actor.pid == 5000
        # Before the next search the newcomer may be missing, but never under the old name.
        expected = {f"{name}.service": held, "all": held} if held else {"all": 0}
        assert pages(stage.scrape()) in (expected, {"all": 0})
        assert pages(stage.searched()) == expected
        stage.kill(5000)


@SEEING
def test_churn_and_pid_reuse_during_scrapes(stage, reader):
    """Each lane passes one PID around three cgroups. No sum of one's buffers is a sum with the other's."""
    lanes, size = 4, {"small.service": 1, "large.service": 16}
    small, large, idle = map(stage.service, ("small", "large", "idle"))
    stage.act(f"join {stage.service('steady')} open fill 1000 pause")
    stage.serve(reader)
    output = stage.guest.run(f"""
        for pid in $(seq 6001 {6000 + lanes}); do
            actor join backstage churn $pid {small} 1 {large} 16 {small} 1 {large} 16 {idle} 0 &
            lanes="$lanes $!"
        done
        timeout 100 sh -c 'while :; do actor user 1002 0 exec true; done' &
        caught() {{ grep -q "workload_used.*$1.service.* [1-9]" /tmp/scrapes; }}
        # Catching a child alive takes luck, so this goes on until it has happened.
        until [ $((rounds += 1)) -gt 5 ] && caught small && caught large; do
            kill -0 $!
            for _ in 1 2 3; do {SCRAPE}; done
            actor {reader} exec gpumem_exporter metrics --scrape.timeout=30s  # searches every time
            echo '# EOF'
        done >/tmp/scrapes
        kill $lanes $!
        grep -E '^(gpumem_(workload_used|device_attributed|unknown|collector_state)|# EOF)' /tmp/scrapes
        """, seconds=120)
    seen = set()
    for text in output.split("# EOF\n")[:-1]:
        scrape = Scrape(f"{text}# EOF\n".encode(), openmetrics=True)
        found = pages(scrape)
        assert "incomplete" not in scrape.unknowns.values(), text
        assert scrape.labels("collector_state", collector="fdinfo")["state"] == "available", text
        assert found.pop("all") == sum(found.values()), text
        assert found.pop("steady.service") == 1000, text
        for name, held in found.items():
            assert name in size and held in range(0, (lanes + 1) * size[name], size[name]), text
        seen.update(name for name, held in found.items() if held)
    assert seen == set(size)
