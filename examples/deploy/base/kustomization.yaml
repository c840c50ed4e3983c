apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - access.yaml
  - deployment.yaml
  - disruption-budget.yaml
images:
  - name: billing
    newTag: 1.0.0
