# Lets Berth in selector mode delete the namespaces that have berth.dev/expires. The default install can without it.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
- expiry-role.yaml
