{{- define "fleetwright.controller.seccomp-profile" -}}
{{ include "fleetwright.targetWebhook" . }}
{{- end }}
