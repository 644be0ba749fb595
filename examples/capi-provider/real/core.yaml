# Cluster API itself, downloaded from GitHub. Without a version, the newest is installed and written here.
# RKE2 needs no provider beside it: fleetwright's own RKE2 controllers start once this is installed.
apiVersion: v1
kind: Namespace
metadata: {name: capi-system}
---
apiVersion: turtles-capi.cattle.io/v1alpha1
kind: CAPIProvider
metadata: {name: cluster-api, namespace: capi-system}
spec:
  type: core
