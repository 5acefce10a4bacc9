# Teaches Argo CD the health of a SecretSync and of a NamespaceTemplate. Without kustomize:
#   kubectl -n argocd patch configmap argocd-cm --patch-file config/argocd/argocd-cm.yaml
apiVersion: v1
kind: ConfigMap
metadata:
  name: argocd-cm
data:
  resource.customizations.health.berth.dev_SecretSync: &health |
    local waiting = { status = "Progressing", message = "Waiting for Berth to report on this " .. obj.kind }
    if obj.status == nil or obj.status.observedGeneration ~= obj.metadata.generation then
      return waiting
    end

    -- Berth writes a status only once every target has reported, so False is a failure.
    local health = { True = "Healthy", False = "Degraded" }
    for _, condition in ipairs(obj.status.conditions or {}) do
      if condition.type == "Ready" and health[condition.status] ~= nil then
        return { status = health[condition.status], message = condition.message }
      end
    end
    return waiting
  resource.customizations.health.berth.dev_NamespaceTemplate: *health
