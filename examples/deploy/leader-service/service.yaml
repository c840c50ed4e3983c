# With no selector, Kubernetes leaves the endpoints to us.
apiVersion: v1
kind: Service
metadata:
  name: billing-leader
spec:
  ports:
    - {name: http, port: 80}
---
# `endpoints` is left out, so that applying this again leaves the leader's address in place.
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata:
  name: billing-leader
  labels:
    kubernetes.io/service-name: billing-leader
    endpointslice.kubernetes.io/managed-by: billing
addressType: IPv4
ports:
  - {name: http, port: 8080}
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata:
  name: billing-leader-ipv6
  labels:
    kubernetes.io/service-name: billing-leader
    endpointslice.kubernetes.io/managed-by: billing
addressType: IPv6
ports:
  - {name: http, port: 8080}
