{{/* The text of the gateway's config. */}}
{{- define "topicwarden.config" -}}
{{- if .Values.configFile }}
  {{- include "topicwarden.configFromFile" . }}
{{- else }}
  {{- include "topicwarden.configFromValues" . }}
{{- end }}
{{- end }}

{{/* A file is checked and left as it is, so that its order, spelling and line numbers hold. */}}
{{- define "topicwarden.configFromFile" -}}
{{- $config := fromYaml .Values.configFile }}
{{- if $config.Error }}
  {{- fail (printf "configFile is not the text of a config; give it with --set-file: %s" $config.Error) }}
{{- end }}
{{- if or .Values.config.clusters (omit .Values.config "version" "clusters" "listeners") }}
  {{- fail "give config or configFile, not both" }}
{{- end }}
{{- $admin := printf "0.0.0.0:%d" (int .Values.adminPort) }}
{{- if ne (toString (default dict $config.admin).address) $admin }}
  {{- fail (printf "configFile needs `admin: { address: %q }`, for the probes" $admin) }}
{{- end }}
{{- range $config.listeners }}
  {{- include "topicwarden.checkAddress" . }}
  {{- if and (not .advertised_host) (eq (default "kafka" .protocol) "kafka") }}
    {{- fail (printf "the listener %s needs an advertised_host; inside the cluster that is %s" .address (include "topicwarden.serviceHost" $)) }}
  {{- end }}
{{- end }}
{{- .Values.configFile }}
{{- end }}

{{/* Values get what the chart knows filled in. Clients are told the Service, since a pod's address dies with it. */}}
{{- define "topicwarden.configFromValues" -}}
{{- $config := deepCopy .Values.config }}
{{- if not $config.clusters }}
  {{- fail "config.clusters is required, such as --set config.clusters.main.bootstrap=kafka:9092" }}
{{- end }}
{{- include "topicwarden.undoYAML11" (dict "node" $config "path" "config") }}
{{- range $name, $policy := $config.policies }}
  {{- $assign := dig "plans" "assign" list (default dict $policy) }}
  {{- if and (kindIs "map" $assign) (gt (len $assign) 1) }}
    {{- fail (printf "config.policies.%s.plans.assign must be a list: the first match counts, and Helm sorts a map's keys" $name) }}
  {{- end }}
{{- end }}
{{- range $config.listeners }}
  {{- include "topicwarden.checkAddress" . }}
  {{- if and (not .advertised_host) (eq (default "kafka" .protocol) "kafka") }}
    {{- if or (ne $.Values.service.type "ClusterIP") (and $.Values.tlsRoute.enabled .broker_hosts) }}
      {{- fail (printf "the listener %s needs an advertised_host: the name by which clients outside the cluster reach it" .address) }}
    {{- end }}
    {{- $_ := set . "advertised_host" (include "topicwarden.serviceHost" $) }}
  {{- end }}
{{- end }}
{{- $_ := set $config "admin" (set (default dict $config.admin) "address" (printf "0.0.0.0:%d" (int .Values.adminPort))) }}
{{- toYaml $config }}
{{ end }}

{{- define "topicwarden.serviceHost" -}}
{{ include "topicwarden.name" . }}.{{ .Release.Namespace }}.svc
{{- end }}

{{- define "topicwarden.checkAddress" -}}
{{- if not (regexMatch `^(0\.0\.0\.0|\[::\]):\d+$` (toString .address)) }}
  {{- fail (printf "the Service cannot reach the listener %v; write its address as 0.0.0.0:PORT" .address) }}
{{- end }}
{{- end }}

{{/* Helm reads values as YAML 1.1, where on, off, yes, no, y and n are booleans, and keeps numbers as floats. This gives
a rule its key "on" back, and fails where what was written cannot be known. */}}
{{- define "topicwarden.undoYAML11" -}}
{{- $node := .node }}
{{- $path := .path }}
{{- if kindIs "map" $node }}
  {{- if and (hasKey $node "true") (hasSuffix ".rules" $path) }}
    {{- $_ := set $node "on" (get $node "true") }}
    {{- $_ = unset $node "true" }}
  {{- end }}
  {{- range $key, $value := $node }}
    {{- if has $key (list "true" "false") }}
      {{- fail (printf "Helm has read a key of %s as %s; put it in quotes" $path $key) }}
    {{- end }}
    {{- include "topicwarden.undoYAML11" (dict "node" $value "path" (printf "%s.%s" $path $key)) }}
  {{- end }}
{{- else if kindIs "slice" $node }}
  {{- range $node }}
    {{- include "topicwarden.undoYAML11" (dict "node" . "path" $path) }}
  {{- end }}
{{- else if kindIs "bool" $node }}
  {{- if regexMatch `\.(tenant|instance|environment|principals|topics|groups|exempt)$` $path }}
    {{- fail (printf "Helm has read a name in %s as %t; put it in quotes" $path $node) }}
  {{- end }}
{{- else if kindIs "float64" $node }}
  {{- if gt $node 9007199254740992.0 }}
    {{- fail (printf "Helm has rounded the number in %s; put it in quotes" $path) }}
  {{- end }}
{{- end }}
{{- end }}
