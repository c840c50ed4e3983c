# Lets the sidecar overlay mount the Python client.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
configMapGenerator:
  - name: billing-client
    files: [leasehold_client.py]
