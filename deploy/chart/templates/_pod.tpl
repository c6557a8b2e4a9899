{{/* What all pods have in common. Takes (list $ settings), the settings being a component's values. */}}
{{- define "secretbus.podSettings" -}}
{{- $ := first . -}}
# A Service's variables would be read as flags if its name began with secretbus.
enableServiceLinks: false
securityContext:
  {{- toYaml $.Values.podSecurityContext | nindent 2 }}
{{- with $.Values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
{{- with pick (last .) "nodeSelector" "tolerations" "affinity" "topologySpreadConstraints" "priorityClassName" }}
{{ toYaml . }}
{{- end }}
{{- end -}}

{{/* What all containers have in common. Takes (list $ settings). */}}
{{- define "secretbus.containerSettings" -}}
{{- $ := first . -}}
image: {{ include "secretbus.image" $ }}
imagePullPolicy: {{ $.Values.image.pullPolicy }}
terminationMessagePolicy: FallbackToLogsOnError
securityContext:
  {{- toYaml $.Values.securityContext | nindent 2 }}
resources:
  {{- toYaml (last .).resources | nindent 2 }}
{{- end -}}

{{/* A pod's labels and annotations. Takes (list $ component settings configuration). */}}
{{- define "secretbus.podMetadata" -}}
{{- $settings := index . 2 -}}
labels:
  {{- merge (include "secretbus.selector" (slice . 0 2) | fromYaml) ($settings.podLabels | default dict) | toYaml | nindent 2 }}
annotations:
  {{- merge (dict "checksum/config" (sha256sum (last .))) ($settings.podAnnotations | default dict) | toYaml | nindent 2 }}
{{- end -}}

{{/* Keeps the kubelet from expanding $(NAME) in an argument or a variable. */}}
{{- define "secretbus.literal" -}}
{{- replace "$" "$$" . | quote -}}
{{- end -}}
