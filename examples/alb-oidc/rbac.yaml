# For the example, run with -namespace. Apply it in that namespace. For all
# namespaces, make the Role a ClusterRole and the binding a ClusterRoleBinding.
apiVersion: v1
kind: ServiceAccount
metadata: {name: alb-oidc}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: alb-oidc}
rules:
  - apiGroups: [networking.k8s.io]
    resources: [ingresses]
    verbs: [list, watch]
  # Each watch is for one name, so resourceNames may list the OIDC Secrets.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: alb-oidc}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: alb-oidc}
subjects:
  - {kind: ServiceAccount, name: alb-oidc}
