# No image is published. Replace the name "berth" with your own in an overlay,
# or run: make deploy IMG=registry.example.com/berth:dev
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- namespace.yaml
- crd
- rbac
- policy
- controller
labels:
- pairs:
    app.kubernetes.io/name: berth
