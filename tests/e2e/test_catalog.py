"""catalog: a list of models against a machine's capacity."""
import json

import pytest

from support import GIB
from support.exporter import metrics, run, snapshot
from support.mock_server import ollama_model, reply


@pytest.fixture
def card(machine):
    """24 GiB of VRAM and 64 GiB of RAM, both nearly full. It has Vulkan and no KFD."""
    machine.discrete(vram_total=24 * GIB, vram_used=23 * GIB)
    machine.meminfo(MemAvailable=GIB)
    machine.icd()
    return machine


@pytest.fixture
def listing(tmp_path):
    def write(content=None, **models):
        if content is None:
            content = {"models": [{"alias": alias, "variants": items} for alias, items in models.items()]}
        path = tmp_path / "catalog.json"
        path.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
        return path
    return write


def variant(name, size, backend="vulkan"):
    return {"id": name, "backend": backend, "min_bytes": size}


def catalog(*flags, status=0):
    return json.loads(run("catalog", "--json", *flags, status=status).stdout)


def verdicts(answer, key="id"):
    return {model["alias"]: {item[key]: item["verdict"] for item in model["variants"]}
            for model in answer["models"]}


@pytest.mark.parametrize("item, verdict, status", [
    (variant("v", 24 * GIB), "fits", 0),
    (variant("v", 24 * GIB + 1), "does_not_fit", 1),
    (variant("v", "24GiB", " Vulkan"), "fits", 0),
    (variant("v", "25 GB"), "fits", 0),
    (variant("v", "25GiB"), "does_not_fit", 1),
    (variant("v", 64 * GIB, "CPU"), "fits", 0),
    (variant("v", 0), "fits", 0),
    (variant("v", None), "unknown", 3),
    ({"id": "v", "backend": "vulkan"}, "unknown", 3),
    ({"id": "v", "min_bytes": 1}, "unknown", 3),
    (variant("v", 1, "metal"), "unknown", 3),
    (variant("v", None, "cuda"), "does_not_fit", 1),
])
def test_one_variant_by_capacity(card, listing, item, verdict, status):
    path = listing(m=[item])
    assert verdicts(catalog(path, card.flag, "--all", status=status)) == {"m": {"v": verdict}}
    assert verdicts(catalog(path, card.flag, status=status)) == ({} if status == 1 else {"m": {"v": verdict}})


def test_an_alias_stays_while_a_variant_does(card, listing, tmp_path):
    path = listing(mid=[variant("mid-gpu", 30 * GIB), variant("mid-cpu", 30 * GIB, "cpu")],
                   huge=[variant("huge-gpu", 90 * GIB), variant("huge-cpu", 90 * GIB, "cpu")],
                   odd=[variant("odd-metal", 1, "metal")], bare=[])
    answer = catalog(path, card.flag)
    assert verdicts(answer) == {"mid": {"mid-cpu": "fits"}, "odd": {"odd-metal": "unknown"}}
    assert (answer["version"], answer["hidden_variants"]) == (1, 3)
    assert answer["models"][0]["variants"][0]["margin_bytes"] == 34 * GIB

    shown = run("catalog", path, card.flag).stdout
    assert "huge" not in shown and "3 variants do not fit" in shown
    assert any("unknown" in line and "odd-metal" in line for line in shown.splitlines())
    lines = run("catalog", path, card.flag, "--all").stdout.splitlines()
    assert any("does not fit" in line and "mid-gpu" in line and "6.0 GiB short" in line for line in lines)

    (tmp_path / "saved.json").write_text(json.dumps(snapshot(card.flag)))
    assert catalog(path, f"--snapshot={tmp_path}/saved.json") == answer


def test_a_loaded_model_is_always_listed(card, listing, ollama):
    ollama.routes["/api/ps"] = {"models": [ollama_model("a:latest"), ollama_model("b:q4")]}
    path = listing(a=[variant("a1", 90 * GIB)], other=[variant("b:q4", 90 * GIB), variant("b", 90 * GIB)],
                   ab=[variant("a:q8", 90 * GIB)])
    answer = catalog(path, card.flag, ollama.flag, status=1)
    assert verdicts(answer) == {"a": {"a1": "does_not_fit"}, "other": {"b:q4": "does_not_fit"}}
    assert [(model["loaded"], model["variants"][0]["loaded"]) for model in answer["models"]] == [
        (True, False), (True, True)]
    assert "b:q4 (loaded)" in run("catalog", path, card.flag, ollama.flag, status=1).stdout
    assert ollama.count("/api/tags") == 0


def test_device_and_tenant_narrow_it(card, listing):
    card.discrete("0000:04:00.0", vram_total=8 * GIB, vram_used=0)
    path = listing(m=[variant("v", 20 * GIB)], pooled=[variant("v", 30 * GIB)])
    [model] = catalog(path, card.flag)["models"]
    assert (model["alias"], model["variants"][0]["device"]) == ("m", "0000:03:00.0")
    catalog(path, card.flag, "--device=0000:04:00.0", status=1)
    assert "no GPU" in run("catalog", path, card.flag, "--device=0000:09:00.0", status=2).stderr
    config = card.write("config.yaml", "tenants:\n- {name: lab, workloads: ['*'], quota: 10GiB}\n")
    answer = catalog(path, card.flag, f"--config.file={config}", "--tenant=lab", "--all", status=1)
    assert answer["models"][0]["variants"][0]["check"] == "quota"


def test_no_gpu_leaves_the_cpu(machine, listing):
    answer = catalog(listing(m=[variant("gpu", 1), variant("cpu", 1, "cpu")]), machine.flag, "--all")
    assert verdicts(answer) == {"m": {"gpu": "does_not_fit", "cpu": "fits"}}


def test_a_file_from_windows_and_odd_names(card, listing):
    text = json.dumps({"note": 1, "models": [{"alias": "a\x1b[2J", "variants": [variant("v" * 300, 1)]}]}, indent=1)
    path = listing(b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode())
    shown = run("catalog", path, card.flag).stdout
    assert "a\ufffd[2J" in shown and "v" * 300 in shown


@pytest.mark.parametrize("content, message", [
    ([], "top level: expected an object"),
    ({}, "models: expected a list, found nothing"),
    ({"models": ["a"]}, "models[0]: expected an object"),
    ({"models": [{"variants": []}]}, "models[0].alias: expected a name"),
    ({"models": [{"alias": "a"}]}, "models[0].variants: expected a list"),
    *[({"models": [{"alias": "a", "variants": [variant("ok", 1), item]}]}, f"models[0].variants[1].{key}: ")
      for item, key in [(variant(7, 1), "id"), (variant("v", 1, ["cpu"]), "backend"),
                        *[(variant("v", size), "min_bytes") for size in (-1, 7.5, 10**30, True, "1,5G", "big")]]],
])
def test_a_wrong_shape_names_the_place(machine, listing, content, message):
    assert f"catalog.json: {message}" in run("catalog", listing(content), machine.flag, status=2).stderr


TAGS = {"models": [ollama_model("small:latest", GIB), ollama_model("mid:latest", 30 * GIB),
                   ollama_model("huge:latest", 90 * GIB)]}
INSTALLED = {"small:latest": {"gpu": "unknown", "cpu": "unknown"}, "mid:latest": {"cpu": "unknown"}}


def test_a_file_size_only_rules_out(card, ollama):
    ollama.routes["/api/tags"] = TAGS
    metrics(card.flag, ollama.flag)
    assert ollama.count("/api/tags") == 0
    answer = catalog(card.flag, ollama.flag, status=3)
    assert verdicts(answer, "backend") == INSTALLED
    assert all(item["may_fit"] and item["lower_bound"] for model in answer["models"] for item in model["variants"])
    shown = run("catalog", card.flag, ollama.flag, status=3).stdout
    assert shown.count("may fit") == 3 and "lower bound" in shown


def test_cloud_loaded_and_removed_models(card, ollama):
    ollama.routes["/api/tags"] = {"models": [ollama_model("big:120b-cloud", 384), TAGS["models"][2]]}
    ollama.routes["/api/ps"] = {"models": [ollama_model("huge:latest"), ollama_model("removed:latest")]}
    answer = catalog(card.flag, ollama.flag)
    assert verdicts(answer, "backend") == {"big:120b-cloud": {"cloud": "fits"},
                                           "huge:latest": {"gpu": "does_not_fit", "cpu": "does_not_fit"},
                                           "removed:latest": {"gpu": "unknown", "cpu": "unknown"}}
    assert [model["loaded"] for model in answer["models"]] == [False, True, True]


def test_installed_models_in_a_replay_and_against_a_snapshot(card, ollama):
    card.write("servers/ollama/api_tags.json", json.dumps(TAGS))
    assert verdicts(catalog(f"--replay={card.path}", ollama.flag, status=3), "backend") == INSTALLED
    assert not ollama.requests
    ollama.routes["/api/tags"] = TAGS
    saved = card.write("saved.json", json.dumps(snapshot(card.flag)))
    assert verdicts(catalog(f"--snapshot={saved}", ollama.flag, status=3), "backend") == INSTALLED


@pytest.mark.parametrize("route, reason", [(reply(status=401), "denied"), ({"models": 1}, "bad_response")])
def test_a_server_that_lists_nothing_is_unknown(card, ollama, route, reason):
    ollama.routes["/api/tags"] = route
    assert catalog(card.flag, ollama.flag, status=3)["unlisted"] == [{"server": "ollama", "reason": reason}]


def test_it_needs_a_file_or_a_server(machine):
    assert "give a catalog file" in run("catalog", machine.flag, status=2).stderr
