"""Rules and panels name only metrics and labels that the exporter has."""
import json
import re

import pytest

from support import REPO, rules
from support.exporter import run

TARGET_LABELS = {"job", "instance", "__name__"}
STRING = r'"(?:[^"\\]|\\.)*"'


@pytest.fixture(scope="module")
def labels_of():
    rows = re.findall(r"(?m)^\| `(\w+)` \| (.*?) \|", run("metrics", "--reference").stdout)
    table = {name: set(re.findall(r"\w+", labels)) for name, labels in rows}
    table["gpumem_unknown"] = set().union(*table.values())
    return table


def with_records(labels_of):
    table = dict(labels_of)
    for rule in rules.RULES:
        if "record" in rule:
            used = re.findall(r"gpumem[_:][\w:]+", re.sub(STRING, "", rule["expr"]))
            table[rule["record"]] = set().union(*(table.get(name, ()) for name in used))
    return table


def faults(table, query, shown=""):
    """The wrong names in a query, and in the legend or summary that is `shown` with it."""
    names = set(re.findall(r"gpumem[_:][\w:]*\w\b(?![(.])", query + " " + shown))
    wrong = names - table.keys()
    for name, matchers in re.findall(r"(gpumem[_:][\w:]+)\{(.*?)\}", re.sub(STRING, "", query + shown), re.S):
        wrong |= set(re.findall(r"(\w+)\s*[=!]", matchers)) - table.get(name, set()) - TARGET_LABELS
    lists = re.findall(r"\b(?:by|on|without|ignoring|group_left|group_right)\s*\(([\w\s,]*)\)", query)
    used = {*re.findall(r"\w+", " ".join(lists)), *re.findall(r"(?i)[$.]labels\.(\w+)", shown),
            *re.findall(r"\{\{\s*(?!end\b)(\w+)\s*\}\}", shown),
            *re.findall(r"^label_values\(.*,\s*(\w+)\)$", query)}
    made = set(re.findall(r',\s*"(\w+)"\s*,', query))  # by label_replace or label_join
    return wrong | used - set().union(TARGET_LABELS, made, *(table.get(name, ()) for name in names))


def queries(node):
    if isinstance(node, dict):
        for key in "expr", "query":
            if isinstance(node.get(key), str):
                yield node[key], node.get("legendFormat", "")
        node = list(node.values())
    if isinstance(node, list):
        for child in node:
            yield from queries(child)


@pytest.mark.parametrize("query, shown, wrong", [
    ("gpumem_device_use_bytes", "", "gpumem_device_use_bytes"),
    ('gpumem_device_used_bytes{card="x"}', "", "card"),
    ("sum by (pod) (gpumem_workload_used_bytes)", "", "pod"),
    ("gpumem_server_up", "{{model}}", "model"),
    ("gpumem_server_up", "{{ $labels.kind }}", "kind"),
    ('gpumem_unknown{metric="gpumem_used"}', "", "gpumem_used"),
    ("label_values(gpumem_device_info, gpu)", "", "gpu")])
def test_the_check_finds_a_wrong_name(labels_of, query, shown, wrong):
    assert faults(labels_of, query, shown) == {wrong}


def test_rules(labels_of):
    for rule in rules.RULES:
        assert not faults(with_records(labels_of), rule["expr"], rule.get("annotations", {}).get("summary", ""))


@pytest.mark.parametrize("name", ["igpu-memory", "fleet"])
def test_dashboards_which_need_no_recording_rule(labels_of, name):
    found = list(queries(json.loads((REPO / f"dashboards/grafana/{name}.json").read_text())))
    assert len(found) > 5
    for query, legend in found:
        assert not faults(labels_of, query, legend), query
