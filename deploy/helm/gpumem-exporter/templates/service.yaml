apiVersion: v1
kind: Service
{{ include "gpumem.metadata" (list . "" dict) }}
spec:
  # Each pod speaks for its own node, so there is nothing to balance.
  clusterIP: None
  selector: {{- include "gpumem.selector" . | nindent 4 }}
  ports:
    - {name: metrics, port: {{ .Values.port }}, targetPort: metrics}
