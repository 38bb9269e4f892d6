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
  {{- with .Values.service.loadBalancerSourceRanges }}
  loadBalancerSourceRanges: {{ toJson . }}
  {{- end }}
  {{- with .Values.service.externalTrafficPolicy }}
  externalTrafficPolicy: {{ . }}
  {{- end }}
  selector:
    {{- include "topicwarden.selector" . | nindent 4 }}
  ports:
    {{- range (include "topicwarden.ports" . | fromYaml).ports }}
    - name: kafka-{{ .targetPort }}
      port: {{ .port }}
      targetPort: {{ .targetPort }}
      {{- if eq $.Values.service.type "NodePort" }}
      nodePort: {{ .port }} {{- /* Clients are told this number, so Kubernetes must not choose another. */}}
      {{- end }}
    {{- end }}
