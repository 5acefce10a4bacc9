# A pull secret for the managed Applications of the opened projects, such as default. The registry and
# the password are placeholders. Keep real ones out of git:
#   kubectl -n berth-system create secret docker-registry registry --docker-server=... --docker-username=... --docker-password=...
#   kubectl -n berth-system label secret registry berth.dev/share=true
apiVersion: v1
kind: Secret
metadata:
  name: registry
  namespace: berth-system
  labels:
    berth.dev/share: "true"
type: kubernetes.io/dockerconfigjson
stringData:
  .dockerconfigjson: '{"auths": {"registry.example.com": {"username": "previews", "password": "placeholder"}}}'
