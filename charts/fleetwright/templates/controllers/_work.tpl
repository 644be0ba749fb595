{{- define "fleetwright.controller.work" -}}
roles: []
{{- end }}
