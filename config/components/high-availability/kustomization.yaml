# A leader and a standby, on different nodes where there are two.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
- disruption-budget.yaml
patches:
- patch: |-
    apiVersion: apps/v1
    kind: Deployment
    metadata:
      name: berth
      namespace: berth-system
    spec:
      replicas: 2
      template:
        spec:
          topologySpreadConstraints:
          - topologyKey: kubernetes.io/hostname
            maxSkew: 1
            whenUnsatisfiable: ScheduleAnyway
            labelSelector:
              matchLabels:
                app.kubernetes.io/name: berth
