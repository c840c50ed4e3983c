# A program in any language leads through a socket, with leasehold as a native sidecar. That needs Kubernetes 1.29.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../base
  - ../../clients
patches:
  - target: {kind: Deployment}
    patch: |
      # The base's container becomes the sidecar, which starts before the service and is stopped after it.
      - {op: move, from: /spec/template/spec/containers, path: /spec/template/spec/initContainers}
      - {op: replace, path: /spec/template/spec/initContainers/0/name, value: leasehold}
      - {op: replace, path: /spec/template/spec/initContainers/0/image, value: "leasehold:0.3.0"}
      - {op: add, path: /spec/template/spec/initContainers/0/restartPolicy, value: Always}
      - {op: replace, path: /spec/template/spec/initContainers/0/command/1, value: elect}
      - {op: replace, path: /spec/template/spec/initContainers/0/args, value: [--socket=/run/leasehold/socket]}
      - op: add
        path: /spec/template/spec/initContainers/0/volumeMounts
        value: [{name: socket, mountPath: /run/leasehold}]
      # The socket gets this group, and so does every container, whichever user it runs as.
      - {op: add, path: /spec/template/spec/securityContext/fsGroup, value: 65532}
      - op: add
        path: /spec/template/spec/volumes
        value: [{name: socket, emptyDir: {}}, {name: client, configMap: {name: billing-client}}]
      # Your service goes here.
      - op: add
        path: /spec/template/spec/containers
        value:
          - name: billing
            image: python:3.13-slim
            command: [python3, /client/leasehold_client.py, /run/leasehold/socket]
            volumeMounts: [{name: socket, mountPath: /run/leasehold}, {name: client, mountPath: /client}]
            resources:
              requests: {cpu: 10m, memory: 32Mi}
              limits: {memory: 128Mi}
            securityContext:
              runAsUser: 1000
              allowPrivilegeEscalation: false
              readOnlyRootFilesystem: true
              capabilities: {drop: [ALL]}
