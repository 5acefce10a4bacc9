# Lets Berth log in to EKS, GKE and AKS clusters with Argo CD's own program. The
# ServiceAccount berth also needs a cloud identity that those clusters accept.
# Set the tag of your Argo CD with "images" in your overlay.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
- path: cloud-login.yaml
- target: {kind: Deployment, name: berth}
  patch: |-
    - op: add
      path: /spec/template/spec/containers/0/args/-
      value: --cluster-commands=argocd-k8s-auth=/cloud-login/argocd-k8s-auth
