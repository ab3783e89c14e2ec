"""Downloads the inference servers, since their tests have no network."""
from real.rigs import llama, ollama
from real.rigs.cache import conda_program

conda_program("ollama", ollama.PACKAGE, "ollama")
conda_program("llama", llama.PACKAGE, "llama-server")
