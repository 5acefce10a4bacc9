# Keeps a sleeping preview from turning Degraded. Each check takes the place of Argo CD's own for its kind, in every
# Application, and differs from that only for an object whose Pods the quota berth-sleep refuses, or that has none.
# Without kustomize:
#   kubectl -n argocd patch configmap argocd-cm --patch-file config/argocd/sleep-health.yaml
apiVersion: v1
kind: ConfigMap
metadata:
  name: argocd-cm
data:
  # The checks need string.find.
  resource.customizations.useOpenLibs.apps_Deployment: "true"
  resource.customizations.useOpenLibs.apps_ReplicaSet: "true"
  resource.customizations.useOpenLibs.argoproj.io_Rollout: "true"
  resource.customizations.useOpenLibs.autoscaling_HorizontalPodAutoscaler: "true"

  resource.customizations.health.apps_Deployment: &workload |
    local status, conditions = obj.status or {}, {}
    for _, condition in ipairs(status.conditions or {}) do
      conditions[condition.type] = condition
    end
    local failure, progress = conditions.ReplicaFailure or {}, conditions.Progressing or {}
    local timedOut = progress.reason == "ProgressDeadlineExceeded"
    local asleep = failure.status == "True" and string.find(failure.message or "", "quota: berth-sleep", 1, true) ~= nil
    local sleeping = { status = "Progressing", message = "Its namespace is asleep, and Berth keeps its Pods out" }
    local unobserved = { status = "Progressing", message = "Its controller has not seen the latest change" }

    if obj.kind == "Rollout" then
      local workload = tonumber((obj.metadata.annotations or {})["rollout.argoproj.io/workload-generation"] or "")
      if status.phase == nil or tonumber(status.observedGeneration or "") ~= obj.metadata.generation
        or workload ~= nil and obj.spec.workloadRef ~= nil and workload ~= tonumber(status.workloadObservedGeneration or "") then
        return unobserved
      elseif asleep and timedOut and not status.abort then
        return sleeping
      end
      return { status = status.phase == "Paused" and "Suspended" or status.phase, message = status.message }
    end

    local wanted, available = obj.spec.replicas or 1, status.availableReplicas or 0
    local waiting = { status = "Progressing", message = available .. " of " .. wanted .. " Pods are available" }
    if obj.spec.paused then
      return { status = "Suspended", message = "Its rollout is paused" }
    elseif (status.observedGeneration or 0) < (obj.metadata.generation or 0) then
      return unobserved
    elseif asleep then
      return sleeping
    elseif obj.kind == "ReplicaSet" then
      if failure.status == "True" then
        return { status = "Degraded", message = failure.message }
      end
      return available < wanted and waiting or { status = "Healthy" }
    elseif timedOut then
      return { status = "Degraded", message = progress.message }
    end
    local updated = status.updatedReplicas or 0
    if updated < wanted or updated < (status.replicas or 0) then
      return { status = "Progressing", message = updated .. " Pods are up to date, of " .. wanted .. " wanted and " .. (status.replicas or 0) .. " there" }
    end
    return available < updated and waiting or { status = "Healthy" }
  resource.customizations.health.apps_ReplicaSet: *workload
  resource.customizations.health.argoproj.io_Rollout: *workload

  # An autoscaler does not say why it has no Pods. A metrics API that fails still makes it Degraded.
  resource.customizations.health.autoscaling_HorizontalPodAutoscaler: |
    local faults = { FailedGetScale = true, FailedUpdateScale = true, FailedGetResourceMetric = true, InvalidSelector = true }
    local withoutPods = { "no metrics returned", "no pods returned", "did not receive metrics" }
    local health = { status = "Progressing", message = "Its controller has not reported yet" }
    for _, condition in ipairs((obj.status or {}).conditions or {}) do
      if faults[condition.reason] then
        for _, words in ipairs(withoutPods) do
          if string.find(condition.message or "", words, 1, true) ~= nil then
            return { status = "Progressing", message = "It has no Pod with metrics" }
          end
        end
        return { status = "Degraded", message = condition.message }
      elseif condition.status == "True" and (condition.type == "AbleToScale" or condition.type == "ScalingLimited") then
        health = { status = "Healthy", message = condition.message }
      end
    end
    return health
