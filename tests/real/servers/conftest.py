"""Real inference servers. `make test-real` runs these under scripts/isolated, after real.fetch."""
import os

import pytest


@pytest.fixture(scope="session", autouse=True)
def isolated():
    assert os.environ.get("GPUMEM_ISOLATED"), "run these under scripts/isolated, so that they meet no other server"
