# The leader leads through an outage of the API server of up to 10 minutes. Read its price in docs/ride-out.md first.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../base
  - network-policy.yaml
patches:
  - target: {kind: Deployment}
    patch: |
      - {op: add, path: /spec/template/spec/containers/0/command/-, value: --ride-out=10m}
      # Any port would do, but the NetworkPolicy must name one.
      - {op: add, path: /spec/template/spec/containers/0/command/-, value: "--peer-address=:7946"}
      - {op: add, path: /spec/template/spec/containers/0/ports/-, value: {name: deputies, containerPort: 7946, protocol: UDP}}
      # If the leader and its deputies are lost with one node, nobody leads for 15 minutes. This is only preferred, so
      # that a rolling update has room. With more nodes than replicas, make it required.
      - op: add
        path: /spec/template/spec/affinity
        value:
          podAntiAffinity:
            preferredDuringSchedulingIgnoredDuringExecution:
              - weight: 100
                podAffinityTerm:
                  topologyKey: kubernetes.io/hostname
                  labelSelector:
                    matchLabels: {app.kubernetes.io/name: billing}
