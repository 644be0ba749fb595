# `$release` stands for the matchers of one release. Every replica counts objects, hence `max`.

FleetwrightDown:
  severity: critical
  for: 5m
  expr: absent(up{$release} == 1)
  summary: No replica of fleetwright answers.
  description: Nothing is reconciled, and requests that need its webhooks fail. Look at the pods and their logs.

FleetwrightReplicaDown:
  severity: warning
  for: 15m
  expr: max by (instance) (up{$release}) == 0
  summary: A replica of fleetwright does not answer.
  description: "{{ $labels.instance }} cannot be scraped. Look at its pod and its log."

FleetwrightNoLeader:
  severity: critical
  for: 5m
  expr: max(leader_election_master_status{$release}) == 0
  summary: No replica of fleetwright leads.
  description: Nothing is reconciled. See who holds the Lease, and whether the replicas reach the API server.

FleetwrightControllerWaiting:
  severity: warning
  for: 15m
  expr: max by (controller) (fleetwright_controller_state{$release, state="waiting"}) == 1
  summary: A controller waits for something that it needs.
  description: "Controller {{ $labels.controller }} waits. /readyz?verbose and the log say for what."

# Failures that only an edit can cure are not retried, and the alerts on objects report them.
FleetwrightReconcileErrors:
  severity: warning
  for: 30m
  expr: |
    (sum by (controller) (rate(controller_runtime_reconcile_errors_total{$release}[5m]))
      - sum by (controller) (rate(controller_runtime_terminal_reconcile_errors_total{$release}[5m])))
    / sum by (controller) (rate(controller_runtime_reconcile_total{$release}[5m])) > 0.1
  summary: A controller's passes keep failing.
  description: "{{ $value | humanizePercentage }} of the passes of {{ $labels.controller }} fail. The log names the objects."

FleetwrightPanics:
  severity: warning
  for: 0s
  expr: sum by (controller) (increase(controller_runtime_reconcile_panics_total{$release}[15m])) > 0
  summary: A pass has panicked.
  description: "This is a bug in {{ $labels.controller }}. The object has an Event Interrupted, and the log has the place."

# A standby's queue holds what it would look at on taking over.
FleetwrightQueueStuck:
  severity: critical
  for: 15m
  expr: |
    sum by (instance, controller) (workqueue_depth{$release}) > 0
    and sum by (instance, controller) (rate(controller_runtime_reconcile_total{$release}[5m])) == 0
    unless on (instance) leader_election_master_status{$release} == 0
  summary: A controller has work and finishes none.
  description: "{{ $value }} objects wait for {{ $labels.controller }}. Look for a webhook or a server that hangs."

FleetwrightAPIErrors:
  severity: warning
  for: 10m
  expr: |
    sum by (host) (rate(rest_client_requests_total{$release, host!="remote", code=~"401|429|5..|<error>"}[5m]))
    / sum by (host) (rate(rest_client_requests_total{$release, host!="remote"}[5m])) > 0.05
  summary: Requests to an API server fail.
  description: "{{ $value | humanizePercentage }} of the requests to {{ $labels.host }} fail. Check that server and the network."

FleetwrightWebhookErrors:
  severity: critical
  for: 10m
  expr: sum by (webhook) (rate(controller_runtime_webhook_requests_total{$release, code!~"200|405"}[5m])) > 0
  summary: A webhook gives errors instead of answers.
  description: "Requests that need {{ $labels.webhook }} may fail. The log and the clients' errors have the cause."

FleetwrightConversionErrors:
  severity: warning
  for: 10m
  expr: sum(rate(fleetwright_conversions_total{$release, result="failure"}[5m])) > 0
  summary: Objects cannot be converted between versions.
  description: Clients of an older API version get errors, which name the cause.

# A fifth, because a short-lived certificate is always near its end, and is renewed with a third left.
FleetwrightCertificateExpiring:
  severity: warning
  for: 15m
  expr: |
    min(
      fleetwright_webhook_certificate_timestamp_seconds{$release, bound="not_after"} - time()
      < on (instance) clamp_max(
        (fleetwright_webhook_certificate_timestamp_seconds{$release, bound="not_after"}
          - on (instance) fleetwright_webhook_certificate_timestamp_seconds{$release, bound="not_before"}) / 5,
        14 * 86400))
  summary: The webhook certificate is near its end.
  description: "It has {{ $value | humanizeDuration }} left. Renew your own, or see in the log why the manager cannot."

FleetwrightBundleFailed:
  severity: warning
  for: 10m
  expr: max(fleetwright_object_conditions{$release, kind="ManagedResource", condition="ResourcesApplied", status="False"}) > 0
  summary: A bundle cannot be applied.
  description: "{{ $value }} ManagedResources are not applied. See `kubectl get managedresources -A`."

FleetwrightBundleUnhealthy:
  severity: warning
  for: 30m
  expr: max(fleetwright_object_conditions{$release, kind="ManagedResource", condition="ResourcesHealthy", status="False"}) > 0
  summary: A bundle's objects are unhealthy.
  description: "{{ $value }} ManagedResources are unhealthy. See `kubectl get managedresources -A`."

FleetwrightProviderFailed:
  severity: warning
  for: 15m
  expr: max by (condition) (fleetwright_object_conditions{$release, kind="CAPIProvider", status="False"}) > 0
  summary: A Cluster API provider is not installed or not ready.
  description: "{{ $labels.condition }} is False on {{ $value }} CAPIProviders. See `kubectl get capiproviders -A -o wide`."

# A new one is unavailable until its first server has started.
FleetwrightControlPlaneUnavailable:
  severity: critical
  for: 30m
  expr: max(fleetwright_object_conditions{$release, kind="RKE2ControlPlane", condition="Available", status="False"}) > 0
  summary: A control plane is unavailable.
  description: "{{ $value }} RKE2ControlPlanes have no ready server or no quorum. See `kubectl get rke2controlplanes -A`."

# EtcdClusterHealthy is absent, and so counted as Unknown, with an external datastore.
FleetwrightControlPlaneUnhealthy:
  severity: warning
  for: 1h
  expr: |
    max by (condition) (sum by (instance, condition) (
      fleetwright_object_conditions{$release, kind="RKE2ControlPlane", condition=~".*Healthy", status="False"}
      or fleetwright_object_conditions{$release, condition="ControlPlaneComponentsHealthy", status="Unknown"})) > 0
  summary: A control plane has an unhealthy server or etcd member.
  description: "{{ $labels.condition }} is not True on {{ $value }} RKE2ControlPlanes. Its message names the Machines."

FleetwrightRolloutFailed:
  severity: warning
  for: 15m
  expr: max by (kind) (fleetwright_object_conditions{$release, kind=~"ClusterManagementAddOn|ManagedClusterAddOn", condition="Failed", status="True"}) > 0
  summary: An add-on's rollout has failed.
  description: "{{ $value }} {{ $labels.kind }}s have failed or timed out. Their condition Progressing has the cause."

FleetwrightRolloutStalled:
  severity: warning
  for: 1h
  expr: |
    max(fleetwright_object_conditions{$release, kind="ClusterManagementAddOn", condition="Progressing", status="True"}) > 0
    unless sum(changes(fleetwright_object_conditions{$release, kind="ManagedClusterAddOn", condition=~"Configured|Progressing"}[5m])) > 0
  summary: An add-on's rollout does not advance.
  description: "{{ $value }} add-ons are rolling out, but no cluster begins or ends. See `kubectl describe clustermanagementaddons`."

FleetwrightAddOnUnavailable:
  severity: warning
  for: 30m
  expr: max(fleetwright_object_conditions{$release, kind="ManagedClusterAddOn", condition="Available", status="False"}) > 0
  summary: An add-on does not run on a cluster.
  description: "{{ $value }} ManagedClusterAddOns are unavailable. See `kubectl get managedclusteraddons -A`."

FleetwrightClustersUnreachable:
  severity: warning
  for: 10m
  expr: max(fleetwright_managed_cluster_connections{$release, state="down"}) > 0
  summary: Managed clusters cannot be reached.
  description: "{{ $value }} clusters do not answer or refuse the credentials. The log names each, with the cause."

# Every kind that has no alert of its own. A condition is bad when False, unless its name says otherwise.
# A Placement may rightly match no cluster, and a lost cluster turns from False to Unknown with its Lease.
FleetwrightObjectsFailing:
  severity: warning
  for: 30m
  expr: |
    max by (kind, condition) (sum by (instance, kind, condition) (
      fleetwright_object_conditions{$release, kind!~"ManagedResource|CAPIProvider|RKE2.*|.*AddOn", condition!~".*(Degraded|Failed|Misconfigured|Progressing|Satisfied)", status="False"}
      or fleetwright_object_conditions{$release, kind!~"ManagedResource|CAPIProvider|RKE2.*|.*AddOn", condition=~".*(Degraded|Failed|Misconfigured)", status="True"}
      or fleetwright_object_conditions{$release, condition=~".*ConditionAvailable", status="Unknown"}
    )) > 0
  summary: Objects report a failure.
  description: "{{ $value }} {{ $labels.kind }}s report a failure in condition {{ $labels.condition }}, whose message has the cause."
