{{- include "berth.file" (dict "root" . "file" "namespaces.yaml") }}
{{- include "berth.file" (dict "root" . "file" "sources.yaml") }}
{{- include "berth.file" (dict "root" . "file" "templates.yaml") }}
