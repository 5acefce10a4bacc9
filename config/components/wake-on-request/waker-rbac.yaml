apiVersion: v1
kind: ServiceAccount
metadata:
  name: berth-waker
  namespace: berth-system
  labels:
    app.kubernetes.io/name: berth-waker
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: berth-waker
  labels:
    app.kubernetes.io/name: berth-waker
rules:
- apiGroups: [discovery.k8s.io]
  resources: [endpointslices]
  verbs: [list, watch]
# The policy berth-waker-quotas narrows the patch to one annotation.
- apiGroups: [""]
  resources: [resourcequotas]
  resourceNames: [berth-sleep]
  verbs: [list, watch, patch]
---
# Berth knows by this binding that the waker is installed. It owns Berth's EndpointSlices, which go with it.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: berth-waker
  labels:
    app.kubernetes.io/name: berth-waker
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: berth-waker
subjects:
- kind: ServiceAccount
  name: berth-waker
  namespace: berth-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: berth-waker-slices
  labels:
    app.kubernetes.io/name: berth-waker
rules:
- apiGroups: [discovery.k8s.io]
  resources: [endpointslices]
  verbs: [list, watch, create, update, delete]
---
# For the Berth on this cluster, and for one that serves it through config/spoke.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: berth-waker-slices
  labels:
    app.kubernetes.io/name: berth-waker
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: berth-waker-slices
subjects:
- kind: ServiceAccount
  name: berth
  namespace: berth-system
- kind: ServiceAccount
  name: berth-hub
  namespace: berth-system
