{{- /* A template, so that Helm upgrades it. It outlives the release, since every SecretSync would go with it. */}}
{{- $keep := dict "annotations" (dict "helm.sh/resource-policy" "keep") }}
{{- include "berth.file" (dict "root" . "file" "berth.dev_secretsyncs.yaml" "metadata" $keep) }}
