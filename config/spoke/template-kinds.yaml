# The kinds that a NamespaceTemplate can hold on the hub without further rights. Berth connects without these.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: berth-hub-template-kinds
  labels:
    berth.dev/aggregate-to-templates: "true"
rules:
- apiGroups: [""]
  resources: [resourcequotas, limitranges, serviceaccounts]
  verbs: [list, watch, create, update, patch, delete]
- apiGroups: [networking.k8s.io]
  resources: [networkpolicies]
  verbs: [list, watch, create, update, patch, delete]
- apiGroups: [rbac.authorization.k8s.io]
  resources: [rolebindings]
  verbs: [list, watch, create, update, patch, delete]
- apiGroups: [rbac.authorization.k8s.io]
  resources: [clusterroles]
  resourceNames: [view, edit, admin]
  verbs: [bind]
