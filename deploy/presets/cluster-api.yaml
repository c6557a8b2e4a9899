# Cluster API, on the management cluster: deletes the copies of a workload
# cluster's Secrets once its Cluster is gone.
#
#   secretbus produce --config cluster-api.yaml
#   secretbus consume cleanup --config cluster-api.yaml
#
# Replace cluster-copies, here and in rbac/cluster-api.yaml, with the namespace
# that holds the copies.
producer:
  watch:
    - apiVersion: cluster.x-k8s.io/v1beta2
      kind: Cluster
cleanup:
  rules:
    - name: delete-copies
      when: {apiVersion: cluster.x-k8s.io/v1beta2, kind: Cluster}
      # A clusterctl move that no producer saw looks like a delete.
      inferred: hold
      delete:
        - kind: Secret
          namespace: cluster-copies
          selector: "cluster.x-k8s.io/cluster-name=${name}"
