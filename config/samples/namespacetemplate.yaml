# Makes the namespace of every managed Application in the project "previews" ready
# to run. The group shop-developers and the namespace ingress-nginx are placeholders.
apiVersion: berth.dev/v1alpha1
kind: NamespaceTemplate
metadata:
  name: previews
spec:
  targetApplications:
    projects: [previews]
  generatedSecrets:
  - name: database
    keys: [password]
  objects:
  - apiVersion: v1
    kind: ResourceQuota
    metadata: {name: preview}
    spec:
      hard: {requests.cpu: "2", requests.memory: 4Gi, pods: "20"}
  # The quota refuses a Pod without requests, so these are its defaults.
  - apiVersion: v1
    kind: LimitRange
    metadata: {name: preview}
    spec:
      limits:
      - type: Container
        defaultRequest: {cpu: 50m, memory: 64Mi}
        default: {memory: 512Mi}
  - apiVersion: networking.k8s.io/v1
    kind: NetworkPolicy
    metadata: {name: preview}
    spec:
      podSelector: {}
      ingress:
      - from:
        - podSelector: {}
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: ingress-nginx}
        # The waker passes on the request that woke a preview.
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: berth-system}
          podSelector:
            matchLabels: {app.kubernetes.io/name: berth-waker}
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: RoleBinding
    metadata: {name: developers}
    roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view}
    subjects:
    - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: shop-developers}
