# For `berth plan -f`: an object that a plan depends on, and one that it ignores.
apiVersion: v1
kind: Namespace
metadata: {name: planned}
---
apiVersion: v1
kind: Service
metadata: {namespace: planned, name: web}
spec: {ports: [{port: 80}]}
