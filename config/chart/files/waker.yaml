apiVersion: apps/v1
kind: Deployment
metadata:
  name: berth-waker
  namespace: berth-system
  labels:
    app.kubernetes.io/name: berth-waker
spec:
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: berth-waker
  template:
    metadata:
      labels:
        app.kubernetes.io/name: berth-waker
    spec:
      serviceAccountName: berth-waker
      # It serves on until no Service leads to it, and then lets the requests that it holds end.
      terminationGracePeriodSeconds: 100
      nodeSelector:
        kubernetes.io/os: linux
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
      - name: waker
        image: berth
        args:
        - waker
        env:
        - name: GOMEMLIMIT
          value: 100MiB
        # It also listens on one port from 10000 to 29999 for each port of a sleeping Service.
        ports:
        - name: probes
          containerPort: 8081
        livenessProbe:
          httpGet:
            path: /healthz
            port: probes
        readinessProbe:
          httpGet:
            path: /readyz
            port: probes
          periodSeconds: 2
        resources:
          requests:
            cpu: 10m
            memory: 48Mi
          limits:
            memory: 192Mi
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities:
            drop: [ALL]
---
# No request goes to this Service. Its EndpointSlices tell Berth, and the policy berth-waker-slices, where the waker is.
apiVersion: v1
kind: Service
metadata:
  name: berth-waker
  namespace: berth-system
  labels:
    app.kubernetes.io/name: berth-waker
spec:
  clusterIP: None
  ipFamilyPolicy: PreferDualStack
  selector:
    app.kubernetes.io/name: berth-waker
