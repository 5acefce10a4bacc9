apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: web}
  template:
    metadata:
      labels: {app.kubernetes.io/name: web}
    spec:
      {{- if .Values.serviceAccount.create }}
      serviceAccountName: web
      {{- end }}
      {{- with .Values.initImage }}
      initContainers:
      - {name: prepare, image: {{ quote . }}, args: [exit]}
      {{- end }}
      containers:
      - name: main
        image: {{ quote .Values.image }}
        imagePullPolicy: Always
        args: [serve]
        {{- if .Values.host }}
        readinessProbe: {httpGet: {port: 8080}, periodSeconds: 1}
        {{- end }}
