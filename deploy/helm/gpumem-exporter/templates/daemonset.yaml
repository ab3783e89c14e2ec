{{- /* Not nobody: in the host's PID namespace, it could signal and trace every other pod that runs as nobody. */ -}}
{{- $user := 10488 -}}
apiVersion: apps/v1
kind: DaemonSet
{{ include "gpumem.metadata" (list . "" dict) }}
spec:
  selector:
    matchLabels: {{- include "gpumem.selector" . | nindent 6 }}
  updateStrategy:
    rollingUpdate: {maxUnavailable: 10%}
  template:
    metadata:
      labels: {{- include "gpumem.selector" . | nindent 8 }}
      annotations:
        # The file is read once, so a change must replace the pods.
        checksum/config: {{ toYaml .Values.config | sha256sum | quote }}
        {{- range $name, $value := .Values.podAnnotations }}
        {{ $name }}: {{ $value | quote }}
        {{- end }}
    spec:
      # The processes that hold a GPU.
      hostPID: true
      # Pods are named from files, not by the API server.
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        # Lets the listener read the Secret.
        fsGroup: {{ $user }}
        seccompProfile: {type: RuntimeDefault}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      affinity: {{ toJson .Values.affinity }}
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      priorityClassName: {{ quote .Values.priorityClassName }}
      containers:
        - name: exporter
          {{- $repository := required "set image.repository to where you pushed the image" .Values.image.repository }}
          image: "{{ $repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}"
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - serve
            - --path.rootfs=/host
            - --user={{ $user }}
            - "--web.listen-address={{ .Values.listenHost }}:{{ .Values.port }}"
            {{- if .Values.config }}
            - --config.file=/etc/gpumem_exporter/config/config.yaml
            {{- end }}
            {{- if .Values.webConfigSecret }}
            - --web.config.file=/etc/gpumem_exporter/web/web.yml
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          ports:
            - {name: metrics, containerPort: {{ .Values.port }}}
          {{- range list "livenessProbe" "readinessProbe" }}
          {{ . }}:
            {{- if $.Values.webConfigSecret }}
            # The kubelet has no client certificate, and the chart cannot tell whether TLS is on.
            tcpSocket: {port: metrics}
            {{- else }}
            httpGet: {port: metrics, path: /-/healthy}
            {{- end }}
            # A node that thrashes is slow to answer.
            timeoutSeconds: 5
            failureThreshold: 6
          {{- end }}
          resources: {{ toJson .Values.resources }}
          securityContext:
            # Only root is given the added capabilities. No process stays root.
            runAsUser: 0
            readOnlyRootFilesystem: true
            privileged: {{ .Values.privileged }}
            allowPrivilegeEscalation: {{ .Values.privileged }}
            capabilities:
              drop: [ALL]
              add:
                # The confined reader keeps these two, for other users' descriptors and fdinfo.
                - SYS_PTRACE
                - DAC_READ_SEARCH
                # These two are used once, to stop being root.
                - SETUID
                - SETGID
            # The default profiles forbid reading processes outside the container.
            appArmorProfile: {type: Unconfined}
            seLinuxOptions: {type: spc_t}
          volumeMounts:
            - {name: sys, mountPath: /host/sys, readOnly: true, recursiveReadOnly: IfPossible}
            - {name: pod-names, mountPath: /host/var/log/containers, readOnly: true}
            {{- if .Values.config }}
            - {name: config, mountPath: /etc/gpumem_exporter/config, readOnly: true}
            {{- end }}
            {{- if .Values.webConfigSecret }}
            - {name: web, mountPath: /etc/gpumem_exporter/web, readOnly: true}
            {{- end }}
      volumes:
        # The GPUs' counters, with the cgroups and debugfs that are mounted below.
        - name: sys
          hostPath: {path: /sys, type: Directory}
        # The links' names say which container is in which pod. The logs that they point to are not mounted.
        - name: pod-names
          hostPath: {path: /var/log/containers, type: Directory}
        {{- if .Values.config }}
        - name: config
          configMap: {name: {{ include "gpumem.name" . }}}
        {{- end }}
        {{- with .Values.webConfigSecret }}
        - name: web
          secret: {secretName: {{ quote . }}, defaultMode: 0440}
        {{- end }}
