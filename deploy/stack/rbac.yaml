# For the stack's throwaway API server only: wide enough to try any watch or rule.
# The Helm chart derives the least that a configuration needs.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: stack-producer}
rules:
  - {apiGroups: ["*"], resources: ["*"], verbs: [get, list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: stack-producer}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: stack-producer}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: User, name: producer}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: stack-restart}
rules:
  - {apiGroups: [apps], resources: [deployments, statefulsets, daemonsets], verbs: [get, list, watch, patch]}
  - {apiGroups: [argoproj.io], resources: [rollouts], verbs: [get, list, watch, patch]}
  - {apiGroups: [""], resources: [events], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: stack-restart}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: stack-restart}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: User, name: restart}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: stack-cleanup}
rules:
  - {apiGroups: ["*"], resources: ["*"], verbs: [get, list, delete]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: stack-cleanup}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: stack-cleanup}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: User, name: cleanup}]
