{{- define "fleetwright.controller.pod-topology-spread-constraints" -}}
{{ include "fleetwright.targetWebhook" . }}
{{- end }}
