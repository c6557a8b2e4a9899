# The Azure cloud provider: restarts the cloud controller manager when its
# configuration changes.
#
#   secretbus run --config azure-cloud-provider.yaml
producer:
  watch:
    - {kind: Secret, namespace: kube-system, name: azure-cloud-provider}
restart:
  namespaces: [kube-system]
  rules:
    - name: reload-cloud-config
      when: {kind: Secret, namespace: kube-system, name: azure-cloud-provider, keys: [cloud-config]}
      restart:
        - {kind: Deployment, namespace: kube-system, name: cloud-controller-manager}
