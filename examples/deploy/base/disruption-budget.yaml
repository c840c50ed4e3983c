apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: billing
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: billing}
