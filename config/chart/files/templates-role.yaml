# Kubernetes fills this role from every ClusterRole with the label below.
# That is how Berth gets the rights for a further kind in a NamespaceTemplate.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: berth-templates
aggregationRule:
  clusterRoleSelectors:
  - matchLabels:
      berth.dev/aggregate-to-templates: "true"
