# A Service that reaches the leader alone. Each new leader writes its own address into the Service's EndpointSlice, so
# every pod can be ready, and rolling updates and node drains go on as usual.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../base
  - service.yaml
configMapGenerator:
  - name: billing-scripts
    files: [route-here.sh]
patches:
  - target: {kind: Deployment}
    patch: |
      - {op: add, path: /spec/template/spec/containers/0/args/1, value: sh}
      - {op: add, path: /spec/template/spec/containers/0/args/2, value: /scripts/route-here.sh}
      - op: add
        path: /spec/template/spec/containers/0/env/-
        value: {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
      - op: add
        path: /spec/template/spec/containers/0/volumeMounts
        value: [{name: scripts, mountPath: /scripts}]
      - op: add
        path: /spec/template/spec/volumes
        value: [{name: scripts, configMap: {name: billing-scripts}}]
  - target: {kind: Role}
    patch: |
      - op: add
        path: /rules/-
        value:
          apiGroups: [discovery.k8s.io]
          resources: [endpointslices]
          resourceNames: [billing-leader, billing-leader-ipv6]
          verbs: [patch]
