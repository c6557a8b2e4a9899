# For the consumer of ../verrazzano-managed.yaml or ../verrazzano-agent.yaml.
# Apply it on each managed cluster.
apiVersion: v1
kind: ServiceAccount
metadata: {name: secretbus-verrazzano-managed, namespace: secretbus}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: secretbus-verrazzano-managed}
rules:
  # Its UID tells secretbus which cluster this is.
  - apiGroups: [""]
    resources: [namespaces]
    resourceNames: [kube-system]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: secretbus-verrazzano-managed}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: secretbus-verrazzano-managed}
subjects:
  - {kind: ServiceAccount, name: secretbus-verrazzano-managed, namespace: secretbus}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: secretbus-verrazzano-managed, namespace: verrazzano-system}
rules:
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [verrazzano-cluster-agent, verrazzano-cluster-registration]
    verbs: [get, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: secretbus-verrazzano-managed, namespace: verrazzano-system}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: secretbus-verrazzano-managed}
subjects:
  - {kind: ServiceAccount, name: secretbus-verrazzano-managed, namespace: secretbus}
