{{- define "fleetwright.controller.token-requestor" -}}
{{- $target := index .Values.controllers "managed-resource" }}
borrows:
  managed-resource: [targetKubeconfig, targetNamespaces]
roles:
  - namespaces: {{ .Values.watchNamespaces | toJson }}
    rules:
      - apiGroups: [""]
        resources: [secrets]
        verbs: [list, watch, patch]
      - apiGroups: [""]
        resources: [events]
        verbs: [create, patch]
  {{- if not $target.targetKubeconfig.secretName }}
  - suffix: target
    namespaces: {{ $target.targetNamespaces | default .Values.watchNamespaces | toJson }}
    rules:
      - apiGroups: [""]
        resources: [serviceaccounts/token]
        verbs: [create]
      - apiGroups: [""]
        resources: [secrets, serviceaccounts]
        verbs: [get, list, watch, create, patch]
  - suffix: review
    rules:
      - apiGroups: [authentication.k8s.io]
        resources: [tokenreviews]
        verbs: [create]
  {{- end }}
{{- end }}
