apiVersion: v1
kind: ServiceAccount
metadata:
  name: billing
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: billing
rules:
  # resourceNames limits `create` too, since leasehold creates by PUT.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [billing]
    verbs: [create, get, list, watch, update]
  # Only for --events.
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: billing
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: billing}
subjects:
  - {kind: ServiceAccount, name: billing}
