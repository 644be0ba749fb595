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
      - apiGroups: [""]
        resources: [events]
        verbs: [create, patch]
  {{- if not .Values.controllers.work.hubUrl }}
  - suffix: hub-address
    namespaces: [kube-public]
    rules:
      - apiGroups: [""]
        resources: [configmaps]
        resourceNames: [cluster-info]
        verbs: [list, watch]
  {{- end }}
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
      - apiGroups: [addon.open-cluster-management.io]
        resources: [managedclusteraddons]
        verbs: [get, list, watch]
      - apiGroups: [addon.open-cluster-management.io]
        resources: [managedclusteraddons/status]
        verbs: [patch]
      # For add-ons' hub kubeconfigs. Only accounts that the addon controller has made are asked for.
      - apiGroups: [""]
        resources: [serviceaccounts/token]
        verbs: [create]
      - apiGroups: [""]
        resources: [serviceaccounts]
        verbs: [get]
{{- end }}
