{{/* The configuration as the components get it, as JSON: `config`, held to `namespaces`. */}}
{{- define "secretbus.config" -}}
{{- $config := .Values.config | default dict -}}
{{- if kindIs "string" $config -}}
  {{- $config = fromYaml $config -}}
  {{- with $config.Error }}{{ fail (printf "config is not a YAML map: %s" .) }}{{ end -}}
{{- end -}}
{{- $config = deepCopy $config -}}
{{- $producer := $config.producer | default dict -}}
{{- $restart := $config.restart | default dict -}}
{{- with .Values.namespaces -}}
  {{- if not (or $producer.watch $producer.onDemand) -}}
    {{- $watches := include "secretbus.defaultWatches" $restart | fromJsonArray -}}
    {{- range $watches }}{{ $_ := set . "namespaces" $.Values.namespaces }}{{ end -}}
    {{- $_ := set $config "producer" (set $producer "watch" $watches) -}}
  {{- end -}}
  {{- if not $restart.namespaces -}}
    {{- $_ := set $config "restart" (set $restart "namespaces" .) -}}
  {{- end -}}
{{- end -}}
{{- toJson $config -}}
{{- end -}}

{{/* What a producer watches when it is told nothing, as a JSON array. Takes the restart section. */}}
{{- define "secretbus.defaultWatches" -}}
{{- $watches := list (dict "kind" "Secret" "excludeTypes" (list "helm.sh/release.v1")) -}}
{{- if .reloaderAnnotations }}{{ $watches = append $watches (dict "kind" "ConfigMap") }}{{ end -}}
{{- toJson $watches -}}
{{- end -}}

{{- define "secretbus.cluster" -}}
{{- (include "secretbus.config" . | fromJson).cluster | default "default" -}}
{{- end -}}

{{/* The cluster's name as it stands in a subject. */}}
{{- define "secretbus.clusterToken" -}}
{{- $token := "" -}}
{{- range splitList "" (include "secretbus.cluster" .) -}}
  {{- if regexMatch "^[a-z0-9.-]$" . -}}
    {{- $token = print $token (replace "." "_" .) -}}
  {{- else -}}
    {{- $token = print $token (regexReplaceAll ".." (printf "%X" .) "=${0}") -}}
  {{- end -}}
{{- end -}}
{{- if gt (len $token) 320 }}{{ fail "config.cluster is too long for the chart's NATS permissions: shorten it" }}{{ end -}}
{{- $token -}}
{{- end -}}
