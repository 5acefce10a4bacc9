# Teaches Argo CD the health of a SecretSync. Without kustomize:
#   kubectl -n argocd patch configmap argocd-cm --patch-file config/argocd/argocd-cm.yaml
apiVersion: v1
kind: ConfigMap
metadata:
  name: argocd-cm
data:
  resource.customizations.health.berth.dev_SecretSync: |
    local waiting = { status = "Progressing", message = "Waiting for Berth to report on this SecretSync" }
    if obj.status == nil or obj.status.observedGeneration ~= obj.metadata.generation then
      return waiting
    end

    local conditions = {}
    for _, condition in ipairs(obj.status.conditions or {}) do
      conditions[condition.type] = condition
    end

    -- The first that fits decides. Ready is also False while copies are pending,
    -- so it means a failure only once Berth has stopped reconciling.
    local verdicts = {
      { type = "Stalled", status = "True", health = "Degraded" },
      { type = "Reconciling", status = "True", health = "Progressing" },
      { type = "Ready", status = "True", health = "Healthy" },
      { type = "Ready", status = "False", health = "Degraded" },
    }
    for _, verdict in ipairs(verdicts) do
      local condition = conditions[verdict.type]
      if condition ~= nil and condition.status == verdict.status then
        return { status = verdict.health, message = condition.message }
      end
    end
    return waiting
