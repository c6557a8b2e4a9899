# Open Cluster Management, on each managed cluster: deletes the klusterlet's hub
# credentials once its ManagedCluster is gone. It goes with ocm-hub.yaml, on one bus.
#
#   secretbus consume cleanup --config ocm-managed.yaml --cluster NAME
#
# NAME is that of the cluster's ManagedCluster.
cleanup:
  rules:
    - name: leave-ocm
      when:
        cluster: hub
        apiVersion: cluster.open-cluster-management.io/v1
        kind: ManagedCluster
        name: "${cluster}"
      delete:
        # First, or the agent could use it to ask for new credentials.
        - {kind: Secret, namespace: open-cluster-management-agent, name: bootstrap-hub-kubeconfig}
        - {kind: Secret, namespace: open-cluster-management-agent, name: hub-kubeconfig-secret}
