# All that `fleetwright status` needs. Bind it with:
#
#   kubectl create clusterrolebinding fleetwright-viewer --clusterrole fleetwright-viewer --group platform
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: fleetwright-viewer
rules:
  # To find the chart's releases. RBAC cannot limit this to them.
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [list, watch]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    # A Lease has its release's name. Add one for each.
    resourceNames: [fleetwright]
    verbs: [list, watch]
  - apiGroups: [turtles-capi.cattle.io]
    resources: [capiproviders]
    verbs: [list, watch]
  - apiGroups: [controlplane.cluster.x-k8s.io]
    resources: [rke2controlplanes]
    verbs: [list, watch]
  - apiGroups: [cluster.open-cluster-management.io]
    resources: [managedclusters, placements]
    verbs: [list, watch]
  - apiGroups: [internal.open-cluster-management.io]
    resources: [managedclusterinfos]
    verbs: [list, watch]
  - apiGroups: [addon.open-cluster-management.io]
    resources: [clustermanagementaddons, managedclusteraddons]
    verbs: [list, watch]
  # A ManifestWork holds whole manifests, which may be Secrets. Without this rule, only its section is missing.
  - apiGroups: [work.open-cluster-management.io]
    resources: [manifestworks]
    verbs: [list, watch]
  - apiGroups: [resources.gardener.cloud]
    resources: [managedresources]
    verbs: [list, watch]
