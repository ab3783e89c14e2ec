"""A real llama-server on the CPU, with one model or as the router of a folder of them."""
import contextlib
import json
import os

from real.rigs.cache import conda_program
from real.rigs.daemon import daemon, fetch, free_address

PACKAGE = "llama.cpp=9222=cpu*"


class LlamaServer:
    def __init__(self, port):
        self.program = conda_program("llama", PACKAGE, "llama-server")
        self.port = port or int(free_address().rpartition(":")[2])
        self.url = f"http://127.0.0.1:{self.port}"

    def api(self, path, body=None):
        return json.loads(fetch(f"{self.url}/{path}", body))

    def generate(self, model):
        """Loads or wakes the model."""
        return self.api("v1/completions", {"model": model, "prompt": "a", "max_tokens": 1})

    def states(self):
        """A router's word for each of its models."""
        return {model["id"]: model["status"]["value"] for model in self.api("v1/models")["data"]}


@contextlib.contextmanager
def run_llama_server(folder, model_path_or_dir, port=None, flags=()):
    folder.mkdir(exist_ok=True)
    server = LlamaServer(port)
    command = [server.program, "--models-dir" if model_path_or_dir.is_dir() else "-m", model_path_or_dir,
               "--host", "127.0.0.1", "--port", str(server.port), "-c", "512", "-t", "1", "--offline", *flags]
    with daemon(command, f"{server.url}/health", folder / "log",
                {"PATH": os.environ["PATH"], "HOME": str(folder)}):
        yield server
