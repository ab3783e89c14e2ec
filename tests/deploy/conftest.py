import subprocess

import pytest

from support import REPO


def make_package(kind, factory):
    build = factory.mktemp(kind)
    subprocess.run(["make", "-C", REPO, kind, f"BUILD={build}"], check=True)
    [package] = (build / kind).glob(f"gpumem-exporter[_-][0-9]*.{kind}")
    return package


@pytest.fixture(scope="session")
def deb(tmp_path_factory):
    return make_package("deb", tmp_path_factory)


@pytest.fixture(scope="session")
def rpm(tmp_path_factory):
    return make_package("rpm", tmp_path_factory)
