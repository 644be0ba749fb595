{{- define "fleetwright.controller.token-invalidator" -}}
{{- $target := index .Values.controllers "managed-resource" }}
{{ include "fleetwright.targetWebhook" . }}
{{- if not $target.targetKubeconfig.secretName }}
roles:
  - namespaces: {{ $target.targetNamespaces | default .Values.watchNamespaces | toJson }}
    rules:
      - apiGroups: [""]
        resources: [secrets]
        verbs: [list, watch, patch]
      - apiGroups: [""]
        resources: [serviceaccounts]
        verbs: [get, list, watch]
      - apiGroups: [""]
        resources: [pods]
        verbs: [list, watch]
      - apiGroups: [""]
        resources: [events]
        verbs: [create, patch]
{{- end }}
{{- end }}
