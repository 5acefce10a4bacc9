# Argo CD installs Berth from the chart. No repository, chart or image is
# published: the two example.com names stand for your clone and your build.
#
# It has no berth.dev/managed label, since Berth never claims its own namespace,
# and no resources finalizer, so deleting it by mistake leaves Berth running.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: berth
  namespace: argocd
spec:
  project: default
  source:
    repoURL: https://git.example.com/platform/berth.git
    targetRevision: main
    path: config/chart
    helm:
      valuesObject:
        image:
          repository: registry.example.com/berth
          tag: dev
  destination:
    server: https://kubernetes.default.svc
    namespace: berth-system
  syncPolicy:
    automated:
      prune: true
      selfHeal: true
    syncOptions:
    - CreateNamespace=true
