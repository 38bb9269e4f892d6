{{- define "topicwarden.name" -}}
{{- ternary .Release.Name (printf "%s-topicwarden" .Release.Name) (contains "topicwarden" .Release.Name) | trunc 63 | trimSuffix "-" -}}
{{- end }}

{{- define "topicwarden.selector" -}}
app.kubernetes.io/name: topicwarden
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "topicwarden.metadata" -}}
name: {{ include "topicwarden.name" . }}
labels:
  {{- include "topicwarden.selector" . | nindent 2 }}
  app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
  app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{/* The config with what the chart knows filled in. Clients are told the Service, since a pod's address dies with it. */}}
{{- define "topicwarden.config" -}}
{{- $config := deepCopy .Values.config }}
{{- if not $config.clusters }}
  {{- fail "config.clusters is required, such as --set config.clusters.main.bootstrap=kafka:9092" }}
{{- end }}
{{- range $name, $policy := $config.policies }}
  {{- $assign := dig "plans" "assign" list (default dict $policy) }}
  {{- if and (kindIs "map" $assign) (gt (len $assign) 1) }}
    {{- fail (printf "config.policies.%s.plans.assign must be a list: the first match counts, and Helm sorts a map's keys" $name) }}
  {{- end }}
{{- end }}
{{- range $config.listeners }}
  {{- if not (regexMatch `^(0\.0\.0\.0|\[::\]):\d+$` (toString .address)) }}
    {{- fail (printf "the Service cannot reach the listener %v; write its address as 0.0.0.0:PORT" .address) }}
  {{- end }}
  {{- if not .advertised_host }}
    {{- $_ := set . "advertised_host" (printf "%s.%s.svc" (include "topicwarden.name" $) $.Release.Namespace) }}
  {{- end }}
{{- end }}
{{- $_ := set $config "admin" (set (default dict $config.admin) "address" (printf "0.0.0.0:%d" (int .Values.adminPort))) }}
{{- toYaml $config }}
{{- end }}

{{/* One port of the Service, which advertised_port moves as it moves what clients are told. */}}
{{- define "topicwarden.port" }}
- name: kafka-{{ .port }}
  port: {{ add .port .shift }}
  targetPort: {{ .port }}
{{- end }}

{{- define "topicwarden.ports" -}}
{{- range .Values.config.listeners }}
  {{- $port := splitList ":" (toString .address) | last | int }}
  {{- $shift := sub (default $port .advertised_port | int) $port }}
  {{- include "topicwarden.port" (dict "port" $port "shift" $shift) }}
  {{- if not .broker_hosts }}
    {{- range $ids, $first := default (dict "0-98" (add1 $port)) .broker_ports }}
      {{- $ends := splitList "-" (nospace $ids) }}
      {{- if eq $ids "auto" }}
        {{- $ends = splitList "-" (nospace $first) }}
        {{- $first = first $ends | atoi }}
      {{- end }}
      {{- range until (sub (last $ends | atoi) (first $ends | atoi) | add1 | int) }}
        {{- include "topicwarden.port" (dict "port" (add $first .) "shift" $shift) }}
      {{- end }}
    {{- end }}
  {{- end }}
{{- end }}
{{- end }}
