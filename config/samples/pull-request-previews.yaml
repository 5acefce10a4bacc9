# These two come first, since a set that lacks its token tries again only minutes later.
apiVersion: v1
kind: Secret
metadata: {name: github-token, namespace: argocd}
stringData: {token: YOUR_TOKEN}
---
apiVersion: v1
kind: Secret
metadata:
  name: regcred
  namespace: berth-system
  labels:
    berth.dev/share: "true"
  annotations:
    berth.dev/projects: previews
type: kubernetes.io/dockerconfigjson
stringData:
  .dockerconfigjson: '{"auths": {"registry.example.com": {"username": "previews", "password": "YOUR_PASSWORD"}}}'
---
apiVersion: argoproj.io/v1alpha1
kind: AppProject
metadata: {name: previews, namespace: argocd}
spec:
  sourceRepos: [https://git.example.com/acme/shop.git]
  destinations:
  - {server: https://kubernetes.default.svc, namespace: shop-pr-*}
  clusterResourceWhitelist:
  - {group: "", kind: Namespace} # Lets Berth create and delete the namespaces.
---
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata:
  name: shop-previews
  namespace: argocd
  labels:
    berth.dev/managed: "true"
  annotations:
    berth.dev/on-delete: force # Also if the chart marks a volume to be kept.
    berth.dev/max-awake: "5"
spec:
  goTemplate: true
  goTemplateOptions: [missingkey=error]
  generators:
  - pullRequest:
      github:
        api: https://git.example.com/api/v3 # Leave this out for github.com.
        owner: acme
        repo: shop
        labels: [preview]
        tokenRef: {secretName: github-token, key: token}
      requeueAfterSeconds: 60 # Argo CD's default is half an hour.
  template:
    metadata:
      name: shop-pr-{{.number}}
      annotations:
        berth.dev/sleep-after: '{{ if has "keep-awake" .labels }}never{{ else }}1h{{ end }}'
        berth.dev/grace-period: '{{ if has "keep-data" .labels }}7d{{ else }}0{{ end }}'
    spec:
      project: previews
      source:
        repoURL: https://git.example.com/acme/shop.git
        targetRevision: "{{.head_sha}}"
        path: deploy
        helm:
          valuesObject: # Use your chart's own names.
            image: registry.example.com/shop:{{.head_sha}}
            host: shop-pr-{{.number}}.preview.example.com
      destination:
        server: https://kubernetes.default.svc
        namespace: shop-pr-{{.number}}
      syncPolicy:
        automated: {prune: true, selfHeal: true}
        retry: {limit: 5} # A hook can start before its database has woken.
