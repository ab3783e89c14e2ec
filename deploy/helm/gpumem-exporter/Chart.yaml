apiVersion: v2
name: gpumem-exporter
description: Prometheus exporter for GPU memory, on every node
version: 0.1.0
appVersion: 0.1.0
# For appArmorProfile and recursiveReadOnly.
kubeVersion: ">=1.30.0-0"
