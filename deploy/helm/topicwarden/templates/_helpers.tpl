{{- define "topicwarden.name" -}}
{{- ternary .Release.Name (printf "%s-topicwarden" .Release.Name) (contains "topicwarden" .Release.Name) | trunc 63 | trimSuffix "-" -}}
{{- end }}

{{- define "topicwarden.selector" -}}
app.kubernetes.io/name: topicwarden
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "topicwarden.labels" -}}
{{- $own := include "topicwarden.selector" . | fromYaml }}
{{- $about := dict "app.kubernetes.io/version" .Chart.AppVersion "app.kubernetes.io/managed-by" .Release.Service }}
{{- merge $own .Values.labels $about | toYaml }}
{{- end }}

{{- define "topicwarden.metadata" -}}
name: {{ include "topicwarden.name" . }}
labels:
  {{- include "topicwarden.labels" . | nindent 2 }}
{{- end }}

{{/* A file's key in the ConfigMap, which cannot hold every character that a path can. */}}
{{- define "topicwarden.fileKey" -}}
{{- if regexMatch `^[-._a-zA-Z0-9]+$` . }}{{ . }}{{ else }}{{ sha256sum . | trunc 8 }}-{{ regexReplaceAll `[^-._a-zA-Z0-9]` (base .) "_" }}{{ end }}
{{- end }}

{{/* The port that a listener binds. */}}
{{- define "topicwarden.listenerPort" -}}
{{- splitList ":" (toString .address) | last }}
{{- end }}

{{/* Every port that clients use, as a list under "ports". On the Service, advertised_port moves a port as it moves what
clients are told, unless a Gateway stands between them. */}}
{{- define "topicwarden.ports" -}}
{{- $ports := list }}
{{- $taken := dict }}
{{- range (include "topicwarden.config" . | fromYaml).listeners }}
  {{- $own := include "topicwarden.listenerPort" . | int }}
  {{- $shift := sub (default $own .advertised_port | int) $own }}
  {{- if and $.Values.tlsRoute.enabled .broker_hosts }}
    {{- $shift = 0 }}
  {{- end }}
  {{- $bound := list $own }}
  {{- if and (not .broker_hosts) (eq (default "kafka" .protocol) "kafka") }}
    {{- range $ids, $first := default (dict "0-98" (add1 $own)) .broker_ports }}
      {{- $ends := splitList "-" (nospace $ids) }}
      {{- if eq $ids "auto" }}
        {{- $ends = splitList "-" (nospace (toString $first)) }}
        {{- $first = first $ends | atoi }}
      {{- end }}
      {{- range until (sub (last $ends | atoi) (first $ends | atoi) | add1 | int) }}
        {{- $bound = append $bound (add $first .) }}
      {{- end }}
    {{- end }}
  {{- end }}
  {{- range $bound }}
    {{- $port := add . $shift }}
    {{- if hasKey $taken (toString $port) }}
      {{- fail (printf "the Service would have port %d twice; move a listener's address, advertised_port or broker_ports" $port) }}
    {{- end }}
    {{- $_ := set $taken (toString $port) true }}
    {{- $ports = append $ports (dict "port" $port "targetPort" .) }}
  {{- end }}
{{- end }}
{{- dict "ports" $ports | toYaml }}
{{- end }}
