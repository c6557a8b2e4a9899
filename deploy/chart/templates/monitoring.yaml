{{- if .Values.serviceMonitor.enabled }}
{{- range $component := include "secretbus.components" . | fromJsonArray }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "secretbus.metadata" (list $ $component) | nindent 2 }}
spec:
  clusterIP: None
  # A pod that is not ready is the one to hear from.
  publishNotReadyAddresses: true
  selector:
    {{- include "secretbus.selector" (list $ $component) | nindent 4 }}
  ports:
    - {name: metrics, port: 8080, targetPort: http}
{{- end }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "secretbus.metadata" (list $ "") | fromYaml | mergeOverwrite (dict "labels" (deepCopy .Values.serviceMonitor.labels)) | toYaml | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "secretbus.selector" (list $ "") | nindent 6 }}
  endpoints:
    - {port: metrics, path: /metrics, interval: {{ .Values.serviceMonitor.interval }}, honorLabels: true}
{{- end }}
{{- if .Values.prometheusRule.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "secretbus.metadata" (list $ "") | fromYaml | mergeOverwrite (dict "labels" (deepCopy .Values.prometheusRule.labels)) | toYaml | nindent 2 }}
spec:
  {{- .Files.Get "files/alerts.yaml" | nindent 2 }}
{{- end }}
