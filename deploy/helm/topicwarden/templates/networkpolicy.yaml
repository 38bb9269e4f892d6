{{- if .Values.networkPolicy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "topicwarden.metadata" . | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "topicwarden.selector" . | nindent 6 }}
  policyTypes: [Ingress{{ if .Values.networkPolicy.egress }}, Egress{{ end }}]
  ingress:
    - from: {{ toJson .Values.networkPolicy.clients }}
      ports:
        {{- range (include "topicwarden.ports" . | fromYaml).ports }}
        - port: {{ .targetPort }}
        {{- end }}
    - from: {{ toJson .Values.networkPolicy.admin }}
      ports:
        - port: {{ .Values.adminPort }}
  {{- with .Values.networkPolicy.egress }}
  egress:
    {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}
