# Copies the Secret of pull-secret.yaml, under the name "pull", to every
# namespace labelled secret-sync=enabled. It needs no Argo CD.
apiVersion: berth.dev/v1alpha1
kind: SecretSync
metadata:
  name: registry
spec:
  sourceNamespace: berth-system
  sourceSecretName: registry
  targetNamespaceSelector:
    matchLabels:
      secret-sync: enabled
  targetSecretName: pull
