"""A real Ollama on the CPU, with a store of its own."""
import contextlib
import json
import os
import subprocess

from real.rigs.cache import conda_program
from real.rigs.daemon import daemon, fetch, free_address
from real.rigs.gguf import write_model
from support.exporter import wait_for

PACKAGE = "ollama=0.24.0=cpu*"


class Ollama:
    def __init__(self, folder):
        self.folder = folder
        self.program = conda_program("ollama", PACKAGE, "ollama")
        self.url = f"http://{free_address()}"
        self.env = {"PATH": os.environ["PATH"], "HOME": str(folder), "OLLAMA_MODELS": str(folder / "store"),
                    "OLLAMA_HOST": self.url, "OLLAMA_NO_CLOUD": "1"}

    def api(self, path, body=None):
        return json.loads(fetch(f"{self.url}/api/{path}", body))

    def loaded(self):
        return {model["name"]: model for model in self.api("ps")["models"]}

    def create(self, name):
        """Adds a generated model, and returns the name that Ollama gives it."""
        modelfile = self.folder / "Modelfile"
        modelfile.write_text(f"FROM {write_model(self.folder / f'{name}.gguf')}\n")
        subprocess.run([self.program, "create", name, "-f", modelfile], env=self.env, check=True, timeout=60)
        return f"{name}:latest"

    def load(self, model, keep_alive, **options):
        self.api("generate", {"model": model, "keep_alive": keep_alive, "options": options, "stream": False})

    def unload(self, model):
        self.api("generate", {"model": model, "keep_alive": 0, "stream": False})
        wait_for(lambda: model not in self.loaded(), 60)


@contextlib.contextmanager
def run_ollama(folder):
    folder.mkdir(exist_ok=True)
    server = Ollama(folder)
    with daemon([server.program, "serve"], f"{server.url}/api/version", folder / "log", server.env):
        yield server
