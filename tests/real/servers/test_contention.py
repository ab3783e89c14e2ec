"""`contention` between a real Ollama and a real llama-server, each in either role."""
import json

import pytest

from real.rigs.gguf import write_model
from real.rigs.llama import run_llama_server
from real.rigs.ollama import run_ollama
from support.exporter import run

TOKENS = 400


@pytest.fixture(scope="module")
def tenants(tmp_path_factory):
    """The flags that name each kind's server and model."""
    folder = tmp_path_factory.mktemp("tenants")
    with run_ollama(folder / "ollama") as ollama, \
            run_llama_server(folder / "llama", write_model(folder / "small.gguf"), flags=("-c", "4096")) as llama:
        # A runner's threads spin while they wait for each other, which on a full CPU takes minutes.
        ollama.api("create", {"model": "lean", "from": ollama.create("tiny"), "parameters": {"num_thread": 1},
                              "stream": False})
        yield {"ollama": [f"--server=ollama={ollama.url}", "--model=lean"],
               "llama-server": [f"--server=llama-server={llama.url}", "--model=small.gguf"]}


@pytest.mark.parametrize("first, second", [("ollama", "llama-server"), ("llama-server", "ollama")])
def test_the_rate_agrees_with_the_servers_own(machine, tenants, first, second):
    result = run("contention", machine.flag, *tenants[first], *tenants[second], f"--tokens={TOKENS}", "--repeat=5",
                 "--timeout=2m", "--json", status=None, timeout=300)
    assert result.returncode in (0, 3), result.stderr
    found = json.loads(result.stdout)
    assert found["first"]["kind"] == first
    # Ollama's own time leaves out some of the work between tokens, which shows on so small a model.
    least = 0.6 if first == "ollama" else 0.8
    # A run takes a fraction of a second, so a stalled core can spoil one. Most must count.
    for phase in "alone", "shared":
        runs = found[phase]["runs"]
        assert [one["tokens"] for one in runs] == [TOKENS] * 5
        ratios = [one["tokens_per_second"] / one["server_tokens_per_second"]
                  for one in runs if one["tokens_per_second"]]
        assert sum(least < ratio < 1.25 for ratio in ratios) >= 3, found


def test_one_slot_for_both_is_no_overlap(machine, tenants):
    result = run("contention", machine.flag, *tenants["ollama"], "--repeat=1", status=3, timeout=300)
    assert "did not overlap" in result.stdout


def test_a_missing_model(machine, tenants):
    result = run("contention", machine.flag, tenants["ollama"][0], "--model=missing", status=1)
    assert "HTTP status 404" in result.stderr and "not found" in result.stderr
