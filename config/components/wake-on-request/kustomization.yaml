# Runs the waker, so that a request wakes a sleeping preview. Add it to Berth's install,
# and to config/spoke on each other cluster. It runs the image "berth", which your overlay replaces.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
- waker.yaml
- waker-policies.yaml
- waker-rbac.yaml
