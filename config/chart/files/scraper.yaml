# Berth's certificate is self-signed and cannot be verified, so Prometheus shows
# it this token, which opens nothing but /metrics, in place of its own.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: berth-metrics-reader
  namespace: berth-system
  labels:
    app.kubernetes.io/name: berth
automountServiceAccountToken: false
---
apiVersion: v1
kind: Secret
metadata:
  name: berth-metrics-reader
  namespace: berth-system
  labels:
    app.kubernetes.io/name: berth
  annotations:
    kubernetes.io/service-account.name: berth-metrics-reader
type: kubernetes.io/service-account-token
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: berth-metrics-reader
  labels:
    app.kubernetes.io/name: berth
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: berth-metrics-reader
subjects:
- kind: ServiceAccount
  name: berth-metrics-reader
  namespace: berth-system
