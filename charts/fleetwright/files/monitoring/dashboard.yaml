# templates/dashboard.yaml lays these out for Grafana. A row's panels share its width, and `queries` are by legend.
# `$release` stands for the matchers of one release. Every replica counts objects, hence `max`.
rows:
  - title: Manager
    type: stat
    panels:
      - title: Replicas up
        steps: &needed [{color: red, value: null}, {color: green, value: 1}]
        queries:
          up: sum(up{$release}) or vector(0)
      - title: Leaders
        description: Empty without leader election.
        steps: *needed
        queries:
          leaders: sum(leader_election_master_status{$release})
      - title: Controllers waiting
        description: /readyz?verbose and the log say for what.
        steps: &unwanted [{color: green, value: null}, {color: red, value: 1}]
        queries:
          waiting: sum(max by (controller) (fleetwright_controller_state{$release, state="waiting"}))
      - title: Webhook certificate ends in
        unit: dtdurations
        steps: [{color: red, value: null}, {color: green, value: 3600}]
        queries:
          left: min(fleetwright_webhook_certificate_timestamp_seconds{$release, bound="not_after"}) - time()

  - title: Fleet
    type: stat
    panels:
      - title: Clusters unreachable
        steps: *unwanted
        queries:
          down: |
            max(fleetwright_managed_cluster_connections{$release, state="down"})
            or 0 * max(fleetwright_managed_cluster_connections{$release})
      - title: Control planes unavailable
        steps: *unwanted
        queries:
          objects: |
            max(fleetwright_object_conditions{$release, kind="RKE2ControlPlane", condition="Available", status="False"})
            or 0 * max(fleetwright_objects{$release, kind="RKE2ControlPlane"})
      - title: Providers failing
        steps: *unwanted
        queries:
          objects: |
            max(fleetwright_object_conditions{$release, kind="CAPIProvider", status="False"})
            or 0 * max(fleetwright_objects{$release, kind="CAPIProvider"})
      - title: Add-on rollouts failed
        steps: *unwanted
        queries:
          objects: |
            max(fleetwright_object_conditions{$release, kind="ClusterManagementAddOn", condition="Failed", status="True"})
            or 0 * max(fleetwright_objects{$release, kind="ClusterManagementAddOn"})
      - title: Add-on installs failed
        steps: *unwanted
        queries:
          objects: |
            max(fleetwright_object_conditions{$release, kind="ManagedClusterAddOn", condition="Failed", status="True"})
            or 0 * max(fleetwright_objects{$release, kind="ManagedClusterAddOn"})
      - title: Bundles not applied
        steps: *unwanted
        queries:
          objects: |
            max(fleetwright_object_conditions{$release, kind="ManagedResource", condition="ResourcesApplied", status="False"})
            or 0 * max(fleetwright_objects{$release, kind="ManagedResource"})
  - type: timeseries
    panels:
      - title: Objects
        queries:
          "{{kind}}": max by (kind) (fleetwright_objects{$release})
      - title: Availability
        description: Of clusters, control planes, works and add-ons.
        queries:
          "{{kind}} {{status}}": |
            max by (kind, status) (fleetwright_object_conditions{$release, condition=~"(ManagedClusterCondition)?Available"})
      - title: Conditions that need attention
        description: Those that are False, or True where the name is one of trouble, and clusters that are Unknown.
        queries:
          "{{kind}} {{condition}}={{status}}": |
            max by (kind, condition, status) (
              fleetwright_object_conditions{$release, condition!~".*(Degraded|Failed|Misconfigured|Progressing)", status="False"}
              or fleetwright_object_conditions{$release, condition=~".*(Degraded|Failed|Misconfigured)", status="True"}
              or fleetwright_object_conditions{$release, condition=~".*ConditionAvailable", status="Unknown"}
            ) > 0
  - type: timeseries
    panels:
      - title: Rolling out
        queries:
          "{{kind}}": max by (kind) (fleetwright_object_conditions{$release, condition=~".*Progressing", status="True"})
          RKE2ControlPlane: max(fleetwright_object_conditions{$release, condition="MachinesUpToDate", status="False"})
      - title: Connections to other clusters
        description: All of them includes the workload clusters of control planes.
        queries:
          "managed, {{state}}": max by (state) (fleetwright_managed_cluster_connections{$release})
          "all, {{state}}": max by (state) (fleetwright_remote_clusters{$release})

  - title: Controllers
    type: timeseries
    panels:
      - title: Passes
        unit: ops
        queries:
          "{{controller}}": sum by (controller) (rate(controller_runtime_reconcile_total{$release}[$__rate_interval]))
      - title: Failed passes
        unit: ops
        queries:
          "{{controller}}": sum by (controller) (rate(controller_runtime_reconcile_errors_total{$release}[$__rate_interval]))
          "{{controller}}, panics": sum by (controller) (rate(controller_runtime_reconcile_panics_total{$release}[$__rate_interval])) > 0
          "{{controller}}, timeouts": sum by (controller) (rate(controller_runtime_reconcile_timeouts_total{$release}[$__rate_interval])) > 0
      - title: Length of a pass, 99th percentile
        unit: s
        queries:
          "{{controller}}": |
            histogram_quantile(0.99,
              sum by (controller, le) (rate(controller_runtime_reconcile_time_seconds_bucket{$release}[$__rate_interval])))
  - type: timeseries
    panels:
      - title: The leader's queues
        queries:
          "{{controller}}": |
            sum by (controller) (workqueue_depth{$release} unless on (instance) leader_election_master_status{$release} == 0)
      - title: Busy workers
        unit: percentunit
        queries:
          "{{controller}}": |
            max by (controller) (controller_runtime_active_workers{$release} / controller_runtime_max_concurrent_reconciles{$release})
      - title: Oldest running pass
        unit: s
        queries:
          "{{controller}}": max by (controller) (workqueue_longest_running_processor_seconds{$release})

  - title: API servers and webhooks
    type: timeseries
    panels:
      - title: Requests
        description: A settled hub sends only watches and Lease renewals.
        unit: reqps
        queries:
          "{{method}} {{host}}": sum by (host, method) (rate(rest_client_requests_total{$release}[$__rate_interval]))
      - title: Requests without success
        description: 404 and 409 are routine.
        unit: reqps
        queries:
          "{{code}} {{host}}": sum by (host, code) (rate(rest_client_requests_total{$release, code!~"[12].."}[$__rate_interval]))
  - type: timeseries
    panels:
      - title: Webhook requests
        unit: reqps
        queries:
          "{{webhook}} {{code}}": sum by (webhook, code) (rate(controller_runtime_webhook_requests_total{$release}[$__rate_interval]))
          failed conversions: sum(rate(fleetwright_conversions_total{$release, result="failure"}[$__rate_interval])) > 0
      - title: Webhook latency, 99th percentile
        unit: s
        queries:
          "{{webhook}}": |
            histogram_quantile(0.99,
              sum by (webhook, le) (rate(controller_runtime_webhook_latency_seconds_bucket{$release}[$__rate_interval])))

  - title: Process
    type: timeseries
    panels:
      - title: CPU cores
        queries:
          "{{instance}}": sum by (instance) (rate(process_cpu_seconds_total{$release}[$__rate_interval]))
      - title: Memory
        unit: bytes
        queries:
          "{{instance}}": max by (instance) (process_resident_memory_bytes{$release})
      - title: Open files
        queries:
          "{{instance}}": max by (instance) (process_open_fds{$release})
