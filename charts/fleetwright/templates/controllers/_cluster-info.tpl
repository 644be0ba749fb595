{{- define "fleetwright.controller.cluster-info" -}}
{{- $ca := index .Values.controllers "cluster-info" "loggingCaSecret" | splitList "/" }}
crds: [internal/internal.open-cluster-management.io_managedclusterinfos.yaml]
roles:
  - suffix: clusters
    rules:
      - apiGroups: [cluster.open-cluster-management.io]
        resources: [managedclusters]
        verbs: [get, list, watch, patch]
      - apiGroups: [cluster.open-cluster-management.io]
        resources: [managedclusters/status]
        verbs: [patch]
      - apiGroups: [""]
        resources: [namespaces]
        verbs: [list, watch]
      - apiGroups: [""]
        resources: [events]
        verbs: [create, patch]
  - namespaces: {{ toJson .Values.watchNamespaces }}
    rules:
      - apiGroups: [internal.open-cluster-management.io]
        resources: [managedclusterinfos]
        verbs: [get, list, watch, create, patch, delete]
      - apiGroups: [internal.open-cluster-management.io]
        resources: [managedclusterinfos/status]
        verbs: [patch]
      - apiGroups: [""]
        resources: [secrets]
        resourceNames: [fleetwright-kubeconfig]
        verbs: [list, watch]
      # A cluster with this add-on has an agent that fills its ManagedClusterInfo.
      - apiGroups: [addon.open-cluster-management.io]
        resources: [managedclusteraddons]
        resourceNames: [work-manager]
        verbs: [list, watch]
  - suffix: logging-ca
    namespaces: [{{ initial $ca | first | default .Release.Namespace | quote }}]
    rules:
      - apiGroups: [""]
        resources: [secrets]
        resourceNames: [{{ last $ca | quote }}]
        verbs: [list, watch]
{{- end }}
