{{- define "fleetwright.controller.garbage-collector" -}}
{{- $target := index .Values.controllers "managed-resource" }}
borrows:
  managed-resource: [targetKubeconfig, targetNamespaces]
{{- if not $target.targetKubeconfig.secretName }}
roles:
  - namespaces: {{ $target.targetNamespaces | default .Values.watchNamespaces | toJson }}
    rules:
      - apiGroups: [""]
        resources: [secrets, configmaps]
        verbs: [list, delete]
      # The rest can hold references.
      - apiGroups: [""]
        resources: [pods]
        verbs: [list]
      - apiGroups: [apps]
        resources: [deployments, statefulsets, daemonsets]
        verbs: [list]
      - apiGroups: [batch]
        resources: [jobs, cronjobs]
        verbs: [list]
      - apiGroups: [resources.gardener.cloud]
        resources: [managedresources]
        verbs: [list]
      - apiGroups: [monitoring.coreos.com]
        resources: [prometheuses]
        verbs: [list]
{{- end }}
{{- end }}
