{{- /* Templates, so that Helm upgrades them. They outlive the release, since every SecretSync and NamespaceTemplate would go with them. */}}
{{- $keep := dict "annotations" (dict "helm.sh/resource-policy" "keep") }}
{{- include "berth.file" (dict "root" . "file" "berth.dev_secretsyncs.yaml" "metadata" $keep) }}
{{- include "berth.file" (dict "root" . "file" "berth.dev_namespacetemplates.yaml" "metadata" $keep) }}
