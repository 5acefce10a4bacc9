# A ConfigMap for Grafana's dashboard sidecar. Without the sidecar, import dashboard.json.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
configMapGenerator:
- name: berth-dashboard
  namespace: berth-system
  files:
  - berth.json=dashboard.json
  options:
    disableNameSuffixHash: true
    labels:
      app.kubernetes.io/name: berth
      grafana_dashboard: "1"
