{{- if include "secretbus.bringsNATS" . }}
{{- $id := list $ "nats" }}
{{- $name := printf "%s-nats" (include "secretbus.name" .) }}
{{- $settings := .Values.natsServer }}
{{- /* NATS uses three quarters of a volume at most, and the outcomes and buckets need room too. */}}
{{- $half := printf "%v%s" (divf (regexFind "^[0-9.]+" $settings.storage) 2) (regexFind "[A-Za-z]+$" $settings.storage) }}
{{- $permissions := .Files.Get "files/secretbus.conf" | replace ".default." (printf ".%s." (include "secretbus.clusterToken" .)) }}
{{- with (lookup "v1" "Secret" .Release.Namespace (include "secretbus.passwordSecret" .)).data }}
  {{- range $user, $password := pick . "admin" "producer" "restart" "cleanup" "subscriber" }}
    {{- if not (regexMatch "^[^'[:cntrl:]]+$" (b64dec $password)) }}
      {{- fail (printf "the NATS password of %s is empty, or holds a quote or a line break: mend it in Secret %s" $user (include "secretbus.passwordSecret" $)) }}
    {{- end }}
  {{- end }}
{{- end }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "secretbus.metadata" $id | nindent 2 }}
data:
  nats.conf: |
    {{- $permissions | nindent 4 }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "secretbus.metadata" $id | nindent 2 }}
spec:
  selector:
    {{- include "secretbus.selector" $id | nindent 4 }}
  ports:
    - {name: nats, port: 4222, targetPort: nats, appProtocol: tcp}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  {{- include "secretbus.metadata" $id | nindent 2 }}
spec:
  replicas: 1
  serviceName: {{ $name }}
  # Lets an upgrade replace a pod that never became ready.
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      {{- include "secretbus.selector" $id | nindent 6 }}
  template:
    metadata:
      {{- include "secretbus.podMetadata" (list $ "nats" $settings $permissions) | nindent 6 }}
    spec:
      automountServiceAccountToken: false
      {{- include "secretbus.podSettings" (list $ $settings) | nindent 6 }}
      containers:
        - name: nats
          {{- include "secretbus.containerSettings" (list $ $settings) | nindent 10 }}
          command: [nats-server]
          args:
            - --config=/etc/nats/nats.conf
            - --store_dir=/data
            - --addr=0.0.0.0
            - --port=4222
          env:
            {{- range list "admin" "producer" "restart" "cleanup" "subscriber" }}
            - name: PASSWORD_{{ upper . }}
              valueFrom:
                secretKeyRef: {name: {{ include "secretbus.passwordSecret" $ | quote }}, key: {{ . }}}
            {{- /* NATS parses a variable's value: unquoted, one that begins with a digit is a bad number. */}}
            - {name: NATS_{{ upper . }}_PASSWORD, value: "'$(PASSWORD_{{ upper . }})'"}
            {{- end }}
            # For the hook below, and for `kubectl exec ... -- secretbus status`.
            - {name: SECRETBUS_NATS, value: "nats://127.0.0.1:4222"}
            - {name: SECRETBUS_NATS_USER, value: admin}
            - {name: SECRETBUS_NATS_PASSWORD, value: $(PASSWORD_ADMIN)}
            - {name: SECRETBUS_CLUSTER, value: {{ include "secretbus.literal" (include "secretbus.cluster" .) }}}
            {{- with $settings.extraEnv }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          lifecycle:
            # Only admin may create streams. Here its password stays in this pod,
            # and a lost volume gets its streams back.
            postStart:
              exec: {command: [secretbus, init, --wait, --max-bytes={{ $settings.maxBytes | default $half }}]}
          ports:
            - {name: nats, containerPort: 4222}
          # The monitoring port stays closed, since it has no authentication.
          readinessProbe:
            tcpSocket: {port: nats}
            periodSeconds: 5
          livenessProbe:
            tcpSocket: {port: nats}
            failureThreshold: 6
          volumeMounts:
            - {name: config, mountPath: /etc/nats, readOnly: true}
            - {name: data, mountPath: /data}
      volumes:
        - name: config
          configMap: {name: {{ $name }}}
  volumeClaimTemplates:
    - apiVersion: v1
      kind: PersistentVolumeClaim
      metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        {{- with $settings.storageClass }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests: {storage: {{ $settings.storage }}}
{{- end }}
