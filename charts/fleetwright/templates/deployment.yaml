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
      terminationGracePeriodSeconds: {{ include "fleetwright.gracePeriod" . }}
      {{- include "fleetwright.podSettings" . | nindent 6 }}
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
      containers:
        - name: manager
          {{- include "fleetwright.containerSettings" . | nindent 10 }}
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
          {{- with concat $mounts (.Values.extraVolumeMounts | default list) }}
          volumeMounts:
            {{- toYaml . | nindent 12 }}
          {{- end }}
      {{- with concat $volumes (.Values.extraVolumes | default list) }}
      volumes:
        {{- toYaml . | nindent 8 }}
      {{- end }}
