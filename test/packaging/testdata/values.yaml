# Every value of the chart, and every flag that the chart does not set itself.
image:
  repository: registry.example.com/berth
  tag: v1
  digest: sha256:0000000000000000000000000000000000000000000000000000000000000000
  pullPolicy: Always
imagePullSecrets: [{name: pull}]
flags:
  activity-query: 'sum by (namespace) (label_replace(rate(requests[2m]), "namespace", "$1", "service", "(.*)"))'
  adopt-within: 5m
  allow-insecure-clusters: true
  argocd: true
  argocd-namespace: gitops
  brake-period: 30m
  cluster-commands: [my-login=/bin/my-login]
  clusters: [staging, team-a/*]
  compat: [deckhouse]
  dry-run: true
  grace-period: 1d
  installation-id: hub-1
  leader-elect-lease-duration: 1m
  leader-elect-renew-deadline: 40s
  leader-elect-retry-period: 5s
  local-servers: ["https://cluster.example.com:6443"]
  manage-namespaces-for: [previews]
  projects: [previews, team-*]
  prometheus-url: http://prometheus.monitoring:9090
  protected-namespaces: []
  replace-pods: false
  resync: 1h30m
  settle: 0
  source-namespaces: [berth-system, shared]
  teardown-timeout: 2 hours
  workers: 64
  zap-devel: false
  zap-encoder: console
  zap-log-level: 2
  zap-stacktrace-level: panic
  zap-time-encoding: rfc3339
cloudLogin: {enabled: true, image: "registry.example.com/argocd:v3"}
serviceAccount: {annotations: {example.com/role: berth}}
env:
- {name: AWS_REGION, value: eu-west-1}
- {name: AZURE_CLIENT_SECRET, valueFrom: {secretKeyRef: {name: azure, key: secret}}}
replicas: 0
resources: {limits: {memory: 1Gi}}
podLabels: {team: platform, app.kubernetes.io/name: ignored}
podAnnotations: {example.com/note: a}
priorityClassName: high
nodeSelector: {pool: system}
tolerations: [{operator: Exists}]
affinity:
  podAntiAffinity:
    requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: topology.kubernetes.io/zone}]
wakeOnRequest: {enabled: true, replicas: 2, flags: {ignore: [acme-checker, /status], give-up-after: 10m}}
monitoring: {enabled: true, labels: {release: prometheus}}
dashboard: {enabled: true, labels: {folder: platform}}
volumes: [{name: key, secret: {secretName: key}}]
volumeMounts: [{name: key, mountPath: /key}]
