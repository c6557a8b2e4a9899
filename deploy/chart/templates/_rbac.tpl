{{/*
What each component needs of the API server, as a YAML list. An entry has:
  why         the setting that asks for it
  kind        as typed, with apiVersion if given
  verbs
  name        one object, or empty for all
  namespaces  empty for the whole cluster
*/}}

{{- define "secretbus.needs.producer" -}}
{{- $config := include "secretbus.config" . | fromJson -}}
{{- $lists := pick ($config.producer | default dict) "watch" "onDemand" -}}
{{- if not (or $lists.watch $lists.onDemand) -}}
  {{- $lists = dict "watch" (include "secretbus.defaultWatches" ($config.restart | default dict) | fromJsonArray) -}}
{{- end -}}
{{- range $list, $watches := $lists }}
{{- range $i, $watch := $watches }}
- why: config.producer.{{ $list }}[{{ $i }}]
  apiVersion: {{ toJson .apiVersion }}
  kind: {{ toJson .kind }}
  # get confirms a delete that was not seen live.
  verbs: [get, list, watch]
  name: {{ toJson .name }}
  namespaces: {{ .namespaces | default (list .namespace) | compact | toJson }}
{{- end }}
{{- end }}
{{ include "secretbus.needs.identity" . }}
{{- end -}}

{{- define "secretbus.needs.restart" -}}
{{- $namespaces := ((include "secretbus.config" . | fromJson).restart).namespaces | default list | toJson -}}
{{- range list "Deployment" "StatefulSet" "DaemonSet" "Rollout" }}
- {why: config.restart.namespaces, kind: {{ . }}, verbs: [get, list, watch, patch], namespaces: {{ $namespaces }}}
{{- end }}
- {why: config.restart.namespaces, apiVersion: v1, kind: Event, verbs: [create], namespaces: {{ $namespaces }}}
{{- end -}}

{{- define "secretbus.needs.cleanup" -}}
{{- $cluster := include "secretbus.cluster" . -}}
{{- range $i, $rule := ((include "secretbus.config" . | fromJson).cleanup).rules }}
{{- range $j, $target := $rule.delete }}
  {{- /* A variable is known ahead where the rule pins it. Any other stands for anything. */}}
  {{- $known := dict }}
  {{- range $field := list "name" "namespace" }}
    {{- $text := get $target $field | default "" | toString }}
    {{- range $variable := list "name" "namespace" }}
      {{- with get ($rule.when | default dict) $variable }}{{ $text = replace (printf "${%s}" $variable) (toString .) $text }}{{ end }}
    {{- end }}
    {{- $text = replace "${cluster}" $cluster $text }}
    {{- if not (contains "${" $text) }}{{ $_ := set $known $field $text }}{{ end }}
  {{- end }}
- why: config.cleanup.rules[{{ $i }}].delete[{{ $j }}]
  apiVersion: {{ toJson .apiVersion }}
  kind: {{ toJson .kind }}
  verbs: [{{ ternary "get" "list" (empty .selector) }}, delete]
  name: {{ toJson $known.name }}
  namespaces: {{ ternary (compact (list $known.namespace)) $.Values.namespaces (hasKey $known "namespace") | toJson }}
{{- end }}
{{- end }}
{{ include "secretbus.needs.identity" . }}
{{- end -}}

{{/* The UID of kube-system tells one cluster from another. A namespaced release does without. */}}
{{- define "secretbus.needs.identity" -}}
{{- if not .Values.namespaces -}}
- {kind: Namespace, verbs: [get], name: kube-system}
{{- end -}}
{{- end -}}

{{/* The group and resource of a need, as JSON, as far as they can be told with no server. Takes (list $ need). */}}
{{- define "secretbus.resource" -}}
{{- $need := last . -}}
{{- $kind := $need.kind | default "" | toString | lower -}}
{{- if not (regexMatch "^[a-z][a-z0-9-]*$" $kind) }}{{ fail (printf "%s needs a kind, such as Secret" $need.why) }}{{ end -}}

{{- $resource := print $kind "s" -}}
{{- if regexMatch "(ss|us|x|z|ch|sh)$" $kind }}{{ $resource = print $kind "es" -}}
{{- else if hasSuffix "s" $kind }}{{ $resource = $kind -}}
{{- else if regexMatch "[^aeiou]y$" $kind }}{{ $resource = print (trimSuffix "y" $kind) "ies" -}}
{{- end -}}

{{- $apiVersion := $need.apiVersion -}}
{{- range list
  "v1 secrets secret" "v1 configmaps cm" "v1 namespaces ns" "v1 nodes no" "v1 pods po" "v1 services svc"
  "v1 serviceaccounts sa" "apps/v1 deployments deploy" "apps/v1 statefulsets sts" "apps/v1 daemonsets ds"
  "argoproj.io/v1alpha1 rollouts ro" -}}
  {{- $known := split " " . -}}
  {{- if and (or (eq $resource $known._1) (eq $kind $known._2)) (eq ($apiVersion | default $known._0) $known._0) -}}
    {{- $apiVersion = $known._0 }}{{ $resource = $known._1 -}}
  {{- end -}}
{{- end -}}
{{- if not $apiVersion }}{{ fail (printf "%s: kind %s needs an apiVersion" $need.why $need.kind) }}{{ end -}}
{{- if not (regexMatch "^(v[0-9][a-z0-9]*|[a-z0-9][a-z0-9.-]*/[a-z][a-z0-9-]*)$" $apiVersion) -}}
  {{- fail (printf "%s: %q is not an apiVersion; write v1 or GROUP/VERSION" $need.why $apiVersion) -}}
{{- end -}}

{{- range $name, $plural := (first .).Values.rbac.resources -}}
  {{- if eq (lower $name) $kind }}{{ $resource = $plural }}{{ end -}}
{{- end -}}
{{- dict "apiGroups" (list (regexReplaceAll "/?[^/]*$" $apiVersion "")) "resources" (list $resource) | toJson -}}
{{- end -}}
