apiVersion: apps/v1
kind: Deployment
metadata:
  name: billing
spec:
  replicas: 3
  selector:
    matchLabels: {app.kubernetes.io/name: billing}
  template:
    metadata:
      labels: {app.kubernetes.io/name: billing}
    spec:
      serviceAccountName: billing
      # --grace-period (15s) for the command, and the renew deadline (10s) for the release.
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: billing}
      containers:
        - name: billing
          # Your image, with leasehold copied in as ../Dockerfile shows.
          image: billing
          command: [leasehold, run, --name=billing, --id=$(POD_NAME), "--listen=:9090", --events]
          # Your program goes after the two dashes.
          args: [--, sleep, infinity]
          env:
            - name: POD_NAME
              valueFrom:
                fieldRef: {fieldPath: metadata.name}
            - name: POD_NAMESPACE
              valueFrom:
                fieldRef: {fieldPath: metadata.namespace}
          ports:
            - {name: leasehold, containerPort: 9090}
          # A busy node answers late, and the default time-out of 1s would have a healthy leader killed. There is no
          # hurry: a replica that is stuck has stopped renewing, so another leads long before this restarts it.
          livenessProbe:
            httpGet: {path: /healthz, port: leasehold}
            timeoutSeconds: 15
            periodSeconds: 20
            failureThreshold: 6
          # Not /readyz: followers would never be ready, and a rolling update would stall.
          readinessProbe:
            httpGet: {path: /healthz, port: leasehold}
            timeoutSeconds: 10
          resources:
            requests: {cpu: 10m, memory: 32Mi}
            limits: {memory: 128Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
