{{- if and (include "fleetwright.metricsAreSecure" .) .Values.rbac.create (not .Values.kubeconfig.secretName) }}
{{- $name := list "fleetwright" .Release.Namespace .Release.Name "metrics-reader" | join ":" }}
{{- $labels := set (include "fleetwright.labels" . | fromYaml) "app.kubernetes.io/component" "metrics" }}
{{- $metadata := dict "name" $name "labels" $labels }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- toYaml $metadata | nindent 2 }}
rules:
  - nonResourceURLs: [/metrics]
    verbs: [get]
{{- with .Values.metrics.readers }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  {{- toYaml $metadata | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ $name | quote }}
subjects:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}
