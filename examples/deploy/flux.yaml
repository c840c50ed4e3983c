apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: billing
  namespace: flux-system
spec:
  interval: 10m
  sourceRef: {kind: GitRepository, name: flux-system}
  path: ./examples/deploy/declared-lease
  # It must exist already.
  targetNamespace: billing
  prune: true
  wait: true
  timeout: 5m
