{{/* What the process needs whichever controllers it runs, in the form of a controller's template. */}}
{{- define "fleetwright.manager" -}}
roles:
  - rules:
      - apiGroups: [apiextensions.k8s.io]
        resources: [customresourcedefinitions]
        verbs: [get, list, watch]
      {{- range include "fleetwright.webhookKinds" . | fromJsonArray }}
      - apiGroups: [admissionregistration.k8s.io]
        resources: [{{ lower . }}webhookconfigurations]
        resourceNames: [{{ include "fleetwright.webhookConfiguration" $ | quote }}]
        verbs: [get, list, watch, patch]
      {{- end }}
  {{- /* RBAC cannot limit `create` to a name. */}}
  {{- if .Values.leaderElect.enabled }}
  - suffix: lease
    namespaces: [{{ .Release.Namespace | quote }}]
    rules:
      - apiGroups: [coordination.k8s.io]
        resources: [leases]
        verbs: [create]
      - apiGroups: [coordination.k8s.io]
        resources: [leases]
        resourceNames: [{{ .Values.leaderElect.resourceName | default .Release.Name | quote }}]
        verbs: [get, list, watch, update]
  {{- end }}
  {{- if and .Values.webhook.enabled (not .Values.webhook.certSecretName) }}
  - suffix: certificate
    namespaces: [{{ .Release.Namespace | quote }}]
    rules:
      - apiGroups: [""]
        resources: [secrets]
        verbs: [create]
      - apiGroups: [""]
        resources: [secrets]
        resourceNames: [{{ printf "%s-webhook-tls" .Release.Name | quote }}]
        verbs: [get, list, watch, update]
  {{- end }}
{{- end }}
