{{- define "fleetwright.controller.kubernetes-service-host" -}}
{{- if not (index .Values.controllers "kubernetes-service-host").host }}
  {{- fail "kubernetes-service-host needs the API server's address: set controllers.kubernetes-service-host.host" }}
{{- end }}
{{ include "fleetwright.targetWebhook" . }}
{{- end }}
