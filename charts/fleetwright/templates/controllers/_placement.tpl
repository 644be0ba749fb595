{{- define "fleetwright.controller.placement" -}}
crds: [cluster/*_placement*.yaml]
roles:
  - suffix: clusters
    rules:
      - apiGroups: [cluster.open-cluster-management.io]
        resources: [managedclusters, managedclustersets]
        verbs: [list, watch]
      - apiGroups: [cluster.open-cluster-management.io]
        resources: [managedclustersets/status]
        verbs: [patch]
  - namespaces: {{ toJson .Values.watchNamespaces }}
    rules:
      - apiGroups: [cluster.open-cluster-management.io]
        resources: [managedclustersetbindings]
        verbs: [list, watch]
      - apiGroups: [cluster.open-cluster-management.io]
        resources: [placements]
        verbs: [get, list, watch]
      - apiGroups: [cluster.open-cluster-management.io]
        resources: [placementdecisions]
        verbs: [get, list, watch, create, patch, delete]
      - apiGroups: [cluster.open-cluster-management.io]
        resources: [managedclustersetbindings/status, placements/status, placementdecisions/status]
        verbs: [patch]
      # For owner references that block deletion.
      - apiGroups: [cluster.open-cluster-management.io]
        resources: [placements/finalizers]
        verbs: [update]
      - apiGroups: [""]
        resources: [events]
        verbs: [create, patch]
{{- end }}
