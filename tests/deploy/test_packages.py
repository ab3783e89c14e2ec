"""The .deb and the RPM, unpacked away from the checkout."""
import os
import subprocess

import pytest

from support import REPO
from support.scrape import Scrape

UNPACK = {"deb": 'dpkg-deb -x "$0" .', "rpm": 'rpm2cpio "$0" | cpio --quiet -id'}


def test_lintian_is_content(deb):
    subprocess.run(["lintian", "--fail-on", "error,warning", *deb.parent.glob("*.changes")], check=True)


def contents(folder):
    return {path.relative_to(folder): os.readlink(path) if path.is_symlink() else path.read_bytes()
            for path in folder.rglob("*") if path.is_symlink() or path.is_file()}


@pytest.mark.parametrize("kind", UNPACK)
def test_a_package_carries_the_demo_unchanged_and_runs_it(request, kind, tmp_path):
    subprocess.run(["sh", "-ec", UNPACK[kind], request.getfixturevalue(kind)], cwd=tmp_path, check=True)
    data, source = tmp_path / "usr/share/gpumem_exporter", REPO / "testdata/strix-halo"
    assert contents(data / "demo") == contents(source)
    assert (data / "alerts/rules.yml").read_bytes() == (REPO / "alerts/rules.yml").read_bytes()
    scrape = Scrape(subprocess.check_output([tmp_path / "usr/bin/gpumem_exporter", "metrics", "--replay", "demo"],
                                            cwd=data))
    used = int((source / "sys/class/drm/card1/device/mem_info_gtt_used").read_text())
    assert scrape.get("device_used_bytes", region="gtt") == used


def test_the_rpm_keeps_an_edited_configuration(rpm):
    flags = subprocess.check_output(["rpm", "-qp", "--qf", "[%{FILEFLAGS:fflags} %{FILENAMES}\n]", rpm], text=True)
    assert {"cn /etc/default/gpumem-exporter", "cn /etc/gpumem_exporter/config.yaml"} <= set(flags.splitlines())
