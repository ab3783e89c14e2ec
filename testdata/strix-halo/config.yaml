servers:
  - {name: ollama, kind: ollama, url: "http://127.0.0.1:11434"}
