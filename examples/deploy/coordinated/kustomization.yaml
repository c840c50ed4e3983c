# The API server chooses the leader: the oldest version. Where it holds no such election, the replicas hold their own.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../base
patches:
  - target: {kind: Deployment}
    # Keep the version equal to the image's.
    patch: |
      - {op: add, path: /spec/template/spec/containers/0/command/-, value: --coordinated}
      - {op: add, path: /spec/template/spec/containers/0/command/-, value: --binary-version=1.0.0}
      - {op: add, path: /spec/template/spec/containers/0/command/-, value: --fall-back}
  - target: {kind: Role}
    # Candidates are named after the pods, whose names are not known beforehand.
    patch: |
      - op: add
        path: /rules/-
        value:
          apiGroups: [coordination.k8s.io]
          resources: [leasecandidates]
          verbs: [create, get, list, watch, update, delete]
