apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "topicwarden.metadata" . | nindent 2 }}
data:
  {{- $data := dict "topicwarden.yaml" (include "topicwarden.config" .) }}
  {{- range $path, $text := .Values.files }}
    {{- if or (ne (clean $path) $path) (regexMatch `^(/|\.\.|\.$|topicwarden\.yaml($|/))` $path) }}
      {{- fail (printf "files: %q must be a plain path inside the config's folder, and not topicwarden.yaml, which configFile gives" $path) }}
    {{- end }}
    {{- $_ := set $data (include "topicwarden.fileKey" $path) $text }}
  {{- end }}
  {{- toYaml $data | nindent 2 }}
