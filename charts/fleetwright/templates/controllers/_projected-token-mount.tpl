{{- define "fleetwright.controller.projected-token-mount" -}}
{{- $target := index .Values.controllers "managed-resource" }}
{{ include "fleetwright.targetWebhook" . }}
{{- if not $target.targetKubeconfig.secretName }}
roles:
  - namespaces: {{ $target.targetNamespaces | default .Values.watchNamespaces | toJson }}
    rules:
      - apiGroups: [""]
        resources: [serviceaccounts]
        verbs: [get, list, watch]
{{- end }}
{{- end }}
