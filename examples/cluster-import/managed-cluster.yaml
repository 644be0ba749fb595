# For the hub: a cluster that is joined by hand. docs/cluster-import.md shows how to make its Secret.
apiVersion: cluster.open-cluster-management.io/v1
kind: ManagedCluster
metadata:
  name: narvik
  labels:
    env: prod
  annotations:
    # With `delete`, deleting this ManagedCluster removes what its ManifestWorks have applied.
    fleetwright.dev/on-detach: keep
spec:
  hubAcceptsClient: true
