# Read once, at the start. Servers on this machine are found without being listed.

#servers:
#  - name: desk
#    kind: ollama
#    url: http://127.0.0.1:11434

# Groups of workloads, each with an optional quota to alert on.
#tenants:
#  - name: speech
#    workloads: ["whisper*", "tts.service"]
#    quota: 8GiB

# How many workloads may share a GPU.
#max_sharers: 2
