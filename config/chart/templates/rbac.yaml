{{- $identity := dict }}
{{- with .Values.serviceAccount.annotations }}{{ $identity = dict "annotations" . }}{{ end }}
{{- include "berth.file" (dict "root" . "file" "account.yaml" "only" "ServiceAccount" "metadata" $identity) }}
{{- include "berth.file" (dict "root" . "file" "account.yaml" "skip" "ServiceAccount") }}
{{- include "berth.file" (dict "root" . "file" "metrics-reader.yaml") }}
{{- include "berth.file" (dict "root" . "file" "templates-role.yaml") }}
{{- if dig "argocd" true (.Values.flags | default dict) }}
{{- include "berth.file" (dict "root" . "file" "role.yaml") }}
{{- else }}
{{- include "berth.file" (dict "root" . "file" "role.yaml" "skip" "ClusterRole") }}
{{- include "berth.file" (dict "root" . "file" "selector-role.yaml") }}
{{- if .Values.selectorModeExpiry }}
{{- include "berth.file" (dict "root" . "file" "expiry-role.yaml") }}
{{- end }}
{{- end }}
