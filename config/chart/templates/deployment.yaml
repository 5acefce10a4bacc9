{{- /* The kustomize Deployment with the values laid over it. */}}
{{- $deployment := include "berth.file" (dict "root" . "file" "deployment.yaml") | fromYaml }}
{{- $pod := $deployment.spec.template }}
{{- $container := first $pod.spec.containers }}

{{- $unpublished := "no image is published, so build one with `make image push IMG=...` and set image.repository and image.tag" }}
{{- $image := required $unpublished .Values.image.repository }}
{{- $_ := required $unpublished (.Values.image.tag | default .Values.image.digest) }}
{{- with .Values.image.tag }}{{ $image = print $image ":" . }}{{ end }}
{{- with .Values.image.digest }}{{ $image = print $image "@" . }}{{ end }}

{{- $flags := .Values.flags | default dict | deepCopy }}
{{- if not (or (hasKey $flags "source-namespaces") (eq .Release.Namespace "berth-system")) }}
{{- if eq .Release.Namespace "default" }}
{{- fail "whoever writes Secrets in Berth's namespace can share them, so give it its own: --namespace berth-system --create-namespace" }}
{{- end }}
{{- $_ = set $flags "source-namespaces" .Release.Namespace }}
{{- end }}
{{- $args := $container.args }}
{{- range $name, $value := $flags }}
{{- $args = append $args (printf "--%s=%s" $name (join "," $value)) }}
{{- end }}

{{- $_ = set $container "image" $image }}
{{- $_ = set $container "args" $args }}
{{- $_ = set $container "resources" (.Values.resources | default dict) }}
{{- with .Values.image.pullPolicy }}{{ $_ = set $container "imagePullPolicy" . }}{{ end }}
{{- range $field, $value := pick .Values "imagePullSecrets" "priorityClassName" "nodeSelector" "tolerations" "affinity" }}
{{- with $value }}{{ $_ = set $pod.spec $field . }}{{ end }}
{{- end }}
{{- with .Values.podLabels }}{{ $_ = merge $pod.metadata.labels . }}{{ end }}
{{- with .Values.podAnnotations }}{{ $_ = set $pod.metadata "annotations" . }}{{ end }}

{{- if gt (int .Values.replicas) 1 }}
{{- $_ = merge $deployment (.Files.Get "files/standby.yaml" | fromYaml) }}
{{- include "berth.file" (dict "root" . "file" "disruption-budget.yaml") }}
{{- end }}
{{- $_ = set $deployment.spec "replicas" (int .Values.replicas) }}
---
{{ toYaml $deployment }}
