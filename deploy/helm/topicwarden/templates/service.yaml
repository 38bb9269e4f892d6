apiVersion: v1
kind: Service
metadata:
  {{- include "topicwarden.metadata" . | nindent 2 }}
  {{- with .Values.service.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ .Values.service.type }}
  selector:
    {{- include "topicwarden.selector" . | nindent 4 }}
  ports:
    {{- include "topicwarden.ports" . | trim | nindent 4 }}
