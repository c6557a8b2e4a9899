# Verrazzano, with nothing installed on the admin cluster. Both processes run on
# the managed cluster, on a bus of its own:
#
#   secretbus produce --config verrazzano-agent.yaml --cluster hub --kubeconfig AGENT-KUBECONFIG
#   secretbus consume cleanup --config verrazzano-agent.yaml --cluster managed1
#
# Replace managed1, here and in rbac/verrazzano-agent.yaml, with the name of the
# cluster's VerrazzanoManagedCluster.
#
# The agent's credentials die with its registration, so the rule opts in to
# absent and unauthorized. A misspelt name or an expired token then looks like a
# deregistration. Start with --dry-run, and prefer verrazzano-hub.yaml.
producer:
  watch:
    - apiVersion: clusters.verrazzano.io/v1alpha1
      kind: VerrazzanoManagedCluster
      namespace: verrazzano-mc
      name: managed1
cleanup:
  rules:
    - name: leave-verrazzano
      when:
        cluster: hub
        apiVersion: clusters.verrazzano.io/v1alpha1
        kind: VerrazzanoManagedCluster
        namespace: verrazzano-mc
        name: "${cluster}"
      states: [terminating, gone, absent, unauthorized]
      delete:
        - {kind: Secret, namespace: verrazzano-system, name: verrazzano-cluster-agent}
        - {kind: Secret, namespace: verrazzano-system, name: verrazzano-cluster-registration}
