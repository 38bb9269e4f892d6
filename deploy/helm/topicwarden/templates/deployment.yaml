apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "topicwarden.metadata" . | nindent 2 }}
spec:
  {{- if not .Values.autoscaling.enabled }}
  replicas: {{ .Values.replicaCount }}
  {{- end }}
  strategy:
    rollingUpdate: { maxUnavailable: 0, maxSurge: 1 }
  selector:
    matchLabels:
      {{- include "topicwarden.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "topicwarden.selector" . | fromYaml) .Values.podLabels .Values.labels | toYaml | nindent 8 }}
      annotations:
        {{- /* A running gateway reloads its ConfigMap. Only the settings that cannot reload replace the pods: this and adminPort. */}}
        checksum/restart-settings: {{ (default dict (include "topicwarden.config" . | fromYaml).log).format | default "" | sha256sum }}
        {{- if not .Values.serviceMonitor.enabled }}
        prometheus.io/scrape: "true"
        prometheus.io/port: {{ .Values.adminPort | quote }}
        {{- end }}
        {{- with .Values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      terminationGracePeriodSeconds: {{ .Values.terminationGracePeriodSeconds }}
      {{- with .Values.serviceAccountName }}
      serviceAccountName: {{ quote . }}
      {{- end }}
      {{- with .Values.priorityClassName }}
      priorityClassName: {{ quote . }}
      {{- end }}
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: topicwarden
          image: "{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}"
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args: [serve, --config, /etc/topicwarden/topicwarden.yaml]
          {{- with pick .Values "env" "envFrom" "resources" }}
          {{- toYaml . | nindent 10 }}
          {{- end }}
          ports:
            - { name: admin, containerPort: {{ .Values.adminPort }} }
          readinessProbe:
            httpGet: { path: /readyz, port: admin }
            periodSeconds: 5
          livenessProbe:
            httpGet: { path: /healthz, port: admin }
            timeoutSeconds: 5
          lifecycle:
            preStop:
              sleep: { seconds: 5 }
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: config, mountPath: /etc/topicwarden, readOnly: true }
            - { name: log, mountPath: /var/log/topicwarden }
            {{- range $i, $secret := .Values.secrets }}
            - { name: secret-{{ $i }}, mountPath: "/etc/topicwarden-secrets/{{ $secret }}", readOnly: true }
            {{- end }}
            {{- with .Values.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        - name: config
          configMap:
            name: {{ include "topicwarden.name" . }}
            {{- /* A list of items replaces the pods when a file is added, so there is one only where a path needs it. */}}
            {{- if regexMatch `[^-._a-zA-Z0-9]` (keys .Values.files | join "") }}
            items:
              - { key: topicwarden.yaml, path: topicwarden.yaml }
              {{- range $path, $_ := .Values.files }}
              - { key: {{ include "topicwarden.fileKey" $path | quote }}, path: {{ quote $path }} }
              {{- end }}
            {{- end }}
        - name: log
          emptyDir: {}
        {{- range $i, $secret := .Values.secrets }}
        - name: secret-{{ $i }}
          secret: { secretName: {{ quote $secret }} }
        {{- end }}
        {{- with .Values.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "topicwarden.selector" . | nindent 14 }}
      {{- pick .Values "imagePullSecrets" "nodeSelector" "tolerations" "affinity" | toYaml | nindent 6 }}
