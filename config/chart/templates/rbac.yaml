{{- include "berth.file" (dict "root" . "file" "account.yaml") }}
{{- include "berth.file" (dict "root" . "file" "metrics-reader.yaml") }}
{{- if dig "argocd" true (.Values.flags | default dict) }}
{{- include "berth.file" (dict "root" . "file" "role.yaml") }}
{{- else }}
{{- include "berth.file" (dict "root" . "file" "role.yaml" "skip" "ClusterRole") }}
{{- include "berth.file" (dict "root" . "file" "selector-role.yaml") }}
{{- end }}
