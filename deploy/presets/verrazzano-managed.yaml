# Verrazzano, on each managed cluster: deletes the agent's credentials once the
# cluster is deregistered. It goes with verrazzano-hub.yaml, on one bus.
#
#   secretbus consume cleanup --config verrazzano-managed.yaml --cluster NAME
#
# NAME is that of the cluster's VerrazzanoManagedCluster.
cleanup:
  rules:
    - name: leave-verrazzano
      when:
        cluster: hub
        apiVersion: clusters.verrazzano.io/v1alpha1
        kind: VerrazzanoManagedCluster
        namespace: verrazzano-mc
        name: "${cluster}"
      states: [terminating, gone]
      delete:
        - {kind: Secret, namespace: verrazzano-system, name: verrazzano-cluster-agent}
        - {kind: Secret, namespace: verrazzano-system, name: verrazzano-cluster-registration}
