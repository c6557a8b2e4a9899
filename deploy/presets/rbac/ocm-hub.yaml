# For ../ocm-hub.yaml. Apply it on the hub.
apiVersion: v1
kind: ServiceAccount
metadata: {name: secretbus-ocm-hub, namespace: secretbus}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: secretbus-ocm-hub}
rules:
  # Its UID tells secretbus which cluster this is.
  - apiGroups: [""]
    resources: [namespaces]
    resourceNames: [kube-system]
    verbs: [get]
  - apiGroups: [cluster.open-cluster-management.io]
    resources: [managedclusters]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: secretbus-ocm-hub}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: secretbus-ocm-hub}
subjects:
  - {kind: ServiceAccount, name: secretbus-ocm-hub, namespace: secretbus}
