{{- define "fleetwright.controller.system-components-config" -}}
{{- $target := index .Values.controllers "managed-resource" }}
{{ include "fleetwright.targetWebhook" . }}
json: [nodeSelector, podNodeSelector, podTolerations]
{{- if not $target.targetKubeconfig.secretName }}
roles:
  - rules:
      - apiGroups: [""]
        resources: [nodes]
        verbs: [list, watch]
{{- end }}
{{- end }}
