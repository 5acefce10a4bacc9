# Pages nobody for a sleeping preview, and can say on its pull request that it sleeps. Without kustomize:
#   kubectl -n argocd patch configmap argocd-notifications-cm --patch-file config/argocd/argocd-notifications-cm.yaml
apiVersion: v1
kind: ConfigMap
metadata:
  name: argocd-notifications-cm
data:
  # This takes the place of the catalog's trigger, and sends the catalog's template.
  trigger.on-health-degraded: |
    - description: The Application is Degraded, and its namespace is awake
      when: app.status?.health?.status == 'Degraded' and none(app.status?.conditions ?? [], {.type == 'BerthAsleep'})
      send: [app-health-degraded]

  # Subscribe in a set's template with the annotation notifications.argoproj.io/subscribe.on-preview-asleep.github: ""
  trigger.on-preview-asleep: |
    - description: The Application's namespace has fallen asleep. It is sent once for each commit.
      when: any(app.status?.conditions ?? [], {.type == 'BerthAsleep' and .message contains 'has been asleep'})
      oncePer: app.status.sync.revision
      send: [preview-asleep]
  template.preview-asleep: |
    message: &asleep >-
      {{range .app.status.conditions}}{{if eq .type "BerthAsleep"}}{{.message}}{{end}}{{end}}
    github:
      pullRequestComment:
        content: *asleep
