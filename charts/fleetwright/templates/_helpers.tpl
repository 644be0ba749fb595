{{- define "fleetwright.selector" -}}
app.kubernetes.io/name: fleetwright
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "fleetwright.labels" -}}
{{ include "fleetwright.selector" . }}
app.kubernetes.io/part-of: fleetwright
app.kubernetes.io/version: {{ .Chart.AppVersion | replace "+" "_" | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service | quote }}
{{- end }}

{{- define "fleetwright.serviceAccount" -}}
{{ .Values.serviceAccount.name | default .Release.Name }}
{{- end }}

{{- define "fleetwright.image" -}}
{{- with .Values.image -}}
{{ .repository }}{{ if .digest }}@{{ .digest }}{{ else }}:{{ .tag | default $.Chart.AppVersion }}{{ end }}
{{- end }}
{{- end }}

{{/* Quotes an argument or variable so that Kubernetes expands no $(NAME) in it. */}}
{{- define "fleetwright.literal" -}}
{{ . | replace "$" "$$" | quote }}
{{- end }}

{{/* Whole seconds in a Go duration. Helm can parse one only by adding it to a date. */}}
{{- define "fleetwright.seconds" -}}
{{ mustToDate "2006-01-02Z07" "1970-01-01Z" | mustDateModify . | unixEpoch }}
{{- end }}

{{/*
The enabled controllers, by name. Each has values under `controllers.<name>`, an entry in
values.schema.json, and a template "fleetwright.controller.<name>" in controllers/ that gives:

  crds     globs under files/crds
  borrows  settings of other controllers that it reads, by controller
  flags    those of its flags that are no setting of the same name
  json     its settings that are lists or maps, and go into their flags as JSON
  roles    each with `rules`, the `namespaces` they hold in (none: the whole cluster), and a `suffix`
           for its name where there are several. One with the label `aggregateTo` is for another program
  webhooks the kinds of admission webhook that it has: Mutating, Validating
*/}}
{{- define "fleetwright.controllers" -}}
{{- $enabled := dict }}
{{- range $name, $settings := .Values.controllers }}
  {{- /* Only the controllers of `standalone` may leave it unset. */}}
  {{- if ternary $settings.enabled $.Values.standalone (kindIs "bool" $settings.enabled) }}
    {{- $controller := include (print "fleetwright.controller." $name) $ | fromYaml }}
    {{- with $controller.Error }}{{ fail (printf "the template of controller %s: %s" $name .) }}{{ end }}
    {{- $_ := set $enabled $name $controller }}
  {{- end }}
{{- end }}
{{- toYaml $enabled }}
{{- end }}

{{/* In a controller's template: it has a webhook for managed-resource's target cluster. */}}
{{- define "fleetwright.targetWebhook" -}}
borrows:
  managed-resource: [targetKubeconfig, targetNamespaces, managedByLabel]
{{- /* In a separate one, the manager makes the configuration. */}}
{{- if (index .Values.controllers "managed-resource").targetKubeconfig.secretName }}
{{- if and .Values.webhook.enabled (not .Values.webhook.url) }}
  {{- fail "a separate target cluster must reach the webhooks: set webhook.url" }}
{{- end }}
targetWebhook: true
{{- else }}
webhooks: [Mutating]
{{- end }}
{{- end }}

{{/* The kinds of admission webhook that this release serves. */}}
{{- define "fleetwright.webhookKinds" -}}
{{- $kinds := list }}
{{- if .Values.webhook.enabled }}
  {{- range include "fleetwright.controllers" . | fromYaml }}
    {{- $kinds = concat $kinds (.webhooks | default list) }}
  {{- end }}
{{- end }}
{{- uniq $kinds | default list | toJson }}
{{- end }}

{{/* The manager derives the same name from --instance and --namespace. */}}
{{- define "fleetwright.webhookConfiguration" -}}
{{ .Release.Name }}.{{ .Release.Namespace }}
{{- end }}

{{/*
Where a CRD's conversion webhook is, given the root context and the CRD's name. Once a manager has pointed
the CRD, this repeats its address, so that an upgrade neither undoes that nor conflicts with it. Until then
it is the address that this release's manager will write. The CA is always the manager's to write.
*/}}
{{- define "fleetwright.conversionAddress" -}}
{{- $root := first . }}
{{- $live := lookup "apiextensions.k8s.io/v1" "CustomResourceDefinition" "" (last .) }}
{{- $address := dig "spec" "conversion" "webhook" "clientConfig" dict $live }}
{{- if and $address (dig "metadata" "annotations" "fleetwright.dev/served-by" "" $live) }}
  {{- omit $address "caBundle" | toJson }}
{{- else if $root.Values.webhook.url }}
  {{- dict "url" (regexReplaceAll "/*$" $root.Values.webhook.url "/convert") | toJson }}
{{- else }}
  {{- $name := printf "%s-webhook" $root.Release.Name }}
  {{- dict "service" (dict "namespace" $root.Release.Namespace "name" $name "path" "/convert" "port" 443) | toJson }}
{{- end }}
{{- end }}

{{/* Combinations that the schema cannot refuse with a useful message. */}}
{{- define "fleetwright.validate" -}}
{{- if not (regexMatch "^[a-z][-a-z0-9]*$" .Release.Name) }}
  {{- fail "the release's name also names Services: start it with a letter and use no dots" }}
{{- end }}
{{- if not (include "fleetwright.controllers" . | fromYaml) }}
  {{- fail "no controller is enabled: set controllers.<name>.enabled=true" }}
{{- end }}
{{- if and (not .Values.leaderElect.enabled) (gt (int .Values.replicas) 1) }}
  {{- fail "without leader election every replica would write: set replicas=1 or leaderElect.enabled=true" }}
{{- end }}
{{- if and .Values.metrics.serviceMonitor.enabled (not .Values.metrics.enabled) }}
  {{- fail "the ServiceMonitor has nothing to scrape: set metrics.enabled=true" }}
{{- end }}
{{- range $setting := list "certSecretName" "readers" }}
  {{- if and (get $.Values.metrics $setting) (not $.Values.metrics.secure) }}
    {{- fail (printf "metrics.%s would leave /metrics open to everyone: set metrics.secure=true" $setting) }}
  {{- end }}
{{- end }}
{{- range $part := list "prometheusRule" "dashboard" }}
  {{- if and (dig $part "enabled" false $.Values.metrics) (not $.Values.metrics.enabled) }}
    {{- fail (printf "metrics.%s has nothing to query: set metrics.enabled=true" $part) }}
  {{- end }}
{{- end }}
{{- end }}
