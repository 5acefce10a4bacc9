# Lets Berth end the back-off of two operators that make Pods themselves, by annotating the Pods' owner.
# Without it, CloudNativePG may take 17 minutes to notice a wake, and Strimzi five.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: berth-wake-operators
  labels:
    berth.dev/aggregate-to-templates: "true"
rules:
- apiGroups: [postgresql.cnpg.io]
  resources: [clusters]
  verbs: [patch]
- apiGroups: [core.strimzi.io]
  resources: [strimzipodsets]
  verbs: [patch]
