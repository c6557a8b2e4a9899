# Open Cluster Management, on the hub: publishes each managed cluster's registration.
#
#   secretbus produce --config ocm-hub.yaml
cluster: hub
producer:
  watch:
    - apiVersion: cluster.open-cluster-management.io/v1
      kind: ManagedCluster
