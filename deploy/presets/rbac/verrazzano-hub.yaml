# For ../verrazzano-hub.yaml. Apply it on the admin cluster.
apiVersion: v1
kind: ServiceAccount
metadata: {name: secretbus-verrazzano-hub, namespace: secretbus}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: secretbus-verrazzano-hub}
rules:
  # Its UID tells secretbus which cluster this is.
  - apiGroups: [""]
    resources: [namespaces]
    resourceNames: [kube-system]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: secretbus-verrazzano-hub}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: secretbus-verrazzano-hub}
subjects:
  - {kind: ServiceAccount, name: secretbus-verrazzano-hub, namespace: secretbus}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: secretbus-verrazzano-hub, namespace: verrazzano-mc}
rules:
  - apiGroups: [clusters.verrazzano.io]
    resources: [verrazzanomanagedclusters]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: secretbus-verrazzano-hub, namespace: verrazzano-mc}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: secretbus-verrazzano-hub}
subjects:
  - {kind: ServiceAccount, name: secretbus-verrazzano-hub, namespace: secretbus}
