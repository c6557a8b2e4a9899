# For ../ocm-managed.yaml. Apply it on each managed cluster.
apiVersion: v1
kind: ServiceAccount
metadata: {name: secretbus-ocm-managed, namespace: secretbus}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: secretbus-ocm-managed}
rules:
  # Its UID tells secretbus which cluster this is.
  - apiGroups: [""]
    resources: [namespaces]
    resourceNames: [kube-system]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: secretbus-ocm-managed}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: secretbus-ocm-managed}
subjects:
  - {kind: ServiceAccount, name: secretbus-ocm-managed, namespace: secretbus}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: secretbus-ocm-managed, namespace: open-cluster-management-agent}
rules:
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [bootstrap-hub-kubeconfig, hub-kubeconfig-secret]
    verbs: [get, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: secretbus-ocm-managed, namespace: open-cluster-management-agent}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: secretbus-ocm-managed}
subjects:
  - {kind: ServiceAccount, name: secretbus-ocm-managed, namespace: secretbus}
