{{- /* Templates rather than Helm's crds/ folder, which is never upgraded. */}}
{{- if .Values.crds.install }}
{{- $paths := list }}
{{- range $name, $controller := include "fleetwright.controllers" . | fromYaml }}
  {{- range $glob := $controller.crds }}
    {{- range $path, $_ := $.Files.Glob (print "files/crds/" $glob) }}
      {{- $paths = append $paths $path }}
    {{- else }}
      {{- fail (printf "the chart lacks files/crds/%s, which controller %s needs" $glob $name) }}
    {{- end }}
  {{- end }}
{{- end }}
{{- if .Values.standalone }}
  {{- /* One pattern with alternatives would lose files: Helm mismatches wildcards inside braces. */}}
  {{- range $glob := list "cluster/*_managedcluster*.yaml" "work/*.yaml" }}
    {{- range $path, $_ := $.Files.Glob (print "files/crds/" $glob) }}
      {{- $paths = append $paths $path }}
    {{- else }}
      {{- fail (printf "the chart lacks files/crds/%s, which standalone needs" $glob) }}
    {{- end }}
  {{- end }}
{{- end }}
{{- range uniq $paths }}
{{- $crd := $.Files.Get . | fromYaml }}
{{- with dig "spec" "conversion" "webhook" dict $crd }}
  {{- $_ := set . "clientConfig" (include "fleetwright.conversionAddress" (list $ $crd.metadata.name) | fromJson) }}
{{- end }}
{{- /* Deleting a CRD deletes its objects, and with them all that they manage. */}}
{{- $keep := dict "metadata" (dict "annotations" (dict "helm.sh/resource-policy" "keep")) }}
---
{{ merge $crd $keep | toYaml }}
{{- end }}
{{- end }}
