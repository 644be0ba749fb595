{{- include "fleetwright.validate" . }}
{{- $flags := include "fleetwright.flags" . | fromJson }}
{{- $selector := include "fleetwright.selector" . | fromYaml }}
{{- $volumes := list }}
{{- $mounts := list }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "fleetwright.labels" . | nindent 4 }}
spec:
  replicas: {{ int .Values.replicas }}
  strategy:
    {{- /* Without a Lease, only the rollout keeps an old and a new pod from both writing. */}}
    type: {{ ternary "RollingUpdate" "Recreate" .Values.leaderElect.enabled }}
  selector:
    matchLabels:
      {{- toYaml $selector | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "fleetwright.labels" . | fromYaml) (.Values.podLabels | default dict) | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "fleetwright.serviceAccount" . | quote }}
      automountServiceAccountToken: {{ empty .Values.kubeconfig.secretName }}
      {{- /* A Service named fleetwright-* would add FLEETWRIGHT_* variables, which are read as flags. */}}
      enableServiceLinks: false
      terminationGracePeriodSeconds: {{ add 15
        (include "fleetwright.seconds" .Values.shutdownTimeout)
        (include "fleetwright.seconds" .Values.webhook.shutdownDelay) }}
      {{- range $field := list "imagePullSecrets" "priorityClassName" "nodeSelector" "tolerations" "affinity" }}
      {{- with get $.Values $field }}
      {{- dict $field . | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      {{- with .Values.topologySpreadConstraints }}
      topologySpreadConstraints:
        {{- range . }}
        {{- $constraint := deepCopy . }}
        {{- if not (hasKey . "labelSelector") }}
          {{- $_ := set $constraint "labelSelector" (dict "matchLabels" $selector) }}
        {{- end }}
        {{- list $constraint | toYaml | nindent 8 }}
        {{- end }}
      {{- end }}
      {{- with .Values.podSecurityContext }}
      securityContext:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      containers:
        - name: manager
          image: {{ include "fleetwright.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy | quote }}
          args:
            - run
            {{- range $flag, $value := $flags }}
            {{- if kindIs "map" $value }}
              {{- $folder := print "/etc/fleetwright/" $flag }}
              {{- $volumes = append $volumes (dict "name" $flag "secret" (dict "secretName" $value.secretName)) }}
              {{- $mounts = append $mounts (dict "name" $flag "mountPath" $folder "readOnly" true) }}
              {{- $value = list $folder $value.key | compact | join "/" }}
            {{- end }}
            - {{ include "fleetwright.literal" (printf "--%s=%s" $flag $value) }}
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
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
            {{- toYaml . | nindent 12 }}
            {{- end }}
          {{- end }}
          ports:
            - name: health
              containerPort: {{ int .Values.health.port }}
            {{- if .Values.metrics.enabled }}
            - name: metrics
              containerPort: {{ int .Values.metrics.port }}
            {{- end }}
            {{- if .Values.webhook.enabled }}
            - name: webhook
              containerPort: {{ int .Values.webhook.port }}
            {{- end }}
          {{- range $probe, $path := dict "livenessProbe" "/healthz" "readinessProbe" "/readyz" }}
          {{ $probe }}:
            httpGet:
              path: {{ $path }}
              port: health
            {{- with get $.Values $probe }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          {{- end }}
          {{- /* A fatal error is one line on stderr; this shows it in `kubectl describe pod`. */}}
          terminationMessagePolicy: FallbackToLogsOnError
          {{- range $field := list "resources" "securityContext" }}
          {{- with get $.Values $field }}
          {{- dict $field . | toYaml | nindent 10 }}
          {{- end }}
          {{- end }}
          {{- with concat $mounts (.Values.extraVolumeMounts | default list) }}
          volumeMounts:
            {{- toYaml . | nindent 12 }}
          {{- end }}
      {{- with concat $volumes (.Values.extraVolumes | default list) }}
      volumes:
        {{- toYaml . | nindent 8 }}
      {{- end }}
