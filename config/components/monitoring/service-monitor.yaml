apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: berth
  namespace: berth-system
  labels:
    app.kubernetes.io/name: berth
spec:
  # Yields job="berth", which the alerts and the dashboard select by.
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels:
      app.kubernetes.io/name: berth
  endpoints:
  - port: metrics
    scheme: https
    # Keeps Berth's label "cluster" where Prometheus gives every target one of that name.
    honorLabels: true
    authorization:
      credentials:
        name: berth-metrics-reader
        key: token
    tlsConfig:
      insecureSkipVerify: true
