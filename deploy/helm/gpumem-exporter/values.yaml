image:
  # Required. No image is published: build deploy/container/Containerfile and push it to your registry.
  repository: ""
  # The chart's appVersion, if empty.
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# On the pod's network. An IPv6 cluster needs "[::]".
listenHost: 0.0.0.0
port: 10488
extraArgs: []
# The configuration file's contents, such as {max_sharers: 2}.
config: {}
# A Secret that holds web.yml, for --web.config.file, and the keys and certificates that it names.
webConfigSecret: ""

# For AMD's compute queues. KFD shows a GPU's topology only to a cgroup that may use its render node, which a pod gets
# only by being privileged or by taking a GPU. The exporter gives up the extra capabilities as it starts.
privileged: false

resources:
  requests: {cpu: 10m, memory: 32Mi}
  limits: {memory: 256Mi}
nodeSelector:
  kubernetes.io/os: linux
# GPU nodes are often tainted, and one that is short of memory is the one to watch.
tolerations:
  - operator: Exists
affinity: {}
priorityClassName: ""
podAnnotations: {}

# These two need the Prometheus Operator. Give them the labels that your Prometheus selects.
serviceMonitor:
  enabled: false
  labels: {}
  # Any keys of an endpoint, such as scheme, tlsConfig and basicAuth. Its relabelings run after the chart's.
  endpoint:
    interval: 30s
prometheusRule:
  enabled: false
  labels: {}

# A ConfigMap for Grafana's dashboard sidecar.
dashboards:
  enabled: false
  labels:
    grafana_dashboard: "1"
