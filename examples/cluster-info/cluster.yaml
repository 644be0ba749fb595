# For the hub: a cluster that has no agent. The hub reads it once its namespace holds a Secret
# `fleetwright-kubeconfig`; docs/cluster-info.md shows how to make that.
apiVersion: v1
kind: Namespace
metadata:
  name: bergen
---
apiVersion: cluster.open-cluster-management.io/v1
kind: ManagedCluster
metadata:
  name: bergen
  labels:
    # Replaced with what the hub finds.
    cloud: auto-detect
    vendor: auto-detect
spec:
  # Open Cluster Management declares an accepted cluster offline unless a klusterlet or the controller
  # `cluster-import` renews its Lease. With either, set this to true.
  hubAcceptsClient: false
