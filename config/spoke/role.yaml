# The least that the credentials in Argo CD's cluster Secret must permit. Berth checks these when it connects.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: berth-hub
rules:
- apiGroups: [""]
  resources: [namespaces]
  verbs: [get, list, watch, create, patch, delete]
- apiGroups: [""]
  resources: [secrets, configmaps]
  verbs: [list, watch, create, update, patch, delete]
- apiGroups: [""]
  resources: [serviceaccounts]
  verbs: [list, watch, patch]
- apiGroups: [""]
  resources: [pods]
  verbs: [list, watch, delete]
# To put a namespace to sleep, and to end the back-off of its workloads when it wakes.
- apiGroups: [""]
  resources: [resourcequotas]
  verbs: [list, watch, create, delete]
- apiGroups: [""]
  resources: [replicationcontrollers/status]
  verbs: [patch]
- apiGroups: [apps]
  resources: [replicasets/status, statefulsets/status, daemonsets/status]
  verbs: [patch]
- apiGroups: [batch]
  resources: [jobs/status, cronjobs/status]
  verbs: [patch]
- apiGroups: [events.k8s.io]
  resources: [events]
  verbs: [create]
# Only where Argo CD impersonates: to ask what the project's account may do. Berth connects without it.
- apiGroups: [authorization.k8s.io]
  resources: [subjectaccessreviews]
  verbs: [create]
- apiGroups: ["*"]
  resources: ["*"]
  verbs: [list]
