apiVersion: apps/v1
kind: Deployment
metadata:
  name: berth
  namespace: berth-system
spec:
  template:
    spec:
      initContainers:
      - name: cloud-login
        image: quay.io/argoproj/argocd:v3.2.11
        # Argo CD is one static binary, which acts as the program that it is named for.
        command: [/bin/cp, /usr/local/bin/argocd, /cloud-login/argocd-k8s-auth]
        volumeMounts:
        - name: cloud-login
          mountPath: /cloud-login
        # The same as the controller's, so that the Pod asks for no more than before.
        resources:
          requests:
            cpu: 50m
            memory: 64Mi
          limits:
            memory: 256Mi
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities:
            drop: [ALL]
      containers:
      - name: berth
        volumeMounts:
        - name: cloud-login
          mountPath: /cloud-login
          readOnly: true
      volumes:
      - name: cloud-login
        emptyDir: {}
