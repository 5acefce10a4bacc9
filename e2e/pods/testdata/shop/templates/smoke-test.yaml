{{- if .Values.smokeTest }}
apiVersion: batch/v1
kind: Job
metadata:
  name: smoke-test
  annotations: {helm.sh/hook: "post-install,post-upgrade"}
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
      - {name: main, image: {{ quote .Values.image }}, imagePullPolicy: Always, args: [exit]}
{{- end }}
