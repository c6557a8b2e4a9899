# A workload that uses a Secret, and two registered clusters with their credentials.
apiVersion: v1
kind: Namespace
metadata: {name: example}
---
apiVersion: v1
kind: Secret
metadata: {namespace: example, name: db}
stringData: {user: web, password: first}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  namespace: example
  name: web
  annotations: {secretbus.io/restart: auto}
spec:
  # A roll shows in the pod template, so no pod is needed.
  replicas: 0
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      containers:
        - name: web
          image: example.invalid/web
          envFrom: [{secretRef: {name: db}}]
---
apiVersion: v1
kind: Namespace
metadata: {name: example-fleet}
---
apiVersion: v1
kind: ConfigMap
metadata: {namespace: example-fleet, name: east}
---
apiVersion: v1
kind: Secret
metadata: {namespace: example-fleet, name: east-credentials}
stringData: {token: east}
---
apiVersion: v1
kind: ConfigMap
metadata: {namespace: example-fleet, name: west}
---
apiVersion: v1
kind: Secret
metadata: {namespace: example-fleet, name: west-credentials}
stringData: {token: west}
