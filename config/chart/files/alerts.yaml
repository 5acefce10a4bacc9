apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: berth
  namespace: berth-system
  labels:
    app.kubernetes.io/name: berth
spec:
  groups:
  - name: berth
    rules:
    - alert: BerthDown
      expr: absent(leader_election_master_status{job="berth"} == 1)
      for: 10m
      labels:
        severity: critical
      annotations:
        summary: No Berth replica leads, or none can be scraped.
        description: New namespaces get no Secrets, and deleted Applications wait. Run "berth doctor".
    - alert: BerthCannotReadCluster
      expr: min(berth_cluster_readable{job="berth"}) == 0
      for: 10m
      labels:
        severity: critical
      annotations:
        summary: Berth cannot read part of the cluster.
        description: It holds whatever depends on that part. Run "berth doctor" for the cause.
    - alert: BerthClusterUnavailable
      expr: |-
        max by (cluster) (
          berth_cluster_connected{job="berth"} and on (instance) leader_election_master_status{job="berth"} == 1
        ) == 0
      for: 10m
      labels:
        severity: warning
      annotations:
        summary: "Berth is not connected to the cluster {{ $labels.cluster }}."
        description: Its namespaces get no Secrets, and their teardowns wait. Run "berth doctor" for the cause.
    # Tied to waiting work, so that it holds for any --resync. Each queue is judged alone, so that one cluster's
    # progress cannot hide another's stall. A queue JOB/CLUSTER counts only while that cluster is connected.
    - alert: BerthStalled
      expr: |-
        max by (instance, controller) (
          workqueue_depth{job="berth", controller!~".+/.+"}
          or label_replace(workqueue_depth{job="berth"}, "cluster", "$1", "controller", "[^/]+/(.+)")
          and on (instance, cluster) berth_cluster_connected{job="berth"} == 1
        ) > 0
        and on (instance) leader_election_master_status{job="berth"} == 1
        unless on (instance, controller) increase(controller_runtime_reconcile_total{job="berth", result!="error"}[10m]) > 0
      for: 10m
      labels:
        severity: critical
      annotations:
        summary: "Berth has work waiting in the queue {{ $labels.controller }} and finishes none of it."
        description: Read the leader's log, and check that the API server is not throttling it.
    - alert: BerthSyncErrors
      expr: |-
        sum(rate(berth_sync_total{job="berth", result="error"}[15m]))
        / sum(rate(berth_sync_total{job="berth"}[15m])) > 0.25
      for: 30m
      labels:
        severity: warning
      annotations:
        summary: Over a quarter of Berth's passes fail.
        description: Run "berth status"; the leader's log gives each error.
    - alert: BerthCopiesFailing
      expr: max by (rule) (berth_copies{job="berth", state="failed"}) > 0
      for: 15m
      labels:
        severity: warning
      annotations:
        summary: "{{ $labels.rule }} cannot write {{ $value }} of its copies."
        description: Run "berth status" for the namespaces and the causes.
    - alert: BerthRuleNotReady
      expr: |-
        max by (rule) (berth_rule_ready{job="berth"}) == 0
        unless on (rule) berth_copies{job="berth", state="failed"} > 0
      for: 15m
      labels:
        severity: warning
      annotations:
        summary: "{{ $labels.rule }} is not ready."
        description: Its copies do not follow their source. Run "berth status" for the cause.
    - alert: BerthNamespaceStuck
      expr: max by (cluster) (berth_namespaces{job="berth", state="stuck"}) > 0
      for: 15m
      labels:
        severity: warning
      annotations:
        summary: "Namespaces stuck in Terminating{{ with $labels.cluster }} on cluster {{ . }}{{ end }}: {{ $value }}."
        description: Run "berth doctor" for what blocks each.
    - alert: BerthTeardownWaiting
      expr: max(berth_longest_teardown_wait_seconds{job="berth"}) > 1800
      labels:
        severity: warning
      annotations:
        summary: A deleted Application has waited over 30 minutes for Argo CD's cascade or delete hooks.
        description: Its namespace stays until they end. Run "berth status" for the Application and what it waits for.
    # No wait: the namespaces go when --brake-period ends.
    - alert: BerthMassDeletion
      expr: max(berth_emptied_applicationsets{job="berth"}) > 0
      labels:
        severity: warning
      annotations:
        summary: "ApplicationSets that have no Application left, and whose volumes wait for the brake: {{ $value }}."
        description: Check the set's generator before the brake ends. Run "berth status" for the set and the deadlines.
    - alert: BerthTeardownTimedOut
      expr: sum(increase(berth_teardowns_total{job="berth", outcome="timed_out"}[1h])) > 0
      labels:
        severity: info
      annotations:
        summary: Berth released an Application before its teardown had ended.
        description: Its TeardownTimedOut Warning says whether the namespace was kept or is still Terminating.
    - alert: BerthWakerDown
      expr: max by (cluster) (berth_waker_ready_pods{job="berth"}) == 0
      for: 5m
      labels:
        severity: warning
      annotations:
        summary: "The waker on cluster {{ $labels.cluster }} has no ready Pod."
        description: No request wakes a preview there. Look at the Events and logs of Deployment berth-waker.
    - alert: BerthActivityQueryFailing
      expr: max(berth_activity_query_failing{job="berth"}) > 0
      for: 15m
      labels:
        severity: warning
      annotations:
        summary: Berth's --activity-query fails.
        description: No preview falls asleep for idleness meanwhile. Berth's log has the cause.
    - alert: BerthOverCap
      expr: max(berth_namespaces_over_cap{job="berth"}) > 0
      for: 2h
      labels:
        severity: info
      annotations:
        summary: "Previews that are awake beyond the cap of their set: {{ $value }}."
        description: They are in use, or cannot sleep. Run "berth status" for the set and its namespaces.
