# Copy this file to /etc/grafana/provisioning/dashboards/gpumem.yml, and the JSON files to the path below.
apiVersion: 1
providers:
  - name: gpumem
    folder: GPU memory
    type: file
    options:
      path: /var/lib/grafana/dashboards/gpumem
