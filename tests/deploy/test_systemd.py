"""The Debian package under real systemd, in a guest with the test driver."""
import json
import shutil
import subprocess
from pathlib import Path

import pytest

from deploy.debian_root import debian_root
from real.rigs.guest import boot, install_actor, pack_initramfs
from real.rigs.kernel import Kernel
from real.rigs.stage import CAP_DAC_READ_SEARCH, CAP_SYS_PTRACE, CGROUPS, PAGE, SCRAPE, URL, Actor
from support.exporter import wait_for
from support.scrape import Scrape

FILES = Path(__file__).with_name("systemd_guest")
PACKAGES = ["systemd", "systemd-sysv", "udev", "kmod", "wget", "libmicrohttpd12", "libcurl3-gnutls", "libjansson4",
            "libyaml-0-2", "libisal2", "pci.ids"]
UNIT = "gpumem-exporter.service"
DROP_INS = f"/etc/systemd/system/{UNIT}.d"
CONTAINER = "c0ffee00" * 8


@pytest.fixture(scope="module")
def guest(deb, tmp_path_factory):
    folder, kernel = tmp_path_factory.mktemp("systemd"), Kernel()
    root, disk = folder / "disk", folder / "disk.img"
    subprocess.run(["cp", "-a", debian_root("bookworm", PACKAGES), root], check=True)
    install_actor(root)
    shutil.copy(deb, root / "package.deb")
    shutil.copy(FILES / "test-shell.service", root / "etc/systemd/system")
    subprocess.run(["/sbin/mkfs.ext4", "-q", "-d", root, disk, "700M"], check=True)
    shutil.rmtree(root)
    # bochs brings TTM, and with it the pool's file in debugfs. ext4 brings a module that needs SSE 4.2.
    modules = [*kernel.modules("virtio_pci", "virtio_blk", "crc32c_generic", "ext4", "drm_shmem_helper", "bochs"),
               kernel.test_driver()]
    with boot(kernel, pack_initramfs(folder / "initramfs", FILES / "init", modules), "systemd.unit=test-shell.service",
              ["-drive", f"file={disk},format=raw,if=virtio", "-device", "bochs-display",
               "-cpu", "Nehalem"]) as running:
        running.run("udevadm settle; chmod 666 /dev/dri/renderD128", 120)
        yield running
    disk.unlink()


def configure(guest, flags=""):
    """Emulation is slow, hence the timeout. A restart returns once the service has said that it is ready."""
    guest.run(f"echo 'ARGS=\"--scrape.timeout=30s {flags}\"' >/etc/default/gpumem-exporter\n"
              f"systemctl daemon-reload; systemctl restart {UNIT} || {{ journalctl -n 8 -u {UNIT}; exit 1; }}", 120)


@pytest.fixture
def service(guest):
    """The package as it is installed, which must have started the service."""
    guest.run(f"[ -e /usr/bin/gpumem_exporter ] || dpkg -i /package.deb\n"
              f"systemctl is-enabled {UNIT}; systemctl is-active {UNIT} || {{ journalctl -u {UNIT}; exit 1; }}", 180)
    guest.run(f"rm -rf {DROP_INS}; mkdir {DROP_INS}")
    configure(guest)
    return guest


def scrape(guest):
    return Scrape(guest.run(SCRAPE).encode(), openmetrics=True)


def processes(guest):
    """The fields of /proc/PID/status, for each of the service's processes by name."""
    statuses = [dict(line.split(":\t", 1) for line in guest.run(f"cat /proc/{pid}/status").splitlines())
                for pid in guest.run(f"cat {CGROUPS}/system.slice/{UNIT}/cgroup.procs").split()]
    return {status["Name"]: status for status in statuses}


def hold(guest, cgroup, uid, pages):
    guest.run(f"mkdir -p {CGROUPS}/{cgroup}")
    return Actor(guest, f"join {cgroup} user {uid} 0 open fill {pages} pause")


def await_use(guest, workload, pages):
    wait_for(lambda: scrape(guest).get("workload_used_bytes", workload=workload, region="gtt") == pages * PAGE, 60)


def test_the_listener_has_nothing_and_other_users_are_still_attributed(service):
    hold(service, "system.slice/llm.service", 1001, 4097)
    await_use(service, "llm.service", 4097)
    found = processes(service)
    listener, reader = found["gpumem_exporter"], found["gpumem_reader"]
    assert listener["Pid"] == service.run(f"systemctl show -P MainPID {UNIT}").strip()
    assert [int(listener[f"Cap{name}"], 16) for name in ("Inh", "Prm", "Eff", "Amb")] == [0] * 4
    assert listener["NoNewPrivs"] == "1"
    assert not {"0", "1001"} & {*listener["Uid"].split(), *listener["Gid"].split(), *reader["Uid"].split()}
    assert int(reader["CapEff"], 16) == CAP_SYS_PTRACE | CAP_DAC_READ_SEARCH
    assert int(reader["Seccomp_filters"]) == int(listener["Seccomp_filters"]) + 1


def test_the_sandbox_hides_nothing_that_is_read(service):
    store = "/home/user/.local/share/containers/storage/overlay-containers"
    service.run(f"useradd -m -u 1000 user; mkdir -p {store}\n"
                f"echo '{json.dumps([{'id': CONTAINER, 'names': ['rootless']}])}' >{store}/containers.json\n"
                "chown -R user /home/user; chmod -R go= /home/user")
    hold(service, f"user.slice/user-1000.slice/user@1000.service/user.slice/libpod-{CONTAINER}.scope", 1000, 3)
    await_use(service, "rootless", 3)

    service.run("systemd-run --unit=charged -p MemoryMax=64M actor open fill 5 pause")
    await_use(service, "charged.service", 5)
    found = scrape(service)
    assert found.get("workload_cgroup_limit_bytes", workload="charged.service") == 64 << 20
    assert found.get("host_memory_size_bytes") == int(service.run("grep MemTotal /proc/meminfo").split()[1]) * 1024
    pool = service.run("grep total /sys/kernel/debug/ttm/page_pool").split()
    assert found.get("ttm_pool_bytes") == int(pool[pool.index("of") - 1]) * PAGE


def test_the_device_cgroup_allows_render_nodes_and_no_disk(service):
    """KFD asks the cgroup what an open would ask it."""
    output = service.run(f"sh -c 'echo 0 >{CGROUPS}/system.slice/{UNIT}/cgroup.procs\n"
                         "true <>/dev/dri/renderD128 && echo render; true </dev/vda && echo disk; true' 2>/dev/null")
    assert output.split() == ["render"]


@pytest.mark.parametrize("victim", ["gpumem_reader", "gpumem_exporter"])
def test_a_killed_process_comes_back(service, victim):
    workload = f"{victim}-witness.service"
    hold(service, f"system.slice/{workload}", 1001, 7)
    await_use(service, workload, 7)
    before = processes(service)
    service.run(f"kill -KILL {before[victim]['Pid']}; sleep 1\n"
                f"until wget -q -O /dev/null {URL}/-/healthy; do sleep 0.2; done")
    await_use(service, workload, 7)
    after = processes(service)
    assert after[victim]["Pid"] != before[victim]["Pid"]
    assert (after["gpumem_keeper"]["Pid"] == before["gpumem_keeper"]["Pid"]) == (victim == "gpumem_reader")


def test_the_score_holds(service):
    service.run(f"systemd-analyze security --no-pager --threshold=25 {UNIT}")


def test_the_drop_ins_give_secrets_and_the_gpu(service):
    token = f"/run/credentials/{UNIT}/secrets_token"
    service.run(f"""cp /usr/share/gpumem_exporter/systemd/*.conf {DROP_INS}
        install -d -m 700 /etc/gpumem_exporter/secrets; (umask 077; echo word >/etc/gpumem_exporter/secrets/token)
        echo 'servers: [{{kind: vllm, url: "127.0.0.1:1", token_file: {token}}}]' >/etc/token.yaml""")
    configure(service, "--config.file=/etc/token.yaml")
    listener = processes(service)["gpumem_exporter"]
    assert service.run(f"nsenter -t {listener['Pid']} -m -S {listener['Uid'].split()[0]} cat {token}") == "word\n"
    assert service.run("getent group render").split(":")[2] in listener["Groups"].split()
    assert scrape(service).by("server", "server_up") == {"vllm": 0}
    service.run("rm -r /etc/gpumem_exporter/secrets /etc/token.yaml")


def test_tls_works_with_a_key_that_a_group_can_read(service):
    pem = subprocess.run(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes",
                          "-keyout", "-", "-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"],
                         check=True, capture_output=True, text=True).stdout
    service.run(f"""groupadd keys; echo '{pem}' >/etc/tls.pem; chgrp keys /etc/tls.pem; chmod 640 /etc/tls.pem
        echo 'tls_server_config: {{cert_file: /etc/tls.pem, key_file: /etc/tls.pem}}' >/etc/web.yml""")
    with pytest.raises(AssertionError, match="tls.pem"):
        configure(service, "--web.config.file=/etc/web.yml")
    # A wrong file is not tried again.
    assert service.run(f"systemctl show -P SubState {UNIT}") == "failed\n"

    service.run(f"printf '[Service]\\nSupplementaryGroups=keys\\n' >{DROP_INS}/keys.conf")
    configure(service, "--web.config.file=/etc/web.yml")
    secure = SCRAPE.replace("http:", "https:") + " --ca-certificate=/etc/tls.pem"
    assert Scrape(service.run(secure).encode(), openmetrics=True).get("host_memory_size_bytes") > 0


def test_purge_leaves_nothing(service):
    service.run(f"rmdir {DROP_INS}; dpkg --purge gpumem-exporter", 120)
    assert service.run("find / -xdev -iname '*gpumem*'; grep -s gpumem /proc/[0-9]*/comm /etc/passwd /etc/group"
                       " || true") == ""
