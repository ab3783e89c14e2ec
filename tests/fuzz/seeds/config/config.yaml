servers:
  - name: a
    kind: ollama
    url: 127.0.0.1:1
    igpu: yes
    workload: b
  - {kind: vllm, url: "https://[::1]/", token_file: c}
tenants:
  - {name: d, workloads: ["e*", f], quota: 2 GiB}
max_sharers: 2
