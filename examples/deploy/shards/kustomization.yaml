# The replicas share out 64 shards. Put your own member in place of the command, or add --socket for a sidecar.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../base
patches:
  - target: {kind: Role}
    patch: |
      # Each member's Lease has a random name, so resourceNames cannot limit these.
      - op: replace
        path: /rules
        value:
          - apiGroups: [coordination.k8s.io]
            resources: [leases]
            verbs: [create, delete, get, list, watch, update]
  - target: {kind: Deployment}
    patch: |
      - op: replace
        path: /spec/template/spec/containers/0/command
        value: [leasehold, shards, --name=billing, --count=64, --id=$(POD_NAME), --value=$(POD_IP), "--listen=:9090"]
      - {op: remove, path: /spec/template/spec/containers/0/args}
      - op: add
        path: /spec/template/spec/containers/0/env/-
        value: {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
      # Each new Pod starts before an old one stops, and inherits its shards, so most shards move once.
      - op: add
        path: /spec/strategy
        value: {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}
