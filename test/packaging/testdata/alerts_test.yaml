rule_files: [alerts.yaml]
tests:
- name: a quiet leader beside a standby with a full queue raises nothing
  interval: 1m
  input_series:
  - {series: 'leader_election_master_status{job="berth", instance="a"}', values: 1x180}
  - {series: 'leader_election_master_status{job="berth", instance="b"}', values: 0x180}
  - {series: 'controller_runtime_reconcile_total{job="berth", instance="a", controller="seeding", result="success"}', values: 7x180}
  - {series: 'workqueue_depth{job="berth", instance="a", controller="seeding"}', values: 0x180}
  - {series: 'workqueue_depth{job="berth", instance="b", controller="seeding"}', values: 50x180}
  - {series: 'berth_cluster_connected{job="berth", instance="a", cluster="east"}', values: 1x180}
  - {series: 'berth_cluster_connected{job="berth", instance="b", cluster="east"}', values: 0x180}
  - {series: 'berth_cluster_readable{job="berth"}', values: 1x180}
  - {series: 'berth_sync_total{job="berth", result="success"}', values: 7x180}
  - {series: 'berth_sync_total{job="berth", result="error"}', values: 3x180}
  - {series: 'berth_copies{job="berth", rule="secretsync/a", state="failed"}', values: 0x180}
  - {series: 'berth_rule_ready{job="berth", rule="secretsync/a"}', values: 1x180}
  - {series: 'berth_namespaces{job="berth", state="stuck"}', values: 0x180}
  - {series: 'berth_namespaces{job="berth", state="terminating"}', values: 4x180}
  - {series: 'berth_teardowns_total{job="berth", outcome="timed_out"}', values: 2x180}
  - {series: 'berth_teardowns_total{job="berth", outcome="deleted"}', values: 0+1x180}
  promql_expr_test:
  - {expr: ALERTS, eval_time: 3h, exp_samples: []}

- name: the leader goes, and another controller's leader does not count
  interval: 1m
  input_series:
  - {series: 'leader_election_master_status{job="berth"}', values: 1x4 0x20}
  - {series: 'leader_election_master_status{job="other"}', values: 1x25}
  alert_rule_test:
  - {alertname: BerthDown, eval_time: 14m, exp_alerts: []}
  - alertname: BerthDown
    eval_time: 15m
    exp_alerts:
    - exp_labels: {severity: critical}
      exp_annotations:
        summary: No Berth replica leads, or none can be scraped.
        description: New namespaces get no Secrets, and deleted Applications wait. Run "berth doctor".

- name: nothing is scraped
  interval: 1m
  promql_expr_test:
  - expr: count by (alertname) (ALERTS{alertstate="firing"})
    eval_time: 10m
    exp_samples: [{labels: '{alertname="BerthDown"}', value: 1}]

- name: a right is withdrawn
  interval: 1m
  input_series:
  - {series: 'berth_cluster_readable{job="berth"}', values: 1x4 0x20}
  alert_rule_test:
  - {alertname: BerthCannotReadCluster, eval_time: 14m, exp_alerts: []}
  - alertname: BerthCannotReadCluster
    eval_time: 15m
    exp_alerts:
    - exp_labels: {severity: critical}
      exp_annotations:
        summary: Berth cannot read part of the cluster.
        description: It holds whatever depends on that part. Run "berth doctor" for the cause.

- name: one cluster has a short outage, one a long one, and one is unregistered
  interval: 1m
  input_series:
  - {series: 'leader_election_master_status{job="berth", instance="a"}', values: 1x40}
  - {series: 'leader_election_master_status{job="berth", instance="b"}', values: 0x40}
  - {series: 'berth_cluster_connected{job="berth", instance="a", cluster="east"}', values: 1x4 0x8 1x26}
  - {series: 'berth_cluster_connected{job="berth", instance="a", cluster="team-a/west"}', values: 1x4 0x20 1x14}
  - {series: 'berth_cluster_connected{job="berth", instance="b", cluster="team-a/west"}', values: 1x40}
  - {series: 'berth_cluster_connected{job="berth", instance="a", cluster="north"}', values: 1x4 0x4 stale}
  alert_rule_test:
  - {alertname: BerthClusterUnavailable, eval_time: 14m, exp_alerts: []}
  - alertname: BerthClusterUnavailable
    eval_time: 15m
    exp_alerts:
    - exp_labels: {severity: warning, cluster: team-a/west}
      exp_annotations:
        summary: Berth is not connected to the cluster team-a/west.
        description: Its namespaces get no Secrets, and their teardowns wait. Run "berth doctor" for the cause.
  - {alertname: BerthClusterUnavailable, eval_time: 26m, exp_alerts: []}

- name: a busy leader stops finishing work at home, and goes on elsewhere
  interval: 1m
  input_series:
  - {series: 'leader_election_master_status{job="berth", instance="a"}', values: 1x60}
  - {series: 'workqueue_depth{job="berth", instance="a", controller="seeding"}', values: 50x60}
  - {series: 'controller_runtime_reconcile_total{job="berth", instance="a", controller="seeding", result="success"}', values: 0+60x30 1800x30}
  - {series: 'controller_runtime_reconcile_total{job="berth", instance="a", controller="seeding", result="error"}', values: 0+1x60}
  - {series: 'berth_cluster_connected{job="berth", instance="a", cluster="east"}', values: 1x60}
  - {series: 'workqueue_depth{job="berth", instance="a", controller="seeding/east"}', values: 50x60}
  - {series: 'controller_runtime_reconcile_total{job="berth", instance="a", controller="seeding/east", result="success"}', values: 0+60x60}
  alert_rule_test:
  - {alertname: BerthStalled, eval_time: 48m, exp_alerts: []}
  - alertname: BerthStalled
    eval_time: 51m
    exp_alerts:
    - exp_labels: {severity: critical, instance: a, controller: seeding}
      exp_annotations:
        summary: Berth has work waiting in the queue seeding and finishes none of it.
        description: Read the leader's log, and check that the API server is not throttling it.

- name: work waits for a connected cluster, a disconnected one and an unregistered one
  interval: 1m
  input_series:
  - {series: 'leader_election_master_status{job="berth", instance="a"}', values: 1x30}
  - {series: 'controller_runtime_reconcile_total{job="berth", instance="a", controller="seeding", result="success"}', values: 0+60x30}
  - {series: 'berth_cluster_connected{job="berth", instance="a", cluster="team-a/west"}', values: 1x30}
  - {series: 'workqueue_depth{job="berth", instance="a", controller="seeding/team-a/west"}', values: 50x30}
  - {series: 'berth_cluster_connected{job="berth", instance="a", cluster="east"}', values: 0x30}
  - {series: 'workqueue_depth{job="berth", instance="a", controller="seeding/east"}', values: 50x30}
  - {series: 'workqueue_depth{job="berth", instance="a", controller="seeding/north"}', values: 50x30}
  alert_rule_test:
  - alertname: BerthStalled
    eval_time: 30m
    exp_alerts:
    - exp_labels: {severity: critical, instance: a, controller: seeding/team-a/west}
      exp_annotations:
        summary: Berth has work waiting in the queue seeding/team-a/west and finishes none of it.
        description: Read the leader's log, and check that the API server is not throttling it.

- name: errors rise from a tenth to a half
  interval: 1m
  input_series:
  - {series: 'berth_sync_total{job="berth", result="success"}', values: 0+9x120}
  - {series: 'berth_sync_total{job="berth", result="error"}', values: 0+1x60 69+9x60}
  alert_rule_test:
  - {alertname: BerthSyncErrors, eval_time: 90m, exp_alerts: []}
  - alertname: BerthSyncErrors
    eval_time: 100m
    exp_alerts:
    - exp_labels: {severity: warning}
      exp_annotations:
        summary: Over a quarter of Berth's passes fail.
        description: Run "berth status"; the leader's log gives each error.

- name: each unready rule raises one alert
  interval: 1m
  input_series:
  - {series: 'berth_rule_ready{job="berth", rule="secretsync/conflict"}', values: 0x20}
  - {series: 'berth_copies{job="berth", rule="secretsync/conflict", state="failed"}', values: 2x20}
  - {series: 'berth_rule_ready{job="berth", rule="secretsync/broken"}', values: 0x20}
  - {series: 'berth_copies{job="berth", rule="secretsync/broken", state="failed"}', values: 0x20}
  - {series: 'berth_copies{job="berth", rule="secretsync/broken", state="held"}', values: 9x20}
  alert_rule_test:
  - {alertname: BerthCopiesFailing, eval_time: 14m, exp_alerts: []}
  - {alertname: BerthRuleNotReady, eval_time: 14m, exp_alerts: []}
  - alertname: BerthCopiesFailing
    eval_time: 15m
    exp_alerts:
    - exp_labels: {severity: warning, rule: secretsync/conflict}
      exp_annotations:
        summary: secretsync/conflict cannot write 2 of its copies.
        description: Run "berth status" for the namespaces and the causes.
  - alertname: BerthRuleNotReady
    eval_time: 15m
    exp_alerts:
    - exp_labels: {severity: warning, rule: secretsync/broken}
      exp_annotations:
        summary: secretsync/broken is not ready.
        description: Its copies do not follow their source. Run "berth status" for the cause.

- name: a namespace sticks, and its teardown times out
  interval: 1m
  input_series:
  - {series: 'berth_namespaces{job="berth", state="stuck"}', values: 1x80}
  - {series: 'berth_namespaces{job="berth", cluster="east", state="stuck"}', values: 3x80}
  - {series: 'berth_namespaces{job="berth", cluster="west", state="stuck"}', values: 0x80}
  - {series: 'berth_teardowns_total{job="berth", outcome="timed_out"}', values: 0x9 1x70}
  alert_rule_test:
  - {alertname: BerthNamespaceStuck, eval_time: 14m, exp_alerts: []}
  - alertname: BerthNamespaceStuck
    eval_time: 15m
    exp_alerts:
    - exp_labels: {severity: warning}
      exp_annotations:
        summary: "Namespaces stuck in Terminating: 1."
        description: Run "berth doctor" for what blocks each.
    - exp_labels: {severity: warning, cluster: east}
      exp_annotations:
        summary: "Namespaces stuck in Terminating on cluster east: 3."
        description: Run "berth doctor" for what blocks each.
  - {alertname: BerthTeardownTimedOut, eval_time: 9m, exp_alerts: []}
  - alertname: BerthTeardownTimedOut
    eval_time: 10m
    exp_alerts:
    - exp_labels: {severity: info}
      exp_annotations:
        summary: Berth released an Application before its teardown had ended.
        description: Its TeardownTimedOut Warning says whether the namespace was kept or is still Terminating.
  - {alertname: BerthTeardownTimedOut, eval_time: 75m, exp_alerts: []}

- name: a set is empty until its Applications return
  interval: 1m
  input_series:
  - {series: 'berth_braked_namespaces{job="berth"}', values: 30x20}
  - {series: 'berth_emptied_applicationsets{job="berth"}', values: 0x4 1x4 0x10}
  alert_rule_test:
  - {alertname: BerthMassDeletion, eval_time: 4m, exp_alerts: []}
  - alertname: BerthMassDeletion
    eval_time: 5m
    exp_alerts:
    - exp_labels: {severity: warning}
      exp_annotations:
        summary: "ApplicationSets that have no Application left, and whose volumes wait for the brake: 1."
        description: Check the set's generator before the brake ends. Run "berth status" for the set and the deadlines.
  - {alertname: BerthMassDeletion, eval_time: 10m, exp_alerts: []}

- name: a delete hook never ends
  interval: 1m
  input_series:
  - {series: 'berth_longest_teardown_wait_seconds{job="berth"}', values: 0+60x60}
  alert_rule_test:
  - {alertname: BerthTeardownWaiting, eval_time: 29m, exp_alerts: []}
  - alertname: BerthTeardownWaiting
    eval_time: 32m
    exp_alerts:
    - exp_labels: {severity: warning}
      exp_annotations:
        summary: A deleted Application has waited over 30 minutes for Argo CD's cascade or delete hooks.
        description: Its namespace stays until they end. Run "berth status" for the Application and what it waits for.

- name: the waker is down, the query fails, and a set is over its cap
  interval: 1m
  input_series:
  - {series: 'berth_waker_ready_pods{job="berth", cluster="in-cluster"}', values: 1x4 0x140}
  - {series: 'berth_activity_query_failing{job="berth"}', values: 0x4 1x140}
  - {series: 'berth_namespaces_over_cap{job="berth"}', values: 0x4 2x140}
  alert_rule_test:
  - {alertname: BerthWakerDown, eval_time: 8m, exp_alerts: []}
  - alertname: BerthWakerDown
    eval_time: 11m
    exp_alerts:
    - exp_labels: {severity: warning, cluster: in-cluster}
      exp_annotations:
        summary: The waker on cluster in-cluster has no ready Pod.
        description: No request wakes a preview there. Look at the Events and logs of Deployment berth-waker.
  - {alertname: BerthActivityQueryFailing, eval_time: 15m, exp_alerts: []}
  - alertname: BerthActivityQueryFailing
    eval_time: 21m
    exp_alerts:
    - exp_labels: {severity: warning}
      exp_annotations:
        summary: Berth's --activity-query fails.
        description: No preview falls asleep for idleness meanwhile. Berth's log has the cause.
  - {alertname: BerthOverCap, eval_time: 60m, exp_alerts: []}
  - alertname: BerthOverCap
    eval_time: 130m
    exp_alerts:
    - exp_labels: {severity: info}
      exp_annotations:
        summary: "Previews that are awake beyond the cap of their set: 2."
        description: They are in use, or cannot sleep. Run "berth status" for the set and its namespaces.
