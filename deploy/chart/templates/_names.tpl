{{/* The prefix of every name. It leaves a StatefulSet's pods room for their labels. */}}
{{- define "secretbus.name" -}}
{{- $name := ternary .Release.Name (printf "%s-secretbus" .Release.Name) (contains "secretbus" .Release.Name) | replace "." "-" -}}
{{- if gt (len $name) 40 -}}
{{- $name = printf "%s-%s" (trunc 31 $name) (sha256sum .Release.Name | trunc 8) -}}
{{- end -}}
{{- $name -}}
{{- end -}}

{{/* Takes (list $ component). */}}
{{- define "secretbus.selector" -}}
app.kubernetes.io/name: secretbus
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
{{- with last . }}
app.kubernetes.io/component: {{ . }}
{{- end }}
{{- end -}}

{{/* Takes (list $ component). */}}
{{- define "secretbus.labels" -}}
{{- $ := first . -}}
{{ include "secretbus.selector" . }}
app.kubernetes.io/managed-by: {{ $.Release.Service }}
helm.sh/chart: {{ printf "%s-%s" $.Chart.Name $.Chart.Version | replace "+" "_" | trunc 63 | quote }}
{{- end -}}

{{/* The name, namespace and labels of an object. Takes (list $ component). */}}
{{- define "secretbus.metadata" -}}
{{- $ := first . -}}
name: {{ list (include "secretbus.name" $) (last .) | compact | join "-" }}
namespace: {{ $.Release.Namespace | quote }}
labels:
  {{- include "secretbus.labels" . | nindent 2 }}
{{- end -}}

{{/* The enabled components, as a JSON array. */}}
{{- define "secretbus.components" -}}
{{- $enabled := list -}}
{{- range list "producer" "restart" "cleanup" -}}
  {{- if (get $.Values .).enabled }}{{ $enabled = append $enabled . }}{{ end -}}
{{- end -}}
{{- toJson $enabled -}}
{{- end -}}

{{- define "secretbus.image" -}}
{{- with .Values.image -}}
  {{- if not (and .repository (or .tag .digest)) -}}
    {{- fail "image.repository and image.tag are required, since no image is published: build one with `make image IMAGE=REPOSITORY:TAG` and push it" -}}
  {{- end -}}
  {{- ternary (printf "%s:%s" .repository .tag) (printf "%s@%s" .repository .digest) (empty .digest) | quote -}}
{{- end -}}
{{- end -}}
