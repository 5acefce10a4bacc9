{{- include "berth.file" (dict "root" . "file" "service.yaml") }}
{{- if .Values.monitoring.enabled }}
{{- $selected := dict "labels" (.Values.monitoring.labels | default dict) }}
{{- include "berth.file" (dict "root" . "file" "scraper.yaml") }}
{{- include "berth.file" (dict "root" . "file" "service-monitor.yaml" "metadata" $selected) }}
{{- include "berth.file" (dict "root" . "file" "alerts.yaml" "metadata" $selected) }}
{{- end }}
{{- if .Values.dashboard.enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: berth-dashboard
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- merge (include "berth.labels" . | fromYaml) (.Values.dashboard.labels | default dict) | toYaml | nindent 4 }}
data:
  berth.json: {{ .Files.Get "files/dashboard.json" | quote }}
{{- end }}
