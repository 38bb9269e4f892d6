{{- if .Values.tlsRoute.enabled }}
{{- if not .Values.tlsRoute.parentRefs }}
  {{- fail "tlsRoute.parentRefs must name a Gateway" }}
{{- end }}
{{- $routed := dict }}
{{- range (include "topicwarden.config" . | fromYaml).listeners }}
{{- if .broker_hosts }}
{{- $port := include "topicwarden.listenerPort" . }}
{{- /* A route's wildcard stands for whole labels only. */}}
{{- $brokers := regexReplaceAll `^.*\{id\}[^.]*` .broker_hosts "*" }}
{{- if hasKey $routed $brokers }}
  {{- fail (printf "two listeners would both be routed %s; give each broker_hosts a domain of its own" $brokers) }}
{{- end }}
{{- $_ := set $routed $brokers true }}
---
apiVersion: {{ $.Values.tlsRoute.apiVersion }}
kind: TLSRoute
metadata:
  name: {{ include "topicwarden.name" $ }}-{{ $port }}
  labels:
    {{- include "topicwarden.labels" $ | nindent 4 }}
spec:
  parentRefs: {{ toJson $.Values.tlsRoute.parentRefs }}
  hostnames: {{ list .advertised_host $brokers | toJson }}
  rules:
    - backendRefs:
        - { name: {{ include "topicwarden.name" $ }}, port: {{ $port }} }
{{- end }}
{{- end }}
{{- if not $routed }}
  {{- fail "tlsRoute needs a listener with tls and broker_hosts, since a route goes by host name" }}
{{- end }}
{{- end }}
