{{- define "berth.labels" -}}
app.kubernetes.io/name: berth
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{/*
Renders one of the kustomize files, which hack/generate copies to files/, in the
release's namespace. Takes root and file, and optionally metadata to add,
and a kind to skip or the only kind to render.
*/}}
{{- define "berth.file" }}
{{- $text := .root.Files.Get (print "files/" .file) | required (print "files/" .file " is missing; run make generate") }}
{{- $text = replace "namespace: berth-system" (printf "namespace: %q" .root.Release.Namespace) $text }}
{{- range regexSplit "(?m)^---$" $text -1 }}
{{- $object := fromYaml . }}
{{- if and $object (ne $object.kind ($.skip | default "")) (eq $object.kind ($.only | default $object.kind)) }}
{{- $_ := merge $object.metadata (dict "labels" (include "berth.labels" $.root | fromYaml)) ($.metadata | default dict | deepCopy) }}
---
{{ toYaml $object }}
{{- end }}
{{- end }}
{{- end }}

{{- define "berth.image" }}
{{- $unpublished := "no image is published, so build one with `make push IMG=...` and set image.repository and image.tag" }}
{{- $_ := required $unpublished (.Values.image.tag | default .Values.image.digest) }}
{{- required $unpublished .Values.image.repository }}{{ with .Values.image.tag }}:{{ . }}{{ end }}{{ with .Values.image.digest }}@{{ . }}{{ end }}
{{- end }}
