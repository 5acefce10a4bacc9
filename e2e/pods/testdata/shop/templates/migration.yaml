{{- if .Values.migration }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: migration
  annotations: {helm.sh/hook: "pre-install,pre-upgrade", helm.sh/hook-weight: "-1"}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: migration
  annotations: {helm.sh/hook: "pre-install,pre-upgrade"}
spec:
  template:
    spec:
      serviceAccountName: migration
      restartPolicy: Never
      containers:
      - {name: main, image: {{ quote .Values.image }}, imagePullPolicy: Always, args: [exit]}
{{- end }}
