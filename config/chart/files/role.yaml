---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: berth
rules:
- apiGroups:
  - ""
  resources:
  - configmaps
  - limitranges
  - resourcequotas
  - secrets
  - serviceaccounts
  verbs:
  - create
  - delete
  - list
  - patch
  - update
  - watch
- apiGroups:
  - ""
  resources:
  - namespaces
  verbs:
  - create
  - delete
  - get
  - list
  - patch
  - watch
- apiGroups:
  - ""
  resources:
  - pods
  verbs:
  - delete
  - list
  - watch
- apiGroups:
  - ""
  resources:
  - replicationcontrollers/status
  verbs:
  - patch
- apiGroups:
  - '*'
  resources:
  - '*'
  verbs:
  - list
- apiGroups:
  - apiextensions.k8s.io
  resourceNames:
  - applications.argoproj.io
  - applicationsets.argoproj.io
  - appprojects.argoproj.io
  - namespacetemplates.berth.dev
  - secretsyncs.berth.dev
  resources:
  - customresourcedefinitions
  verbs:
  - list
  - watch
- apiGroups:
  - apps
  resources:
  - daemonsets/status
  - replicasets/status
  - statefulsets/status
  verbs:
  - patch
- apiGroups:
  - argoproj.io
  resources:
  - applications
  verbs:
  - list
  - patch
  - watch
- apiGroups:
  - argoproj.io
  resources:
  - applicationsets
  - appprojects
  verbs:
  - list
  - watch
- apiGroups:
  - authentication.k8s.io
  resources:
  - tokenreviews
  verbs:
  - create
- apiGroups:
  - authorization.k8s.io
  resources:
  - subjectaccessreviews
  verbs:
  - create
- apiGroups:
  - batch
  resources:
  - cronjobs/status
  - jobs/status
  verbs:
  - patch
- apiGroups:
  - berth.dev
  resources:
  - namespacetemplates
  - secretsyncs
  verbs:
  - list
  - watch
- apiGroups:
  - berth.dev
  resources:
  - namespacetemplates/status
  - secretsyncs/status
  verbs:
  - update
- apiGroups:
  - events.k8s.io
  resources:
  - events
  verbs:
  - create
- apiGroups:
  - networking.k8s.io
  resources:
  - networkpolicies
  verbs:
  - create
  - delete
  - list
  - patch
  - update
  - watch
- apiGroups:
  - rbac.authorization.k8s.io
  resourceNames:
  - admin
  - edit
  - view
  resources:
  - clusterroles
  verbs:
  - bind
- apiGroups:
  - rbac.authorization.k8s.io
  resources:
  - rolebindings
  verbs:
  - create
  - delete
  - list
  - patch
  - update
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: berth
  namespace: berth-system
rules:
- apiGroups:
  - coordination.k8s.io
  resources:
  - leases
  verbs:
  - create
- apiGroups:
  - coordination.k8s.io
  resourceNames:
  - berth
  resources:
  - leases
  verbs:
  - get
  - update
