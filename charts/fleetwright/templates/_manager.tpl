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
  {{- $certificates := list }}
  {{- if and .Values.webhook.enabled (not .Values.webhook.certSecretName) }}
    {{- $certificates = append $certificates (print .Release.Name "-webhook-tls") }}
  {{- end }}
  {{- if include "fleetwright.metricsAreSecure" . }}
    {{- if not .Values.metrics.certSecretName }}
      {{- $certificates = append $certificates (print .Release.Name "-metrics-tls") }}
    {{- end }}
  - suffix: review
    rules:
      - apiGroups: [authentication.k8s.io]
        resources: [tokenreviews]
        verbs: [create]
      - apiGroups: [authorization.k8s.io]
        resources: [subjectaccessreviews]
        verbs: [create]
  {{- end }}
  {{- if $certificates }}
  - suffix: certificate
    namespaces: [{{ .Release.Namespace | quote }}]
    rules:
      - apiGroups: [""]
        resources: [secrets]
        verbs: [create]
      - apiGroups: [""]
        resources: [secrets]
        resourceNames: {{ toJson $certificates }}
        verbs: [get, list, watch, update]
  {{- end }}
{{- end }}
