{{- range $component := include "secretbus.components" . | fromJsonArray }}
{{- $id := list $ $component }}
{{- $name := include "secretbus.name" $ }}
{{- $settings := get $.Values $component }}
{{- $bus := include "secretbus.connection" $id | fromJson }}

{{- /* Each flag that names a file, and the Secret's key that holds it. */}}
{{- $files := dict }}
{{- range $field, $source := pick $bus "creds" "nkey" "ca" "cert" "key" }}
  {{- $_ := set $files (print "nats-" $field) $source }}
{{- end }}
{{- range $field, $source := pick $bus "password" "token" }}
  {{- $_ := set $files (printf "nats-%s-file" $field) $source }}
{{- end }}
{{- if eq $component "producer" }}
  {{- $_ := set $files "key-file" (dict "secret" ($.Values.fingerprintKey.existingSecret | default (print $name "-key")) "key" "key") }}
  {{- with $.Values.fingerprintKey.previousSecret }}
    {{- $_ := set $files "previous-key-file" (dict "secret" . "key" "key") }}
  {{- end }}
{{- end }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "secretbus.metadata" $id | nindent 2 }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "secretbus.metadata" $id | nindent 2 }}
spec:
  replicas: {{ $settings.replicas }}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels:
      {{- include "secretbus.selector" $id | nindent 6 }}
  template:
    metadata:
      {{- include "secretbus.podMetadata" (list $ $component $settings (include "secretbus.config" $)) | nindent 6 }}
    spec:
      serviceAccountName: {{ $name }}-{{ $component }}
      {{- include "secretbus.podSettings" (list $ $settings) | nindent 6 }}
      {{- if not (hasKey $settings "topologySpreadConstraints") }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "secretbus.selector" $id | nindent 14 }}
      {{- end }}
      containers:
        - name: {{ $component }}
          {{- include "secretbus.containerSettings" (list $ $settings) | nindent 10 }}
          command: [secretbus]
          args:
            {{- if eq $component "producer" }}
            - produce
            {{- else }}
            - consume
            - {{ $component }}
            {{- end }}
            - --config=/etc/secretbus/config/secretbus.yaml
            - --listen=:8080
            - --log-level={{ $.Values.logLevel }}
            - {{ include "secretbus.literal" (print "--nats=" $bus.url) }}
            {{- range $field, $value := pick $bus "domain" "user" }}
            {{- if $value }}
            - {{ include "secretbus.literal" (printf "--nats-%s=%s" $field $value) }}
            {{- end }}
            {{- end }}
            {{- range $flag, $_ := $files }}
            - --{{ $flag }}=/etc/secretbus/secrets/{{ $flag }}
            {{- end }}
            {{- if $settings.dryRun }}
            - --dry-run
            {{- end }}
            {{- range $settings.extraArgs }}
            - {{ quote . }}
            {{- end }}
          {{- with $settings.extraEnv }}
          env:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          ports:
            - {name: http, containerPort: 8080}
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 3
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          volumeMounts:
            - {name: config, mountPath: /etc/secretbus/config, readOnly: true}
            {{- if $files }}
            - {name: secrets, mountPath: /etc/secretbus/secrets, readOnly: true}
            {{- end }}
      volumes:
        - name: config
          configMap: {name: {{ $name }}}
        {{- if $files }}
        - name: secrets
          projected:
            defaultMode: 288 # 0440
            sources:
              {{- range $flag, $source := $files }}
              - secret:
                  name: {{ quote $source.secret }}
                  items: [{key: {{ quote $source.key }}, path: {{ $flag }}}]
              {{- end }}
        {{- end }}
{{- if and $.Values.podDisruptionBudget.enabled (gt (int $settings.replicas) 1) }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "secretbus.metadata" $id | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "secretbus.selector" $id | nindent 6 }}
{{- end }}
{{- end }}
