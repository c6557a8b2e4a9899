# Open Cluster Management, on each managed cluster: restarts the klusterlet when
# its bootstrap kubeconfig changes or is deleted.
#
#   secretbus run --config ocm-rebootstrap.yaml
#
# Leave --nats and NATS_URL unset, so that it uses its embedded bus: the hub may
# be out of reach just when the agent needs to bootstrap again.
producer:
  watch:
    # Never hub-kubeconfig-secret: the agent rewrites it, and would restart itself.
    - {kind: Secret, namespace: open-cluster-management-agent, name: bootstrap-hub-kubeconfig}
restart:
  namespaces: [open-cluster-management-agent]
  rules:
    - name: rebootstrap
      when: {kind: Secret, namespace: open-cluster-management-agent, name: bootstrap-hub-kubeconfig}
      restart:
        - {kind: Deployment, namespace: open-cluster-management-agent, name: klusterlet-agent}
