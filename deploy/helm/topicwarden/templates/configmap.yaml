apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "topicwarden.metadata" . | nindent 2 }}
data:
  topicwarden.yaml: |
    {{- include "topicwarden.config" . | nindent 4 }}
  {{- with .Values.files }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
