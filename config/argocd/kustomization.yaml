# A component for the kustomization that installs Argo CD, not for Berth's own.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
- path: argocd-cm.yaml
  target: {kind: ConfigMap, name: argocd-cm}
- path: sleep-health.yaml
  target: {kind: ConfigMap, name: argocd-cm}
- path: argocd-notifications-cm.yaml
  target: {kind: ConfigMap, name: argocd-notifications-cm}
