{{- define "fleetwright.controller.work" -}}
roles:
  - suffix: clusters
    rules:
      - apiGroups: [cluster.open-cluster-management.io]
        resources: [managedclusters]
        verbs: [get, list, watch]
      # A work that goes with its namespace leaves its objects on the cluster.
      - apiGroups: [""]
        resources: [namespaces]
        verbs: [get]
  - namespaces: {{ toJson .Values.watchNamespaces }}
    rules:
      # Deleted only for ttlSecondsAfterFinished.
      - apiGroups: [work.open-cluster-management.io]
        resources: [manifestworks]
        verbs: [list, watch, patch, delete]
      - apiGroups: [work.open-cluster-management.io]
        resources: [manifestworks/status]
        verbs: [patch]
      - apiGroups: [""]
        resources: [secrets]
        resourceNames: [fleetwright-kubeconfig]
        verbs: [get, list, watch]
      - apiGroups: [""]
        resources: [events]
        verbs: [create, patch]
{{- end }}
