{{/*
The flags of `fleetwright run`, by name. Empty ones are left to the binary's default. A map names a Secret,
which the Deployment mounts at /etc/fleetwright/<flag>; the flag is the path of its `key`, or of the folder.
*/}}
{{- define "fleetwright.flags" -}}
{{- $values := .Values }}
{{- $controllers := include "fleetwright.controllers" . | fromYaml }}
{{- $switches := keys $controllers | sortAlpha }}
{{- range list "cluster-import" "placement" "work" }}
  {{- if and $values.standalone (not (hasKey $controllers .)) }}{{ $switches = append $switches (print "-" .) }}{{ end }}
{{- end }}
{{- $flags := dict
  "instance" .Release.Name
  "namespace" .Release.Namespace
  "controllers" $switches
  "standalone" (ternary true nil $values.standalone)
  "kubeconfig" $values.kubeconfig
  "context" $values.context
  "watch-namespaces" $values.watchNamespaces
  "cross-namespace-references" $values.crossNamespaceReferences
  "trusted-namespaces" $values.trustedNamespaces
  "leader-elect" $values.leaderElect.enabled
  "leader-elect-lease-duration" $values.leaderElect.leaseDuration
  "leader-elect-renew-deadline" $values.leaderElect.renewDeadline
  "leader-elect-retry-period" $values.leaderElect.retryPeriod
  "leader-elect-resource-name" $values.leaderElect.resourceName
  "remote-probe-period" $values.remote.probePeriod
  "remote-timeout" $values.remote.timeout
  "reconcile-timeout" $values.reconcileTimeout
  "shutdown-timeout" $values.shutdownTimeout
  "log-format" $values.log.format
  "log-level" $values.log.level
  "health-probe-bind-address" (printf ":%d" (int $values.health.port))
  "metrics-bind-address" (ternary (printf ":%d" (int $values.metrics.port)) "0" $values.metrics.enabled)
  "webhook-bind-address" (ternary (printf ":%d" (int $values.webhook.port)) "0" $values.webhook.enabled)
  "webhook-create-configurations" (not (empty $values.kubeconfig.secretName))
}}
{{- if include "fleetwright.metricsAreSecure" . }}
  {{- $_ := set $flags "metrics-secure" true }}
  {{- $_ := set $flags "metrics-cert-path" (dict "secretName" $values.metrics.certSecretName) }}
{{- end }}
{{- if $values.webhook.enabled }}
  {{- $_ := set $flags "webhook-url" $values.webhook.url }}
  {{- $_ := set $flags "webhook-cert-path" (dict "secretName" $values.webhook.certSecretName) }}
  {{- $_ := set $flags "webhook-cert-validity" $values.webhook.certValidity }}
  {{- $_ := set $flags "webhook-shutdown-delay" $values.webhook.shutdownDelay }}
{{- end }}

{{- $takeOver := list }}
{{- range $name, $controller := $controllers }}
  {{- $settings := get $values.controllers $name }}
  {{- if $settings.takeOver }}{{ $takeOver = append $takeOver $name }}{{ end }}
  {{- range $key, $value := omit $settings "enabled" "takeOver" "rbac" }}
    {{- if and $value (has $key ($controller.json | default list)) }}{{ $value = toJson $value }}{{ end }}
    {{- $_ := set $flags (printf "%s-%s" $name (kebabcase $key)) $value }}
  {{- end }}
  {{- range $flag, $value := $controller.flags }}{{ $_ := set $flags $flag $value }}{{ end }}
  {{- range $owner, $keys := $controller.borrows }}
    {{- range $keys }}
      {{- $_ := set $flags (printf "%s-%s" $owner (kebabcase .)) (index $values.controllers $owner .) }}
    {{- end }}
  {{- end }}
{{- end }}
{{- $_ := set $flags "take-over" $takeOver }}

{{- $given := dict }}
{{- range $flag, $value := $flags }}
  {{- if kindIs "map" $value }}
    {{- if $value.secretName }}{{ $_ := set $given $flag $value }}{{ end }}
  {{- else if has (kindOf $value) (list "bool" "int64" "float64") }}
    {{- /* toString would print a large number with an exponent. */}}
    {{- $_ := set $given $flag (toJson $value) }}
  {{- else if $value }}
    {{- $_ := set $given $flag (join "," $value) }}
  {{- end }}
{{- end }}
{{- toJson $given }}
{{- end }}
