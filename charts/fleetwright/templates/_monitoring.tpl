{{/* Empty unless they are served, and over TLS. */}}
{{- define "fleetwright.metricsAreSecure" -}}
{{ if and .Values.metrics.enabled .Values.metrics.secure }}true{{ end }}
{{- end }}

{{/* The label matchers that select this release's series. The ServiceMonitor gives them these labels. */}}
{{- define "fleetwright.metricsSelector" -}}
{{ .Values.metrics.selector | default (printf "job=\"%s-metrics\", namespace=\"%s\"" .Release.Name .Release.Namespace) }}
{{- end }}

{{/* A query from files/monitoring on one line, given the root context and the query. */}}
{{- define "fleetwright.query" -}}
{{ regexReplaceAll "\\s+" (trim (last .)) " " | replace "$release" (include "fleetwright.metricsSelector" (first .)) }}
{{- end }}

{{/* A file in files/monitoring as JSON, given the root context and its name. */}}
{{- define "fleetwright.monitoringFile" -}}
{{- $content := (first .).Files.Get (print "files/monitoring/" (last .)) | fromYaml }}
{{- with $content.Error }}{{ fail . }}{{ end }}
{{- toJson $content }}
{{- end }}
