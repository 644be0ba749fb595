{{- $values := .Values.metrics.dashboard | default dict }}
{{- if $values.enabled }}
{{- $source := dict "type" "prometheus" "uid" "${datasource}" }}
{{- $panels := list }}
{{- $y := 0 }}
{{- range $row := (include "fleetwright.monitoringFile" (list . "dashboard.yaml") | fromJson).rows }}
  {{- with $row.title }}
    {{- $panels = append $panels (dict "id" (add1 (len $panels)) "type" "row" "title" . "collapsed" false "panels" list "gridPos" (dict "x" 0 "y" $y "w" 24 "h" 1)) }}
    {{- $y = add1 $y }}
  {{- end }}
  {{- $isStat := eq $row.type "stat" }}
  {{- $width := div 24 (len $row.panels) }}
  {{- $height := ternary 4 8 $isStat }}
  {{- range $column, $panel := $row.panels }}
    {{- $targets := list }}
    {{- range $legend, $query := $panel.queries }}
      {{- $targets = append $targets (dict
        "refId" (index (splitList "" "ABCDEFGH") (len $targets))
        "datasource" $source
        "expr" (include "fleetwright.query" (list $ $query))
        "legendFormat" $legend
        "instant" $isStat
        "range" (not $isStat)
      ) }}
    {{- end }}
    {{- $defaults := dict "unit" ($panel.unit | default "short") "min" 0 }}
    {{- $options := dict "legend" (dict "showLegend" true "displayMode" "list" "placement" "bottom") "tooltip" (dict "mode" "multi" "sort" "desc") }}
    {{- if $isStat }}
      {{- $_ := merge $defaults (dict "noValue" "-" "color" (dict "mode" "thresholds") "thresholds" (dict "mode" "absolute" "steps" $panel.steps)) }}
      {{- $options = dict "colorMode" "value" "graphMode" "none" "reduceOptions" (dict "calcs" (list "lastNotNull")) }}
    {{- end }}
    {{- $panels = append $panels (dict
      "id" (add1 (len $panels))
      "type" $row.type
      "title" $panel.title
      "description" ($panel.description | default "")
      "datasource" $source
      "gridPos" (dict "x" (mul $column $width) "y" $y "w" $width "h" $height)
      "targets" $targets
      "fieldConfig" (dict "defaults" $defaults "overrides" list)
      "options" $options
    ) }}
  {{- end }}
  {{- $y = add $y $height }}
{{- end }}
{{- /* One Grafana holds the dashboards of all releases, and its sidecar puts them in one folder. */}}
{{- $name := printf "%s.%s" .Release.Name .Release.Namespace }}
{{- $dashboard := dict
  "uid" (print "fleetwright-" (print $name (include "fleetwright.metricsSelector" .) | sha256sum | trunc 12))
  "title" (printf "fleetwright: %s/%s" .Release.Namespace .Release.Name)
  "tags" (list "fleetwright")
  "schemaVersion" 39
  "graphTooltip" 1
  "refresh" "30s"
  "time" (dict "from" "now-3h" "to" "now")
  "templating" (dict "list" (list (dict "name" "datasource" "label" "Data source" "type" "datasource" "query" "prometheus")))
  "panels" $panels
}}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ print $name "-dashboard" | quote }}
  namespace: {{ $values.namespace | default .Release.Namespace | quote }}
  labels:
    {{- $label := dict ($values.label | default "grafana_dashboard") ($values.labelValue | default "1") }}
    {{- merge (include "fleetwright.labels" . | fromYaml) $label | toYaml | nindent 4 }}
  {{- with $values.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
data:
  {{ $name }}.json: |
    {{- toPrettyJson $dashboard | nindent 4 }}
{{- end }}
