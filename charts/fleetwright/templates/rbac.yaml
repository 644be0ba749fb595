{{- if and .Values.rbac.create (not .Values.kubeconfig.secretName) }}
{{- $components := include "fleetwright.controllers" . | fromYaml }}
{{- $_ := set $components "manager" (include "fleetwright.manager" . | fromYaml) }}
{{- range $component, $needs := $components }}
{{- range $role := $needs.roles }}
{{- /* No part can hold a colon, so the roles of two releases never share a name. */}}
{{- $name := list "fleetwright" $.Release.Namespace $.Release.Name $component $role.suffix | compact | join ":" }}
{{- range $namespace := $role.namespaces | default (list "") }}
{{- $kind := ternary "ClusterRole" "Role" (empty $namespace) }}
{{- $labels := set (include "fleetwright.labels" $ | fromYaml) "app.kubernetes.io/component" $component }}
{{- with $role.aggregateTo }}{{ $_ := set $labels . "true" }}{{ end }}
{{- $metadata := dict "name" $name "labels" $labels }}
{{- with $namespace }}{{ $_ := set $metadata "namespace" . }}{{ end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata:
  {{- toYaml $metadata | nindent 2 }}
rules:
  {{- toYaml $role.rules | nindent 2 }}
{{- if not $role.aggregateTo }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  {{- toYaml $metadata | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $kind }}
  name: {{ $name | quote }}
subjects:
  - kind: ServiceAccount
    name: {{ include "fleetwright.serviceAccount" $ | quote }}
    namespace: {{ $.Release.Namespace | quote }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
