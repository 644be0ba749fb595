# `--instance` is the release's name and `--namespace` the release's namespace. Every other flag of
# `fleetwright run` has a value here; `fleetwright run --help` explains them. Durations use Go's syntax.

# For a hub that runs no Open Cluster Management: turns on `cluster-import`, `placement` and `work`, and installs
# the CRDs of ManagedCluster, ManagedClusterSet, ManagedClusterSetBinding and ManifestWork.
standalone: false

# Only enabled controllers get their CRDs and roles. A setting `fooBar` of controller `name` is the flag
# `--name-foo-bar`.
controllers:
  managed-resource:
    enabled: true
    # Act on a CRD that something else installed. Stop gardener-resource-manager first.
    takeOver: false
    concurrency: 20
    # The `spec.class` to serve; "*" serves all.
    class: resources
    # Prefix of the origin annotation: empty, a value, "<cluster>" or "<default>".
    clusterId: ""
    managedByLabel: gardener
    alwaysUpdate: false
    syncPeriod: 1m
    # Namespaces that bundles may write to. Empty: `watchNamespaces` on the hub, all on a separate target.
    targetNamespaces: []
    # A Secret in the release's namespace that leads to a separate target cluster.
    targetKubeconfig:
      secretName: ""
      key: kubeconfig
    # A bundle outside `trustedNamespaces` may touch only objects in its own namespace.
    ownNamespaceOnly: false
    # A bundle outside `trustedNamespaces` that names no ServiceAccount is applied as this one of its namespace.
    # If no namespace is trusted, the manager then keeps only `list` and `watch` of `targetRules`.
    defaultServiceAccount: ""
    rbac:
      # The other names that a bundle's annotation fleetwright.dev/service-account may give outside
      # `trustedNamespaces`; "*" is any. With neither these nor a default account, only `targetRules` decide.
      serviceAccounts: []
      # What bundles may hold when the hub is the target. The default makes whoever can write a
      # ManagedResource an administrator of the target namespaces, or of the cluster.
      targetRules:
        - apiGroups: ["*"]
          resources: ["*"]
          verbs: ["*"]

  # Waits until the CRDs of ManagedCluster, Placement, PlacementDecision and ManifestWork exist. It ignores
  # `watchNamespaces`, and whoever can write an AddOnTemplate can have it bind any role in `permissionNamespaces`.
  addon:
    enabled: true
    # Act on CRDs that something else installed, and take over their conversion. Stop Open Cluster
    # Management's add-on manager first.
    takeOver: false
    concurrency: 20
    # How long a cluster must stay unselected before its add-on is removed.
    uninstallGracePeriod: 30s
    # A rollout counts a cluster as done only once the add-on is Available there, and all its pods are ready.
    requireAvailable: false
    # Where a template may have roles bound, besides each cluster's own namespace. Empty: anywhere.
    permissionNamespaces: []
    # Where a template's signing CA may be. Empty: anywhere, or without `crossNamespaceReferences` in the
    # release's namespace.
    signerNamespaces: []

  # Waits until the CRD of ManagedCluster exists. It serves the clusters whose name is in `watchNamespaces`.
  cluster-info:
    enabled: true
    # Act on a CRD that something else installed. Stop stolostron's cluster info controller first.
    takeOver: false
    concurrency: 20
    # How much JSON `status.nodeList` may take, from 1024 to 2097152. etcd's default limit is 1.5 MiB an object.
    nodeListBytes: 1048576
    # The order of OpenShift's update history: `version` or `newest-first`.
    historyOrder: version
    # NAME in the release's namespace, or NAMESPACE/NAME. Its `ca.crt` becomes `spec.loggingCA`.
    loggingCaSecret: ocm-klusterlet-self-signed-secrets
    # What exposes a log server on the managed clusters, each as NAMESPACE/NAME.
    loggingIngress: ""
    loggingService: ""
    loggingRoute: ""
    loggingPort: 443

  # Installs Cluster API providers. It serves the CAPIProviders in `watchNamespaces`.
  capi-provider:
    enabled: true
    # Act on CRDs that something else installed. Stop Rancher Turtles and the Cluster API Operator first.
    takeOver: false
    concurrency: 4
    # Where CAPIProviders are honoured. The others are refused. Empty: all.
    namespaces: []
    # `install`, or `mirror` to leave that to the Cluster API Operator.
    mode: install
    # Who issues the providers' webhook certificates: `auto`, `cert-manager`, `rancher` or `builtin`.
    certificates: auto
    certificateValidity: 8760h
    # Take images from Rancher's system-default-registry, unless ClusterctlConfig gives a repository.
    rancherRegistry: false
    # A Secret in the release's namespace with PEM certificates to trust for downloads.
    caFile:
      secretName: ""
      key: ca.crt
    githubUrl: https://github.com
    githubApiUrl: https://api.github.com
    downloadTimeout: 2m
    rbac:
      # What releases may hold; not granted in mirror mode. They hold CRDs and ClusterRoles, so this is for
      # the whole cluster even with `watchNamespaces`, and whoever can write a CAPIProvider is its administrator.
      targetRules:
        - apiGroups: ["*"]
          resources: ["*"]
          verbs: ["*"]

  # Waits until Cluster API's CRDs of Cluster and Machine exist. It serves the RKE2ControlPlanes in `watchNamespaces`.
  rke2-control-plane:
    enabled: true
    # Act on copies of our CRDs that lack our label. Those of Cluster API Provider RKE2 lack fields that we
    # write, so have Helm adopt them instead: see docs/from-rke2-provider.md.
    takeOver: false
    concurrency: 20
    etcdCheckPeriod: 30s
    # How long RKE2 gets to remove an etcd member before the controller does.
    memberRemovalWait: 2m
    rbac:
      # The API groups of the infrastructure templates that control planes refer to.
      infrastructureGroups: [infrastructure.cluster.x-k8s.io]

  # Waits for the same CRDs. It serves the RKE2Configs in `watchNamespaces`.
  rke2-bootstrap:
    enabled: true
    # As for rke2-control-plane.
    takeOver: false
    concurrency: 20
    # Whether an RKE2Config may read Secrets and ConfigMaps of other namespaces into its bootstrap data.
    crossNamespaceReferences: true

  # Works on managed-resource's `targetKubeconfig` and `targetNamespaces`, even when that is disabled.
  garbage-collector:
    enabled: false
    concurrency: 4
    syncPeriod: 1h
    minimumAge: 10m

  # Whoever can write a Secret in `watchNamespaces` can have a token for any ServiceAccount in
  # managed-resource's `targetNamespaces`, which this follows, as it does `targetKubeconfig`.
  token-requestor:
    enabled: false
    concurrency: 5
    # Who the tokens are for. Empty: the target's API server.
    audiences: []
    # Serve only Secrets with this value of label resources.gardener.cloud/class. Empty: all.
    class: ""

  # The controller and its webhook, on managed-resource's `targetKubeconfig` and `targetNamespaces`.
  token-invalidator:
    enabled: false
    concurrency: 5

  # Derives NetworkPolicies from Services, on the same target. That isolates the pods of every Service that
  # it serves: see docs/network-policies.md.
  network-policy:
    enabled: false
    concurrency: 20
    # Label selectors for the namespaces to serve. Empty: all. Services elsewhere lose their policies.
    namespaceSelectors: []
    # The `namespace` and `podSelector` of the pods that may reach the backends of Ingresses.
    ingressControllerSelector: {}

  # The webhooks work on managed-resource's target too, and a separate one needs `webhook.url`. While no
  # replica is ready, the pods that they apply to cannot be created: see docs/webhooks.md.
  projected-token-mount:
    enabled: false
    # At least 600.
    expirationSeconds: 43200

  # A webhook for the workloads of namespaces that ask for it: see docs/high-availability.md.
  high-availability-config:
    enabled: false
    # How long pods stay on a Node that has failed, unless their template says. Null leaves it to Kubernetes.
    defaultNotReadyTolerationSeconds: null
    defaultUnreachableTolerationSeconds: null

  seccomp-profile:
    enabled: false

  kubernetes-service-host:
    enabled: false
    # The API server's DNS name or IP address. Required.
    host: ""

  # A webhook that steers pods to the Nodes of system components.
  system-components-config:
    enabled: false
    # Only in namespaces labelled system-components-config.resources.gardener.cloud/consider=true.
    optIn: false
    # Pods tolerate the taints of the Nodes with these labels. Empty: of all Nodes.
    nodeSelector: {}
    podNodeSelector: {}
    podTolerations: []

  pod-topology-spread-constraints:
    enabled: false

  # A webhook that hints each endpoint of a labelled EndpointSlice to its own zone.
  endpoint-slice-hints:
    enabled: false

  # Registers clusters on the hub, with no agent.
  cluster-import:
    # Unless `enabled` is set, it follows `standalone`.
    concurrency: 20
    # How long the token for an imported cluster lasts, from 10m. It is renewed after half of that.
    tokenValidity: 24h
    # How long a cluster must fail to answer before it is no longer Available.
    unavailableAfter: 20s
    # How long a detach that is to delete the workloads waits for a cluster that does not answer.
    detachTimeout: 5m

  # Turns Placements into PlacementDecisions.
  placement:
    # Unless `enabled` is set, it follows `standalone`.
    concurrency: 20
    # Act on CRDs that something else installed. Stop Open Cluster Management's placement controller first.
    takeOver: false
    # How long a Placement with numberOfClusters waits before it replaces a cluster that is unreachable or
    # unavailable. Other Placements keep it for ever.
    outageGracePeriod: 15m

  # Applies ManifestWorks to managed clusters, from the hub.
  work:
    # Unless `enabled` is set, it follows `standalone`.
    concurrency: 20
    # Where add-ons reach the hub's API server. Empty: as ConfigMap kube-public/cluster-info says.
    hubUrl: ""
    # A Secret in the release's namespace with the CA that they trust there.
    hubCaFile:
      secretName: ""
      key: ca.crt
    tokenValidity: 720h
    leaseGrace: 5m

# Namespaces whose objects the controllers serve. Empty: all. A list renders Roles instead of ClusterRoles,
# except for `addon`, `capi-provider`'s `targetRules`, and `cluster-info`'s access to ManagedClusters,
# namespaces and Events.
watchNamespaces: []

# Whether an object may name Secrets and ConfigMaps of other namespaces: see docs/security.md.
crossNamespaceReferences: true
# Exempt from that, and from managed-resource's `ownNamespaceOnly` and `defaultServiceAccount`.
trustedNamespaces: []

crds:
  # Installed CRDs are upgraded with the release and survive its removal. Only one release can own them.
  install: true

rbac:
  create: true

serviceAccount:
  create: true
  # Empty: the release's name.
  name: ""
  annotations: {}

# A Secret in the release's namespace that leads to a hub other than the pod's own cluster. With it, the
# chart grants nothing.
kubeconfig:
  secretName: ""
  key: kubeconfig
context: ""

leaderElect:
  enabled: true
  leaseDuration: 15s
  renewDeadline: 10s
  retryPeriod: 2s
  # Empty: the release's name.
  resourceName: ""

# Managed clusters that the manager reaches through a Secret `fleetwright-kubeconfig`.
remote:
  probePeriod: 30s
  timeout: 15s

reconcileTimeout: 10m
# The pod's grace period is this, plus `webhook.shutdownDelay`, plus 15 seconds.
shutdownTimeout: 10s

log:
  format: json
  level: info

health:
  port: 8081

metrics:
  enabled: true
  port: 8080
  # Serves over TLS, and only to callers that the hub allows to get /metrics. See docs/security.md.
  secure: false
  # A TLS Secret of your own for that, mounted as `--metrics-cert-path`. Empty: the manager issues and renews
  # one in Secret `<release>-metrics-tls`.
  certSecretName: ""
  # RBAC subjects that may scrape then: [{kind: ServiceAccount, namespace: monitoring, name: prometheus}]
  readers: []
  # Needs the Prometheus Operator's CRDs.
  serviceMonitor:
    enabled: false
    labels: {}
    interval: ""
    scrapeTimeout: ""
    relabelings: []
    metricRelabelings: []
    # With `secure`: a Secret whose key `token` Prometheus sends. Empty: the token of its own ServiceAccount.
    tokenSecretName: ""
    # With `secure`. Empty: trust `ca.crt` of the certificate's Secret, for the name of the metrics Service.
    tlsConfig: {}
  # The label matchers by which the alerts and the dashboard find this release's series. Empty: what the
  # ServiceMonitor gives them, `job="<release>-metrics", namespace="<namespace>"`.
  selector: ""
  # The alerts of docs/monitoring.md. Needs the Prometheus Operator's CRDs.
  prometheusRule:
    enabled: false
    # On the object, for your Prometheus' ruleSelector.
    labels: {}
    # On every alert, for routing.
    alertLabels: {}
    # By name, each with any of `enabled`, `for` and `severity`: {FleetwrightRolloutStalled: {for: 6h}}
    alerts: {}
  # A ConfigMap for Grafana's sidecar.
  dashboard:
    enabled: false
    label: grafana_dashboard
    labelValue: "1"
    # Empty: the release's.
    namespace: ""
    annotations: {}

# `addon` and the RKE2 controllers need it, to convert between the versions of their APIs and to check objects.
webhook:
  enabled: true
  port: 9443
  # Where the API server reaches the webhooks. Empty: the Service `<release>-webhook`.
  url: ""
  # A TLS Secret of your own with a `ca.crt`, mounted as `--webhook-cert-path`. Empty: the manager issues
  # and renews one.
  certSecretName: ""
  certValidity: 8760h
  shutdownDelay: 5s

image:
  repository: fleetwright
  # Empty: the chart's appVersion.
  tag: ""
  # Wins over the tag.
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

replicas: 2
# Lets one pod go at a time, so it never blocks a drain, even with one replica.
podDisruptionBudget:
  enabled: true

resources:
  requests:
    cpu: 20m
    memory: 64Mi

# Timing only; the chart sets the paths and the port.
livenessProbe:
  periodSeconds: 10
  timeoutSeconds: 5
  failureThreshold: 6
readinessProbe:
  periodSeconds: 5
  timeoutSeconds: 3
  failureThreshold: 3

podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  seccompProfile:
    type: RuntimeDefault
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]

priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}
# A constraint without a `labelSelector` selects this release's pods.
topologySpreadConstraints:
  - topologyKey: kubernetes.io/hostname
    maxSkew: 1
    whenUnsatisfiable: ScheduleAnyway
  - topologyKey: topology.kubernetes.io/zone
    maxSkew: 1
    whenUnsatisfiable: ScheduleAnyway

podLabels: {}
podAnnotations: {}

# For downloads, and clusters reached through a kubeconfig. The pod's own API server is never proxied.
proxy:
  httpProxy: ""
  httpsProxy: ""
  noProxy: ""

# Passed as written, so Kubernetes expands $(NAME) in the first two.
extraArgs: []
extraEnv: []
extraVolumes: []
extraVolumeMounts: []
