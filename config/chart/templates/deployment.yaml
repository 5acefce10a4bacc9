{{- /* The kustomize Deployment with the values laid over it. */}}
{{- $deployment := include "berth.file" (dict "root" . "file" "deployment.yaml") | fromYaml }}
{{- $pod := $deployment.spec.template }}
{{- $container := first $pod.spec.containers }}

{{- $_ := set $container "image" (include "berth.image" .) }}

{{- $flags := .Values.flags | default dict | deepCopy }}
{{- if and (eq .Release.Namespace "default") (not (hasKey $flags "source-namespaces")) }}
{{- fail "whoever writes Secrets in Berth's namespace can share them, so give it its own: --namespace berth-system --create-namespace" }}
{{- end }}
{{- $args := $container.args }}

{{- if .Values.cloudLogin.enabled }}
{{- $patch := (.Files.Get "files/cloud-login.yaml" | fromYaml).spec.template.spec }}
{{- $copier := first $patch.initContainers }}
{{- with .Values.cloudLogin.image }}{{ $_ = set $copier "image" . }}{{ end }}
{{- $_ = merge $pod.spec (pick $patch "initContainers" "volumes") }}
{{- $_ = merge $container (first $patch.containers) }}
{{- $commands := get $flags "cluster-commands" | default list }}
{{- range $commands }}
{{- if hasPrefix "argocd-k8s-auth=" . }}
{{- fail "cloudLogin maps argocd-k8s-auth already, so take it out of flags.cluster-commands" }}
{{- end }}
{{- end }}
{{- $commands = prepend $commands (print "argocd-k8s-auth=" (last $copier.command)) }}
{{- $args = append $args (print "--cluster-commands=" (join "," $commands)) }}
{{- $_ = unset $flags "cluster-commands" }}
{{- end }}

{{- with .Values.volumes }}{{ $_ = set $pod.spec "volumes" (concat ($pod.spec.volumes | default list) .) }}{{ end }}
{{- with .Values.volumeMounts }}{{ $_ = set $container "volumeMounts" (concat ($container.volumeMounts | default list) .) }}{{ end }}

{{- range $name, $value := $flags }}
{{- $args = append $args (printf "--%s=%s" $name (join "," $value)) }}
{{- end }}

{{- $_ = set $container "args" $args }}
{{- $_ = set $container "env" (concat $container.env (.Values.env | default list)) }}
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
