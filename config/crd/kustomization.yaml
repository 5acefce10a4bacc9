apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- berth.dev_secretsyncs.yaml
- berth.dev_namespacetemplates.yaml
