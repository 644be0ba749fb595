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
  # Open Cluster Management expects a klusterlet on a cluster that it has accepted, and without one declares
  # the cluster offline.
  hubAcceptsClient: false
