# Every Cluster in this namespace is imported, unless it has the same label with the value "false".
apiVersion: v1
kind: Namespace
metadata:
  name: edge-clusters
  labels:
    fleetwright.dev/import: "true"
