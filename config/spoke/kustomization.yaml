# For a cluster that a Berth on another cluster serves. It is optional, and starts no Pod.
# A Berth on this cluster shares berth-system, the policy berth-namespaces and the role berth-templates with it.
# Beside one, do not "kubectl delete -k" this folder, which would delete all three. A later "helm install" needs
# --take-ownership, and in Helm 4 also --force-conflicts.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- account.yaml
- role.yaml
- template-kinds.yaml
- ../rbac/templates
- ../policy/namespaces
labels:
- pairs:
    app.kubernetes.io/name: berth
