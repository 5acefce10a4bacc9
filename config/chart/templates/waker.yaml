{{- with .Values.wakeOnRequest }}
{{- if .enabled }}
{{- include "berth.file" (dict "root" $ "file" "waker-rbac.yaml") }}
{{- include "berth.file" (dict "root" $ "file" "waker-policies.yaml") }}
{{- include "berth.file" (dict "root" $ "file" "waker.yaml" "only" "Service") }}

{{- $deployment := include "berth.file" (dict "root" $ "file" "waker.yaml" "only" "Deployment") | fromYaml }}
{{- $pod := $deployment.spec.template.spec }}
{{- $container := first $pod.containers }}
{{- $_ := set $container "image" (include "berth.image" $) }}
{{- range $name, $value := .flags }}
{{- $_ = set $container "args" (append $container.args (printf "--%s=%s" $name (join "," $value))) }}
{{- end }}
{{- with $.Values.image.pullPolicy }}{{ $_ = set $container "imagePullPolicy" . }}{{ end }}
{{- range $field, $value := pick $.Values "imagePullSecrets" "priorityClassName" "nodeSelector" "tolerations" }}
{{- with $value }}{{ $_ = set $pod $field . }}{{ end }}
{{- end }}
{{- $_ = set $deployment.spec "replicas" (int .replicas) }}
---
{{ toYaml $deployment }}
{{- end }}
{{- end }}
