# A namespace for each pull request labelled "preview", gone when the request
# closes. The GitHub Enterprise server and the repository are placeholders; for
# github.com, leave out "api".
#
# A pull request's manifests can read every Secret in its namespace. Read
# docs/security.md before previewing requests from forks.
apiVersion: argoproj.io/v1alpha1
kind: AppProject
metadata:
  name: previews
  namespace: argocd
spec:
  sourceRepos:
  - https://git.example.com/acme/shop.git
  destinations:
  - server: https://kubernetes.default.svc
    namespace: shop-pr-*
  # Berth creates and deletes a namespace only if the project permits the kind.
  # Where Argo CD 3 offers it, narrow this with "name: shop-pr-*".
  clusterResourceWhitelist:
  - group: ""
    kind: Namespace
---
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata:
  name: shop-previews
  namespace: argocd
  labels:
    berth.dev/managed: "true"
spec:
  goTemplate: true
  goTemplateOptions: [missingkey=error]
  generators:
  - pullRequest:
      github:
        api: https://git.example.com/api/v3
        owner: acme
        repo: shop
        labels: [preview]
        tokenRef:
          secretName: github-token
          key: token
      requeueAfterSeconds: 120
  template:
    metadata:
      name: shop-pr-{{.number}}
    spec:
      project: previews
      source:
        repoURL: https://git.example.com/acme/shop.git
        targetRevision: "{{.head_sha}}"
        path: deploy
      destination:
        server: https://kubernetes.default.svc
        namespace: shop-pr-{{.number}}
      syncPolicy:
        automated:
          prune: true
