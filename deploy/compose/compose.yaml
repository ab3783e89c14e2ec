# See docs/containers.md. The exporter needs the host's network to discover servers, so the others join it there to
# reach it. No port is published: each program binds to loopback itself.
name: gpumem

x-service: &service
  network_mode: host
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  exporter:
    <<: *service
    image: localhost/gpumem-exporter
    pull_policy: build
    build: {context: ../.., dockerfile: deploy/container/Containerfile}
    command: [serve, --path.rootfs=/host, --user=10488, "--web.listen-address=127.0.0.1:10488"]
    read_only: true
    # The processes that hold a GPU, and their cgroups' full paths.
    pid: host
    cgroup: host
    cap_add:
      # The confined reader keeps these two, for other users' descriptors and fdinfo.
      - SYS_PTRACE
      - DAC_READ_SEARCH
      # These two are used once, to stop being root.
      - SETUID
      - SETGID
    # The default AppArmor and SELinux profiles forbid reading processes outside the container.
    security_opt: ["no-new-privileges:true", "apparmor=unconfined", "label=disable"]
    # KFD shows a GPU's topology only to a cgroup that may use its render node. No node is put in the container.
    device_cgroup_rules: ["c 226:* rw"]
    volumes:
      # The GPUs' counters, with the cgroups and debugfs that are mounted below.
      - /sys:/host/sys:ro
      # The containers' names. The folder is root's alone, so the listener cannot enter it.
      - /var/lib/docker/containers:/host/var/lib/docker/containers:ro

  prometheus:
    <<: *service
    image: docker.io/prom/prometheus:v3.5.0
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/prometheus
      - --web.listen-address=127.0.0.1:9090
    volumes:
      - ./prometheus.yml:/etc/prometheus/prometheus.yml:ro,z
      - ../../alerts/rules.yml:/etc/prometheus/rules.yml:ro,z
      - prometheus:/prometheus

  alertmanager:
    <<: *service
    image: docker.io/prom/alertmanager:v0.28.1
    command:
      - --config.file=/etc/alertmanager/alertmanager.yml
      - --storage.path=/alertmanager
      - --web.listen-address=127.0.0.1:9093
      # Otherwise it listens for peers on every address.
      - --cluster.listen-address=
    volumes:
      - ../../alerts/alertmanager.yml:/etc/alertmanager/alertmanager.yml:ro,z
      - alertmanager:/alertmanager

  grafana:
    <<: *service
    image: docker.io/grafana/grafana:12.2.0
    environment:
      GF_SERVER_HTTP_ADDR: 127.0.0.1
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?choose a password for Grafana's admin, in deploy/compose/.env}
    volumes:
      - ./datasource.yml:/etc/grafana/provisioning/datasources/gpumem.yml:ro,z
      - ../../dashboards/grafana/provisioning.yml:/etc/grafana/provisioning/dashboards/gpumem.yml:ro,z
      - ../../dashboards/grafana:/var/lib/grafana/dashboards/gpumem:ro,z
      - grafana:/var/lib/grafana

volumes:
  prometheus:
  alertmanager:
  grafana:
