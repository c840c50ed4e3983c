# Lets the replicas reach each other, in a namespace that otherwise denies it.
#
# Once any policy selects a Pod, it accepts only what some policy allows. So add your service's own ports, or leave
# this file out if the namespace has no policies. If it denies egress too, allow the same UDP port in that direction.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: billing-deputies
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: billing}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {app.kubernetes.io/name: billing}
      ports: [{port: 7946, protocol: UDP}]
    # The metrics.
    - ports: [{port: 9090, protocol: TCP}]
