{{- define "fleetwright.controller.high-availability-config" -}}
{{- $target := index .Values.controllers "managed-resource" }}
{{ include "fleetwright.targetWebhook" . }}
{{- if not $target.targetKubeconfig.secretName }}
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
