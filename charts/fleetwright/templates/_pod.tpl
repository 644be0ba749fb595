{{/* What the manager's pod shares with the one that cleans up after it. */}}
{{- define "fleetwright.podSettings" -}}
{{- /* A Service named fleetwright-* would add FLEETWRIGHT_* variables, which are read as flags. */ -}}
enableServiceLinks: false
{{- range $field := list "imagePullSecrets" "priorityClassName" "nodeSelector" "tolerations" "affinity" }}
{{- with get $.Values $field }}
{{ dict $field . | toYaml }}
{{- end }}
{{- end }}
{{- with .Values.podSecurityContext }}
securityContext:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}

{{/* The same for their containers. */}}
{{- define "fleetwright.containerSettings" -}}
image: {{ include "fleetwright.image" . | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy | quote }}
{{- $proxy := .Values.proxy }}
{{- if or $proxy.httpProxy $proxy.httpsProxy $proxy.noProxy .Values.extraEnv }}
env:
  {{- range $name, $value := dict "HTTP_PROXY" $proxy.httpProxy "HTTPS_PROXY" $proxy.httpsProxy "NO_PROXY" $proxy.noProxy }}
  {{- if $value }}
  - name: {{ $name }}
    value: {{ include "fleetwright.literal" $value }}
  {{- end }}
  {{- end }}
  {{- with .Values.extraEnv }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
{{- end }}
{{- /* A fatal error is one line on stderr; this shows it in `kubectl describe pod`. */}}
terminationMessagePolicy: FallbackToLogsOnError
{{- range $field := list "resources" "securityContext" }}
{{- with get $.Values $field }}
{{ dict $field . | toYaml }}
{{- end }}
{{- end }}
{{- end }}

{{/* The seconds in which the manager stops. */}}
{{- define "fleetwright.gracePeriod" -}}
{{ add 15 (include "fleetwright.seconds" .Values.shutdownTimeout) (include "fleetwright.seconds" .Values.webhook.shutdownDelay) }}
{{- end }}
