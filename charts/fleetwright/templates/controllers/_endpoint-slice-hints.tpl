{{- define "fleetwright.controller.endpoint-slice-hints" -}}
{{- $target := index .Values.controllers "managed-resource" }}
borrows:
  managed-resource: [targetKubeconfig, targetNamespaces]
{{- if not $target.targetKubeconfig.secretName }}
webhooks: [Mutating]
{{- end }}
{{- end }}
