apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "topicwarden.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicaCount }}
  strategy:
    rollingUpdate: { maxUnavailable: 0, maxSurge: 1 }
  selector:
    matchLabels:
      {{- include "topicwarden.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "topicwarden.selector" . | nindent 8 }}
      annotations:
        {{- /* A running gateway reloads its ConfigMap. Only the settings that cannot reload replace the pods: this and adminPort. */}}
        checksum/restart-settings: {{ dig "log" "format" "" .Values.config | sha256sum }}
        prometheus.io/scrape: "true"
        prometheus.io/port: {{ .Values.adminPort | quote }}
        {{- with .Values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      terminationGracePeriodSeconds: {{ .Values.terminationGracePeriodSeconds }}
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
      volumes:
        - name: config
          configMap: { name: {{ include "topicwarden.name" . }} }
        - name: log
          emptyDir: {}
        {{- range $i, $secret := .Values.secrets }}
        - name: secret-{{ $i }}
          secret: { secretName: {{ quote $secret }} }
        {{- end }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "topicwarden.selector" . | nindent 14 }}
      {{- pick .Values "imagePullSecrets" "nodeSelector" "tolerations" "affinity" | toYaml | nindent 6 }}
