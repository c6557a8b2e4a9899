# The local stack's configuration. After an edit, run `make up` again.
producer:
  watch:
    - {kind: Secret, excludeTypes: [helm.sh/release.v1]}
    # In the example, a ConfigMap here stands for a cluster's registration.
    - {kind: ConfigMap, namespace: example-fleet}
restart:
  cooldown: 2s
cleanup:
  rules:
    - name: deregister
      when: {kind: ConfigMap, namespace: example-fleet}
      after: 2s
      delete: [{kind: Secret, namespace: example-fleet, name: "${name}-credentials"}]
