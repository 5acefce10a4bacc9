# Berth for copies and templates only: it ignores Argo CD and cannot change a Namespace.
# Where Berth has served Applications, run "berth release" after the switch.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
- path: selector-role.yaml
- target: {kind: Deployment, name: berth}
  patch: |-
    - op: add
      path: /spec/template/spec/containers/0/args/-
      value: --argocd=false
