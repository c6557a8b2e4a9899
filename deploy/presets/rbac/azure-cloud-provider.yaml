# For ../azure-cloud-provider.yaml.
apiVersion: v1
kind: ServiceAccount
metadata: {name: secretbus-azure-cloud-provider, namespace: secretbus}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: secretbus-azure-cloud-provider}
rules:
  # Its UID tells secretbus which cluster this is.
  - apiGroups: [""]
    resources: [namespaces]
    resourceNames: [kube-system]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: secretbus-azure-cloud-provider}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: secretbus-azure-cloud-provider}
subjects:
  - {kind: ServiceAccount, name: secretbus-azure-cloud-provider, namespace: secretbus}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: secretbus-azure-cloud-provider, namespace: kube-system}
rules:
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [azure-cloud-provider]
    verbs: [list, watch]
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [list, watch]
  - apiGroups: [apps]
    resources: [deployments]
    resourceNames: [cloud-controller-manager]
    verbs: [get, patch]
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: secretbus-azure-cloud-provider, namespace: kube-system}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: secretbus-azure-cloud-provider}
subjects:
  - {kind: ServiceAccount, name: secretbus-azure-cloud-provider, namespace: secretbus}
