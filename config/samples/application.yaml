# Berth creates and seeds the namespace shop-demo, and deletes it when this
# Application is deleted. The repository is a placeholder.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: shop-demo
  namespace: argocd
  labels:
    berth.dev/managed: "true"
  finalizers:
  - resources-finalizer.argocd.argoproj.io
spec:
  project: default
  source:
    repoURL: https://git.example.com/acme/shop.git
    targetRevision: main
    path: deploy
  destination:
    server: https://kubernetes.default.svc
    namespace: shop-demo
  syncPolicy:
    automated:
      prune: true
