{{- /*
The generated Secrets. A value is made up only where the cluster could be asked and has none, since
anything else would replace it at every rendering.
*/}}
{{- $wanted := dict }}
{{- if and .Values.producer.enabled (not .Values.fingerprintKey.existingSecret) }}
  {{- $_ := set $wanted "key" (dict "setting" "fingerprintKey.existingSecret" "keys" (list "key")) }}
{{- end }}
{{- if and (include "secretbus.bringsNATS" .) (not .Values.natsServer.existingSecret) }}
  {{- $_ := set $wanted "nats" (dict "setting" "natsServer.existingSecret" "keys" (list "admin" "producer" "restart" "cleanup" "subscriber")) }}
{{- end }}

{{- /* A cluster answers with a list, even an empty one. With no cluster, lookup gives nothing. */}}
{{- if and $wanted (not (lookup "v1" "ServiceAccount" .Release.Namespace "")) }}
  {{- $remedies := list }}
  {{- range $wanted }}
    {{- $remedies = append $remedies (printf "%s to a Secret with the keys [%s]" .setting (join ", " .keys)) }}
  {{- end }}
  {{- fail (printf "this rendering cannot read the cluster (helm template, Argo CD), so a generated Secret would change every time: set %s" (join ", and " $remedies)) }}
{{- end }}

{{- range $suffix, $secret := $wanted }}
{{- $prefix := include "secretbus.name" $ }}
{{- $name := printf "%s-%s" $prefix $suffix }}
{{- $data := (lookup "v1" "Secret" $.Release.Namespace $name).data | default dict }}
{{- if and (eq $suffix "key") (not $data.key) (lookup "apps/v1" "Deployment" $.Release.Namespace (print $prefix "-producer")) }}
  {{- fail (printf "the producer is installed, but Secret %s holds no fingerprint key, and a new one would not fit the log: restore it, or set fingerprintKey.existingSecret" $name) }}
{{- end }}
---
apiVersion: v1
kind: Secret
metadata:
  {{- include "secretbus.metadata" (list $ $suffix) | nindent 2 }}
  annotations:
    # The log outlives the release, so this must too.
    helm.sh/resource-policy: keep
type: Opaque
data:
  {{- range $secret.keys }}
  {{ . }}: {{ get $data . | default (randAlpha 48 | b64enc) | quote }}
  {{- end }}
{{- end }}
