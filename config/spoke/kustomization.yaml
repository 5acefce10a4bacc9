# For a cluster that a Berth on another cluster serves. It is optional, and starts no Pod.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- account.yaml
- role.yaml
- ../policy/namespaces
labels:
- pairs:
    app.kubernetes.io/name: berth
