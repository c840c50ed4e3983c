# The Lease is declared in Git, and the Role has no `create`.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../base
  - lease.yaml
patches:
  - target: {kind: Deployment}
    patch: |
      - {op: add, path: /spec/template/spec/containers/0/command/-, value: --no-create}
  - target: {kind: Role}
    patch: |
      - {op: replace, path: /rules/0/verbs, value: [get, list, watch, update]}
