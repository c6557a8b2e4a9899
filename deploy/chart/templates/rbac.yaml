{{- if .Values.rbac.create }}
{{- range $component := include "secretbus.components" . | fromJsonArray }}

{{- /* The rules of each namespace. Those under "" are for the whole cluster. */}}
{{- $scopes := dict }}
{{- range $need := include (print "secretbus.needs." $component) $ | fromYamlArray }}
  {{- $rule := include "secretbus.resource" (list $ $need) | fromJson }}
  {{- $_ := set $rule "verbs" $need.verbs }}
  {{- with $need.name }}{{ $_ := set $rule "resourceNames" (list (toString .)) }}{{ end }}
  {{- range $namespace := $need.namespaces | default (list "") | toStrings }}
    {{- if and $.Values.namespaces (not (has $namespace $.Values.namespaces)) }}
      {{- $where := ternary "the whole cluster" (print "namespace " $namespace) (empty $namespace) }}
      {{- fail (printf "%s reaches %s, but the release is held to namespaces %v: name one of those there, or change namespaces" $need.why $where $.Values.namespaces) }}
    {{- end }}
    {{- $_ := set $scopes $namespace (append (get $scopes $namespace | default list) $rule | uniq) }}
  {{- end }}
{{- end }}

{{- $account := printf "%s-%s" (include "secretbus.name" $) $component }}
{{- /* Releases of one name in two namespaces must not share a role. */}}
{{- $role := printf "%s:%s" $.Release.Namespace $account }}
{{- range $namespace, $rules := $scopes }}
{{- $kind := ternary "ClusterRole" "Role" (empty $namespace) }}
{{- $metadata := dict "name" $role "labels" (include "secretbus.labels" (list $ $component) | fromYaml) }}
{{- with $namespace }}{{ $_ := set $metadata "namespace" . }}{{ end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata:
  {{- toYaml $metadata | nindent 2 }}
rules:
  {{- toYaml $rules | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  {{- toYaml $metadata | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ quote $role }}}
subjects:
  - {kind: ServiceAccount, namespace: {{ quote $.Release.Namespace }}, name: {{ $account }}}
{{- end }}
{{- end }}
{{- end }}
