# A cluster holds one Berth, so the names are fixed and do not follow the release's.
#   helm install berth config/chart --namespace berth-system --create-namespace \
#     --set image.repository=registry.example.com/berth --set image.tag=dev

# No image is published; `make push IMG=...` builds yours.
image:
  repository: ""
  # A tag, a digest or both.
  tag: ""
  digest: ""
  # Unset, Kubernetes decides by the tag.
  pullPolicy: ""
imagePullSecrets: []

# Flags of `berth run` by name; `berth run --help` gives their defaults. For instance:
#   projects: [previews]
#   grace-period: 1h
#   replace-pods: false   # only warn of a Pod that came before its pull secret
#   argocd: false   # selector mode, with a role that cannot change a Namespace
# And to serve other clusters that Argo CD has Secrets for:
#   clusters: [staging, preview-*, team-a/dev]   # a project's cluster is PROJECT/NAME
#   cluster-commands: [my-login=/bin/my-login]   # login commands that Berth may run
#   allow-insecure-clusters: true                # permits unverified TLS and http://
#   installation-id: hub-1                       # names this Berth in its marks there
flags: {}

# Runs the waker, so that a request wakes a sleeping preview.
wakeOnRequest:
  enabled: false
  replicas: 1
  # Flags of `berth waker` by name. For instance:
  #   ignore: [acme-checker, /status]
  flags: {}

# With argocd: false, lets Berth delete the namespaces that have berth.dev/expires.
selectorModeExpiry: false

# Lets Berth log in to EKS, GKE and AKS clusters: an init container copies
# argocd-k8s-auth from Argo CD's image, and it is added to cluster-commands.
# It runs in Berth's container, two at a time, so raise the memory limit below by 256Mi.
cloudLogin:
  enabled: false
  # Your Argo CD's image. Unset, it is the one in files/cloud-login.yaml.
  image: ""

# A cloud login uses the identity of Berth's own Pod, not Argo CD's.
serviceAccount:
  # For instance eks.amazonaws.com/role-arn, iam.gke.io/gcp-service-account or
  # azure.workload.identity/client-id. AKS also needs azure.workload.identity/use: "true" in podLabels.
  annotations: {}

# More variables for the controller, as in a Pod. A login command inherits those
# of the clouds (AWS_*, AZURE_*, GOOGLE_* and the like) and of proxies. For instance:
#   - {name: AWS_REGION, value: eu-west-1}
env: []

# More volumes and their mounts in the controller, as in a Pod: for a login command, or a file that it reads.
volumes: []
volumeMounts: []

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
