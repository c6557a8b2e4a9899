# For ../ocm-rebootstrap.yaml. Apply it on each managed cluster.
apiVersion: v1
kind: ServiceAccount
metadata: {name: secretbus-ocm-rebootstrap, namespace: secretbus}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: secretbus-ocm-rebootstrap}
rules:
  # Its UID tells secretbus which cluster this is.
  - apiGroups: [""]
    resources: [namespaces]
    resourceNames: [kube-system]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: secretbus-ocm-rebootstrap}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: secretbus-ocm-rebootstrap}
subjects:
  - {kind: ServiceAccount, name: secretbus-ocm-rebootstrap, namespace: secretbus}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: secretbus-ocm-rebootstrap, namespace: open-cluster-management-agent}
rules:
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [bootstrap-hub-kubeconfig]
    verbs: [list, watch]
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [list, watch]
  - apiGroups: [apps]
    resources: [deployments]
    resourceNames: [klusterlet-agent]
    verbs: [get, patch]
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: secretbus-ocm-rebootstrap, namespace: open-cluster-management-agent}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: secretbus-ocm-rebootstrap}
subjects:
  - {kind: ServiceAccount, name: secretbus-ocm-rebootstrap, namespace: secretbus}
