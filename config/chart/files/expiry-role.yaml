# Berth lists every kind in a namespace before it deletes that, for objects that are marked to be kept.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: berth-expiry
  labels:
    app.kubernetes.io/name: berth
    berth.dev/aggregate-to-templates: "true"
rules:
- apiGroups: [""]
  resources: [namespaces]
  verbs: [delete]
- apiGroups: ["*"]
  resources: ["*"]
  verbs: [list]
