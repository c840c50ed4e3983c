# A crashed leader is replaced at once: a witness beside it sees its process die, and releases the Lease.
# Use it only if the leader's work dies with its container. A native sidecar needs Kubernetes 1.29.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../base
patches:
  - target: {kind: Deployment}
    patch: |
      - {op: add, path: /spec/template/spec/containers/0/command/-, value: --witness-dir=/run/witness}
      - {op: add, path: /spec/template/spec/containers/0/volumeMounts, value: [{name: witness, mountPath: /run/witness}]}
      - {op: add, path: /spec/template/spec/volumes, value: [{name: witness, emptyDir: {}}]}
      - op: add
        path: /spec/template/spec/initContainers
        value:
          - name: witness
            image: leasehold:0.3.0
            restartPolicy: Always
            command: [leasehold, witness, --witness-dir=/run/witness]
            volumeMounts: [{name: witness, mountPath: /run/witness}]
            resources:
              # It is idle until a crash, which keeps the node busy. Too small a share would then starve it.
              requests: {cpu: 100m, memory: 16Mi}
              limits: {memory: 64Mi}
            securityContext:
              allowPrivilegeEscalation: false
              readOnlyRootFilesystem: true
              capabilities: {drop: [ALL]}
