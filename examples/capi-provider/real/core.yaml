# Cluster API itself, downloaded from GitHub. Without a version, the newest is installed and written here.
apiVersion: v1
kind: Namespace
metadata: {name: capi-system}
---
apiVersion: turtles-capi.cattle.io/v1alpha1
kind: CAPIProvider
metadata: {name: cluster-api, namespace: capi-system}
spec:
  type: core
