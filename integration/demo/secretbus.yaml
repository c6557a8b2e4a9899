cluster: hub
producer:
  watch:
    - {kind: Secret}
    - {apiVersion: cluster.open-cluster-management.io/v1, kind: ManagedCluster}
restart:
  cooldown: 0s # 10s by default
cleanup:
  rules:
    - name: deregistered
      when: {apiVersion: cluster.open-cluster-management.io/v1, kind: ManagedCluster}
      after: 2s # 30s by default
      delete: [{kind: Secret, namespace: fleet, name: "${name}-kubeconfig"}]
