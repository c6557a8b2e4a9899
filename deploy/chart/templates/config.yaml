apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "secretbus.metadata" (list $ "") | nindent 2 }}
data:
  secretbus.yaml: |
    {{- include "secretbus.config" . | fromJson | toYaml | nindent 4 }}
