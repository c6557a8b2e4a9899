# Verrazzano, on the admin cluster: publishes each managed cluster's registration.
#
#   secretbus produce --config verrazzano-hub.yaml
cluster: hub
producer:
  watch:
    - apiVersion: clusters.verrazzano.io/v1alpha1
      kind: VerrazzanoManagedCluster
      namespace: verrazzano-mc
