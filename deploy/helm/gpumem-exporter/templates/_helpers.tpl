{{/* It becomes the job's name, and GpumemExporterDown knows a job by the "gpumem" in it. */}}
{{- define "gpumem.name" -}}
{{- if contains "gpumem" .Release.Name -}}
{{ .Release.Name }}
{{- else -}}
{{ .Release.Name | trunc 47 | trimSuffix "-" }}-gpumem-exporter
{{- end -}}
{{- end }}

{{- define "gpumem.selector" -}}
app.kubernetes.io/name: {{ .Chart.Name }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* Takes a list: the root context, a suffix for the name, and more labels. */}}
{{- define "gpumem.metadata" -}}
{{- $root := first . -}}
metadata:
  name: {{ include "gpumem.name" $root }}{{ index . 1 }}
  namespace: {{ $root.Release.Namespace | quote }}
  labels:
    {{- include "gpumem.selector" $root | nindent 4 }}
    app.kubernetes.io/version: {{ $root.Chart.AppVersion | quote }}
    app.kubernetes.io/managed-by: {{ $root.Release.Service }}
    {{- range $name, $value := last . }}
    {{ $name }}: {{ $value | quote }}
    {{- end }}
{{- end }}
