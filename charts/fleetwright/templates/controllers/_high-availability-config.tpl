{{- define "fleetwright.controller.high-availability-config" -}}
{{- $target := index .Values.controllers "managed-resource" }}
borrows:
  managed-resource: [targetKubeconfig, targetNamespaces]
{{- if not $target.targetKubeconfig.secretName }}
webhooks: [Mutating]
roles:
  - namespaces: {{ $target.targetNamespaces | default .Values.watchNamespaces | toJson }}
    rules:
      - apiGroups: [autoscaling]
        resources: [horizontalpodautoscalers]
        verbs: [list, watch]
  - suffix: namespaces
    rules:
      - apiGroups: [""]
        resources: [namespaces]
        verbs: [get, list, watch]
{{- end }}
{{- end }}
