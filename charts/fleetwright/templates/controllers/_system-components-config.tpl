{{- define "fleetwright.controller.system-components-config" -}}
{{- $target := index .Values.controllers "managed-resource" }}
borrows:
  managed-resource: [targetKubeconfig, targetNamespaces]
json: [nodeSelector, podNodeSelector, podTolerations]
{{- if not $target.targetKubeconfig.secretName }}
webhooks: [Mutating]
roles:
  - rules:
      - apiGroups: [""]
        resources: [nodes]
        verbs: [list, watch]
{{- end }}
{{- end }}
