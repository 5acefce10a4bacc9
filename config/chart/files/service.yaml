apiVersion: v1
kind: Service
metadata:
  name: berth-metrics
  namespace: berth-system
spec:
  # A replica that cannot read the cluster is not ready, and its metrics say why.
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/name: berth
  ports:
  - name: metrics
    port: 8443
    targetPort: metrics
