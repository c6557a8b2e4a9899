# No image is published: build one with `make image IMAGE=...` and push it.
image:
  repository: ""
  tag: ""
  # Takes the place of the tag: sha256:...
  digest: ""
  pullPolicy: IfNotPresent
  # Names of Secrets.
  pullSecrets: []

# The configuration file, as a map, or as text with --set-file config=FILE.
# RBAC is derived from its watches and rules.
# config:
#   cluster: prod
#   producer:
#     watch: [{kind: Secret, namespace: payments}]

# Holds the release to these namespaces: it then has Roles only, and no ClusterRole.
namespaces: []

rbac:
  create: true
  # The resource name of each kind whose plural is irregular: {Octopus: octopodes}
  resources: {}

fingerprintKey:
  # A Secret with the key under "key". If empty, the first install makes one and
  # upgrades keep it. Required under `helm template` and Argo CD.
  existingSecret: ""
  # During a rotation, the Secret that has the old key.
  previousSecret: ""

# An existing NATS. With no url, the chart brings its own: see natsServer.
# Each component's `nats` takes the same fields.
nats: {}
#  url: tls://nats.example.com:4222
#  domain: ""
#  user: ""
#  password: {secret: NAME, key: KEY}
#  Likewise: token, creds, nkey, ca, cert, key

natsServer:
  # A Secret with the passwords admin, producer, restart, cleanup and subscriber.
  # If empty, the first install makes one and upgrades keep it. Required under
  # `helm template` and Argo CD.
  existingSecret: ""
  storage: 5Gi
  storageClass: ""
  # The size at which the log refuses events: half of storage if empty.
  maxBytes: ""
  resources:
    requests: {cpu: 50m, memory: 128Mi}
    limits: {memory: 1Gi}

# Every component, and natsServer, also takes nodeSelector, tolerations, affinity,
# topologySpreadConstraints, priorityClassName, podLabels, podAnnotations and extraEnv.
producer:
  enabled: true
  # All replicas publish, and each change is still stored once.
  replicas: 2
  # Laid over `nats`, or in place of it if it has a url.
  nats: {}
  extraArgs: []
  resources:
    requests: {cpu: 50m, memory: 128Mi}
    limits: {memory: 1Gi}

restart:
  enabled: true
  # One replica is active, and the others stand by.
  replicas: 1
  dryRun: false
  nats: {}
  extraArgs: []
  resources:
    requests: {cpu: 25m, memory: 64Mi}
    limits: {memory: 512Mi}

cleanup:
  enabled: true
  replicas: 1
  dryRun: false
  # In a fleet, the hub's bus.
  nats: {}
  extraArgs: []
  resources:
    requests: {cpu: 10m, memory: 64Mi}
    limits: {memory: 512Mi}

logLevel: info

# One for each component that has more than one replica.
podDisruptionBudget:
  enabled: true

# These need the Prometheus Operator.
serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}
prometheusRule:
  enabled: false
  labels: {}

# Where the platform assigns the ids, as OpenShift does, set all three to null.
podSecurityContext:
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  runAsNonRoot: true
  seccompProfile: {type: RuntimeDefault}

securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
