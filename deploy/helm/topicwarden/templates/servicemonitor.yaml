{{- if .Values.serviceMonitor.enabled }}
{{- /* The admin port has a Service of its own, so that a load balancer never exposes it. */}}
apiVersion: v1
kind: Service
metadata:
  name: {{ include "topicwarden.name" . | trunc 55 | trimSuffix "-" }}-metrics
  labels:
    {{- merge (dict "app.kubernetes.io/component" "metrics") (include "topicwarden.labels" . | fromYaml) | toYaml | nindent 4 }}
spec:
  clusterIP: None
  selector:
    {{- include "topicwarden.selector" . | nindent 4 }}
  ports:
    - { name: admin, port: {{ .Values.adminPort }} }
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ include "topicwarden.name" . }}
  labels:
    {{- merge dict .Values.serviceMonitor.labels (include "topicwarden.labels" . | fromYaml) | toYaml | nindent 4 }}
spec:
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels:
      {{- include "topicwarden.selector" . | nindent 6 }}
      app.kubernetes.io/component: metrics
  endpoints:
    - port: admin
      interval: {{ .Values.serviceMonitor.interval }}
      # The gateway has a label of its own called namespace.
      honorLabels: true
{{- end }}
