{{/* "true" if a component has no other NATS than the chart's own. */}}
{{- define "secretbus.bringsNATS" -}}
{{- range include "secretbus.components" . | fromJsonArray -}}
  {{- if not (or $.Values.nats.url (get $.Values .).nats.url) }}true{{ break }}{{ end -}}
{{- end -}}
{{- end -}}

{{- define "secretbus.passwordSecret" -}}
{{- .Values.natsServer.existingSecret | default (printf "%s-nats" (include "secretbus.name" .)) -}}
{{- end -}}

{{/*
How a component reaches its bus, as JSON. Takes (list $ component).
One with its own url inherits nothing, so no credential goes to another server than it was meant for.
*/}}
{{- define "secretbus.connection" -}}
{{- $ := first . -}}
{{- $component := last . -}}
{{- $own := (get $.Values $component).nats -}}
{{- $connection := deepCopy $own -}}
{{- if not $own.url }}{{ $connection = merge $connection (deepCopy $.Values.nats) }}{{ end -}}
{{- if contains "@" ($connection.url | default "") -}}
  {{- fail (printf "the NATS url of %s holds credentials, which every reader of its Deployment would see: use user and password, or token" $component) -}}
{{- end -}}
{{- if not $connection.url -}}
  {{- if compact (values $connection) -}}
    {{- fail (printf "%s has NATS settings but no url: set nats.url or %s.nats.url, or remove them to use the chart's own NATS" $component $component) -}}
  {{- end -}}
  {{- $connection = dict
    "url" (printf "nats://%s-nats.%s.svc:4222" (include "secretbus.name" $) $.Release.Namespace)
    "user" $component
    "password" (dict "secret" (include "secretbus.passwordSecret" $) "key" $component) -}}
{{- end -}}
{{- toJson $connection -}}
{{- end -}}
