{{- if .Values.config }}
apiVersion: v1
kind: ConfigMap
{{ include "gpumem.metadata" (list . "" dict) }}
data:
  config.yaml: | {{- toYaml .Values.config | nindent 4 }}
{{- end }}
