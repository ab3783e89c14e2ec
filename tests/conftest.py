"""Fixtures for every suite. Being here also puts `support` on the import path."""
import pytest

from support import REPO
from support.machine import Machine
from support.mock_server import MockServer, ollama_routes
from support.rich import rich_machine


@pytest.fixture(autouse=True)
def open_to_others(tmp_path, tmp_path_factory):
    """Started as root, the exporter serves as another user, who must be able to get at a test's files."""
    base = tmp_path_factory.getbasetemp()
    for folder in tmp_path, base, *(parent for parent in base.parents if parent.name.startswith("pytest-")):
        folder.chmod(0o755)


@pytest.fixture
def machine(tmp_path):
    """A host with RAM and no GPU yet."""
    return Machine(tmp_path / "machine")


@pytest.fixture
def rich(machine):
    with rich_machine(machine) as rich:
        yield rich


@pytest.fixture
def ollama():
    """A mock Ollama with no model loaded. Pass `ollama.flag` to the program."""
    with MockServer(ollama_routes()) as server:
        server.flag = f"--server=ollama={server.url}"
        yield server


@pytest.fixture
def captures():
    """Files from real machines. They are other people's, so they lie beside the repository."""
    folder = REPO.parent / "shared/captures"
    if not folder.is_dir():
        pytest.skip("../shared/captures is not here")
    return folder
