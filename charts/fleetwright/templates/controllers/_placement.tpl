{{- define "fleetwright.controller.placement" -}}
crds: [cluster/*_placement*.yaml]
roles: []
{{- end }}
