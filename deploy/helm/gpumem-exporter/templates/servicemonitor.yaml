{{- if .Values.serviceMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
{{ include "gpumem.metadata" (list . "" .Values.serviceMonitor.labels) }}
spec:
  selector:
    matchLabels: {{- include "gpumem.selector" . | nindent 6 }}
  endpoints:
    - port: metrics
      {{- with omit .Values.serviceMonitor.endpoint "relabelings" }}
      {{- toYaml . | nindent 6 }}
      {{- end }}
      relabelings:
        # A node keeps its series when its pod is replaced.
        - {action: replace, sourceLabels: [__meta_kubernetes_pod_node_name], targetLabel: instance}
        # These describe the exporter's pod. They would rename the workloads' labels, and be on every other series.
        - {action: labeldrop, regex: namespace|pod|container|service|endpoint}
        {{- range .Values.serviceMonitor.endpoint.relabelings }}
        - {{ toJson . }}
        {{- end }}
{{- end }}
