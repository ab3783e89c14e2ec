"""A parsed scrape. Making one checks the rules that every scrape must keep."""
import functools
import subprocess

from prometheus_client import parser as text_parser
from prometheus_client.openmetrics import parser as openmetrics_parser

PREFIX = "gpumem_"
REASONS = {"no_device", "no_driver", "absent", "unsupported", "disabled", "denied", "malformed",
           "implausible", "suspended", "timeout", "unreachable", "bad_response", "incomplete", "ambiguous",
           "containerized"}


@functools.lru_cache(maxsize=None)
def check_with_promtool(body):
    result = subprocess.run(["promtool", "check", "metrics"], input=body, capture_output=True, timeout=60)
    assert result.returncode == 0, f"promtool refuses the scrape: {result.stdout + result.stderr}"


class Scrape:
    """Look-ups take a name without `gpumem_`, and as many labels as it takes to tell series apart."""

    def __init__(self, body, openmetrics=False):
        self.text = body.decode("utf-8", errors="strict")
        if not openmetrics:
            check_with_promtool(body)
        parser = openmetrics_parser if openmetrics else text_parser
        self.series = {}
        for family in parser.text_string_to_metric_families(self.text):
            for sample in family.samples:
                assert sample.name.startswith(PREFIX), sample
                assert all(sample.labels.values()), f"an empty label: {sample}"
                key = sample.name.removeprefix(PREFIX), frozenset(sample.labels.items())
                assert key not in self.series, f"a duplicate series: {sample}"
                self.series[key] = sample.value
        self.unknowns = {}
        for labels, value in self.find("unknown"):
            name, reason = labels.pop("metric").removeprefix(PREFIX), labels.pop("reason")
            key = name, frozenset(labels.items())
            assert value == 1 and reason in REASONS, (key, reason, value)
            assert key not in self.series, f"both present and unknown: {key}"
            assert key not in self.unknowns, f"unknown for two reasons: {key}"
            self.unknowns[key] = reason

    @staticmethod
    def _select(table, metric, labels):
        return [(dict(own), value) for (name, own), value in table.items()
                if name == metric and own >= labels.items()]

    def find(self, metric, /, **labels):
        """(labels, value) of each matching series."""
        return self._select(self.series, metric, labels)

    def get(self, metric, /, **labels):
        """The one series' value, or the reason why it is unknown, or None where it does not apply."""
        found = self.find(metric, **labels) + self._select(self.unknowns, metric, labels)
        assert len(found) <= 1, f"{metric}{labels} matches several series: {found}"
        return found[0][1] if found else None

    def by(self, label, metric, /, **labels):
        """Values and reasons, keyed by one label."""
        found = self.find(metric, **labels) + self._select(self.unknowns, metric, labels)
        table = {own.get(label): value for own, value in found}
        assert len(table) == len(found), f"{label} does not tell {found} apart"
        return table

    def labels(self, metric, /, **labels):
        """The labels of the one matching series."""
        found = self.find(metric, **labels)
        assert len(found) == 1, f"{metric}{labels} matches {found}"
        return found[0][0]

    def figures(self):
        """Every value and reason, less the exporter's account of itself."""
        return {key: value for key, value in {**self.series, **self.unknowns}.items()
                if key[0] != "unknown" and not key[0].startswith("collector_")}
