# For ../cluster-api.yaml: one account for the producer, one for the consumer.
apiVersion: v1
kind: ServiceAccount
metadata: {name: secretbus-cluster-api-producer, namespace: secretbus}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: secretbus-cluster-api-producer}
rules:
  # Its UID tells secretbus which cluster this is.
  - apiGroups: [""]
    resources: [namespaces]
    resourceNames: [kube-system]
    verbs: [get]
  - apiGroups: [cluster.x-k8s.io]
    resources: [clusters]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: secretbus-cluster-api-producer}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: secretbus-cluster-api-producer}
subjects:
  - {kind: ServiceAccount, name: secretbus-cluster-api-producer, namespace: secretbus}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: secretbus-cluster-api-cleanup, namespace: secretbus}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: secretbus-cluster-api-cleanup}
rules:
  # Its UID tells secretbus which cluster this is.
  - apiGroups: [""]
    resources: [namespaces]
    resourceNames: [kube-system]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: secretbus-cluster-api-cleanup}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: secretbus-cluster-api-cleanup}
subjects:
  - {kind: ServiceAccount, name: secretbus-cluster-api-cleanup, namespace: secretbus}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: secretbus-cluster-api-cleanup, namespace: cluster-copies}
rules:
  - apiGroups: [""]
    resources: [secrets]
    verbs: [list, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: secretbus-cluster-api-cleanup, namespace: cluster-copies}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: secretbus-cluster-api-cleanup}
subjects:
  - {kind: ServiceAccount, name: secretbus-cluster-api-cleanup, namespace: secretbus}
