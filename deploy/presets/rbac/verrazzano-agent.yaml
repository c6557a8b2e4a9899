# For the producer of ../verrazzano-agent.yaml, which signs in to the admin
# cluster as Verrazzano's agent does. Apply it on the admin cluster.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: secretbus-managed1, namespace: verrazzano-mc}
rules:
  - apiGroups: [clusters.verrazzano.io]
    resources: [verrazzanomanagedclusters]
    resourceNames: [managed1]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: secretbus-managed1, namespace: verrazzano-mc}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: secretbus-managed1}
subjects:
  - {kind: ServiceAccount, name: verrazzano-cluster-managed1, namespace: verrazzano-mc}
