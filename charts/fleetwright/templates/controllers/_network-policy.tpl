{{- define "fleetwright.controller.network-policy" -}}
{{- $target := index .Values.controllers "managed-resource" }}
json: [namespaceSelectors, ingressControllerSelector]
borrows:
  managed-resource: [targetKubeconfig, targetNamespaces]
{{- if not $target.targetKubeconfig.secretName }}
roles:
  - namespaces: {{ $target.targetNamespaces | default .Values.watchNamespaces | toJson }}
    rules:
      - apiGroups: [""]
        resources: [services]
        verbs: [get, list, watch]
      - apiGroups: [networking.k8s.io]
        resources: [networkpolicies]
        verbs: [get, list, watch, create, update, delete]
      {{- if index .Values.controllers "network-policy" "ingressControllerSelector" }}
      - apiGroups: [networking.k8s.io]
        resources: [ingresses]
        verbs: [list, watch]
      {{- end }}
      - apiGroups: [""]
        resources: [events]
        verbs: [create, patch]
  - suffix: namespaces
    rules:
      - apiGroups: [""]
        resources: [namespaces]
        verbs: [list, watch]
{{- end }}
{{- end }}
