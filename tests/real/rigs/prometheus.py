"""Debian's Prometheus, scraping one target every second."""
import contextlib
import json
from urllib.parse import urlencode, urlsplit

from real.rigs.daemon import daemon, fetch, free_address
from support.exporter import wait_for


class Prometheus:
    def __init__(self, url):
        self.url = url

    def query(self, expression):
        """The result of an instant query, as pairs of labels and value."""
        reply = json.loads(fetch(f"{self.url}/api/v1/query?{urlencode({'query': expression})}"))
        return [(series["metric"], float(series["value"][1])) for series in reply["data"]["result"]]

    def values(self, expression):
        return [value for _, value in self.query(expression)]

    def wait_for(self, expression):
        return wait_for(lambda: self.query(expression), 30)


@contextlib.contextmanager
def run_prometheus(folder, target_url, flags=(), **config):
    """`config` adds top-level sections, such as rule_files and alerting."""
    folder.mkdir(exist_ok=True)
    address = free_address()
    # JSON is YAML.
    (folder / "config.yml").write_text(json.dumps({
        "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
        "scrape_configs": [
            {"job_name": "gpumem", "static_configs": [{"targets": [urlsplit(target_url).netloc]}]},
        ],
        **config,
    }))
    command = ["prometheus", f"--config.file={folder}/config.yml", f"--storage.tsdb.path={folder}/data",
               f"--web.listen-address={address}", *flags]
    with daemon(command, f"http://{address}/-/ready", folder / "log"):
        yield Prometheus(f"http://{address}")
