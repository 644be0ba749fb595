{{- define "fleetwright.controller.endpoint-slice-hints" -}}
{{ include "fleetwright.targetWebhook" . }}
{{- end }}
