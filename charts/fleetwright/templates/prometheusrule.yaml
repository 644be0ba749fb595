{{- $values := .Values.metrics.prometheusRule | default dict }}
{{- if $values.enabled }}
{{- $alerts := include "fleetwright.monitoringFile" (list . "alerts.yaml") | fromJson }}
{{- $changes := $values.alerts | default dict }}
{{- range $name, $_ := $changes }}
  {{- if not (hasKey $alerts $name) }}
    {{- fail (printf "metrics.prometheusRule.alerts: there is no alert %s; choose from %s" $name (keys $alerts | sortAlpha | join ", ")) }}
  {{- end }}
{{- end }}
{{- $rules := list }}
{{- range $name, $alert := $alerts }}
  {{- $change := get $changes $name | default dict }}
  {{- if dig "enabled" true $change }}
    {{- $own := dict "severity" ($change.severity | default $alert.severity) "namespace" $.Release.Namespace "release" $.Release.Name }}
    {{- $rules = append $rules (dict
      "alert" $name
      "expr" (include "fleetwright.query" (list $ $alert.expr))
      "for" ($change.for | default $alert.for)
      "labels" (merge $own ($values.alertLabels | default dict))
      "annotations" (pick $alert "summary" "description")
    ) }}
  {{- end }}
{{- end }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ .Release.Name | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- merge (include "fleetwright.labels" . | fromYaml) ($values.labels | default dict) | toYaml | nindent 4 }}
spec:
  groups:
    - name: {{ printf "%s.%s" .Release.Name .Release.Namespace | quote }}
      rules:
        {{- toYaml $rules | nindent 8 }}
{{- end }}
