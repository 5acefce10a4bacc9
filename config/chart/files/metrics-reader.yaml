# Bind this to whoever scrapes Berth. Prometheus usually has the right already.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: berth-metrics-reader
rules:
- nonResourceURLs: [/metrics]
  verbs: [get]
