# A leader and a standby, on different nodes where there are two.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
- disruption-budget.yaml
patches:
- path: standby.yaml
