{{/* What the process needs whichever controllers it runs, in the form of a controller's template. */}}
{{- define "fleetwright.manager" -}}
roles:
  - rules:
      - apiGroups: [apiextensions.k8s.io]
        resources: [customresourcedefinitions]
        verbs: [get, list, watch]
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
