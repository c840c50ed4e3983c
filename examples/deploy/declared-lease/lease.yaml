# Declare no spec: each apply would write it back over the leader's.
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata:
  name: billing
  labels: {app.kubernetes.io/name: billing}
  annotations:
    # Pruning would delete the Lease from under the leader.
    kustomize.toolkit.fluxcd.io/prune: disabled
