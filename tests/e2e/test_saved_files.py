"""Files as people save them give the same result as clean ones, or a message that names the cause."""
import json

import pytest

from support import GIB, REPO
from support.exporter import metrics, run, serve

DUMP = (REPO / "tests/fuzz/seeds/vulkaninfo/dump").read_text()
CONFIG = "tenants:\n  - name: a\n    workloads: b\n    quota: 2 GiB\n"
WEB = "http_server_config:\n  headers:\n    X-Frame-Options: deny\n"
CATALOG = json.dumps({"models": [{"alias": "a", "variants": [{"id": "b", "min_bytes": "2 GiB"}]}]}, indent=2)
SNAPSHOT = (REPO / "testdata/snapshots/version-1.json").read_text()
PROMPT = "\x1b]0;root@box: ~\x07\x1b[01;32mroot@box\x1b[00m:~# "

ANY_FILE = {
    "bom-crlf": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "spacing": lambda text: "\n\n" + text.replace("\n", "  \n\n").replace(": ", ":   "),
}
YAML = {**ANY_FILE, "utf-16": lambda text: text.encode("utf-16"),
        "case": lambda text: text.replace("quota", "Quota").replace("GiB", "gib").replace("headers", "HEADERS"),
        "no-break-space": lambda text: text.replace(" GiB", "\xa0GiB")}
DUMPS = {**ANY_FILE, "spaces": lambda text: text.expandtabs().replace(" = ", "="),
         "prompts": lambda text: f"{PROMPT}vulkaninfo\n{text}{PROMPT}",
         "terminal": lambda text: "".join(f"\x1b]0;a\x1b\\\x1b[1;33m{line}\x1b[0m\x1b[K\r\n"
                                          for line in text.splitlines())}


def forms(table):
    return pytest.mark.parametrize("save", table.values(), ids=table)


@pytest.fixture
def saved(tmp_path):
    def write(contents):
        (tmp_path / "saved").write_bytes(contents if isinstance(contents, bytes) else contents.encode())
        return tmp_path / "saved"
    return write


@forms(YAML)
def test_configuration(machine, saved, save):
    scrape = metrics(machine.flag, f"--config.file={saved(save(CONFIG))}")
    assert scrape.get("tenant_quota_bytes", tenant="a") == 2 * GIB


@forms(YAML)
def test_web_configuration(machine, saved, save):
    with serve(machine.flag, f"--web.config.file={saved(save(WEB))}") as server:
        assert server.request("/-/healthy").getheader("X-Frame-Options") == "deny"


@forms(ANY_FILE)
def test_catalog_and_snapshot(machine, saved, save):
    answer = json.loads(run("catalog", saved(save(CATALOG)), "--all", "--json", machine.flag, status=None).stdout)
    assert answer["models"][0]["variants"][0]["min_bytes"] == 2 * GIB
    shown = json.loads(run("status", "--json", f"--snapshot={saved(save(SNAPSHOT))}").stdout)
    assert shown["devices"][0]["regions"] == json.loads(SNAPSHOT)["devices"][0]["regions"]


@forms(DUMPS)
def test_dump(machine, saved, save):
    machine.discrete("0000:c5:00.0")
    scrape = metrics(machine.flag, f"--collector.vulkaninfo.file={saved(save(DUMP))}")
    assert scrape.get("vulkan_heap_size_bytes", icd="radv", local="true") == 9000
    assert scrape.get("vulkan_heap_budget_bytes") == 7000


@pytest.mark.parametrize("contents, cause", [
    ("\r\n", "it is empty"), (DUMP.encode("utf-16"), "UTF-16"), (DUMP.encode("utf-16-be"), "UTF-16"),
    (DUMP.partition("VkPhysical")[0], "--summary"), (DUMP.partition("memoryTypes")[0], "cut short"),
    ("bash: vulkaninfo: command not found\n", "'GPU0:'"), (DUMP.lower(), "'GPU0:'")], ids=range(7))
def test_an_unusable_dump_is_explained_once(machine, saved, contents, cause):
    machine.discrete("0000:c5:00.0")
    with serve(machine.flag, f"--collector.vulkaninfo.file={saved(contents)}") as server:
        assert {server.scrape().get("vulkan_heap_size_bytes") for _ in range(3)} == {"malformed"}
        assert server.log().count(cause) == 1


@pytest.mark.parametrize("contents, cause", [
    (WEB.replace(": ", ":\xa0"), "line 3 holds a no-break space"), (WEB.replace("  ", "\t"), ":2: found a tab"),
    (WEB.replace("  ", "\xa0"), "line 2 holds a no-break space"), (f"```yaml\n{WEB}```\n", "Markdown"),
    (WEB.encode("utf-16-le"), "UTF-8")], ids=range(5))
def test_unusable_yaml(machine, saved, contents, cause):
    flags = "--web.listen-address=127.0.0.1:0", f"--web.config.file={saved(contents)}"
    assert cause in run("serve", machine.flag, *flags, status=2).stderr


@pytest.mark.parametrize("contents, cause", [
    (CATALOG.encode("utf-16"), "UTF-16"), (f"\x1b[1;39m{CATALOG}", "colour codes"),
    (f"root@box:~# cat a\n{CATALOG}", "line 1, column 4: not JSON"), (f"{CATALOG}\nroot@box:~# ", "more text follows"),
    ('{"models": [{},]}', "comma before ']'")], ids=range(5))
def test_unusable_json(machine, saved, contents, cause):
    assert cause in run("catalog", saved(contents), machine.flag, status=2).stderr


@pytest.mark.parametrize("contents", ["\n", "Bearer s3cret", "s3cret\ns3cret", "s3cret".encode("utf-16"),
                                      "s3cret".encode("utf-16-le")], ids=range(5))
def test_an_unusable_token_stops_the_start_and_is_not_shown(machine, ollama, saved, contents):
    config = machine.write("config.yaml", json.dumps(
        {"servers": [{"kind": "ollama", "url": ollama.url, "token_file": str(saved(contents))}]}))
    stderr = run("metrics", machine.flag, f"--config.file={config}", status=2).stderr
    assert "must hold the token alone" in stderr and "s3cret" not in stderr


def test_a_table_with_nothing_in_it_is_left_out(saved):
    shown = run("status", "--snapshot", saved('{"version": 1, "host": {}, "tenants": [{}]}')).stdout
    assert "Tenants" in shown and "Quota" not in shown
