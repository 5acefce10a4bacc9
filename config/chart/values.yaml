# A cluster holds one Berth, so the names are fixed and do not follow the release's.
#   helm install berth config/chart --namespace berth-system --create-namespace \
#     --set image.repository=registry.example.com/berth --set image.tag=dev

# No image is published; `make image push IMG=...` builds yours.
image:
  repository: ""
  # A tag, a digest or both.
  tag: ""
  digest: ""
  # Unset, Kubernetes decides by the tag.
  pullPolicy: ""
imagePullSecrets: []

# Flags of `berth run` by name; `berth run --help` gives their defaults, except
# that source-namespaces is the release's namespace. For instance:
#   projects: [previews]
#   grace-period: 1h
#   argocd: false   # selector mode, with a role that cannot change a Namespace
flags: {}

# More than one adds a PodDisruptionBudget and spreads the Pods over nodes.
replicas: 1

resources:
  requests:
    cpu: 50m
    memory: 64Mi
  limits:
    memory: 256Mi

podLabels: {}
podAnnotations: {}
priorityClassName: ""
nodeSelector:
  kubernetes.io/os: linux
tolerations: []
affinity: {}

# A ServiceMonitor and alerts. They need the Prometheus Operator's CRDs.
monitoring:
  enabled: false
  # Whatever your Prometheus selects ServiceMonitors and PrometheusRules by.
  labels: {}

# A ConfigMap for Grafana's dashboard sidecar.
dashboard:
  enabled: false
  labels:
    grafana_dashboard: "1"
