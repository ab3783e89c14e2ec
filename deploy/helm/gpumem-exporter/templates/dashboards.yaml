{{- if .Values.dashboards.enabled }}
apiVersion: v1
kind: ConfigMap
{{ include "gpumem.metadata" (list . "-dashboards" .Values.dashboards.labels) }}
data:
  {{- range $path, $content := .Files.Glob "files/dashboards/*.json" }}
  {{- /* The sidecar puts all ConfigMaps' files in one folder. */}}
  gpumem-{{ base $path }}: {{ toString $content | quote }}
  {{- end }}
{{- end }}
