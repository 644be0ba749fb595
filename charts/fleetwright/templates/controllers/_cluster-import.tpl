{{- define "fleetwright.controller.cluster-import" -}}
roles: []
{{- end }}
