{{- /* Helm cannot delete the webhook configurations that the manager made in another cluster. */}}
{{- $clusters := dict }}
{{- if .Values.webhook.enabled }}
  {{- if and .Values.kubeconfig.secretName (include "fleetwright.webhookKinds" . | fromJsonArray) }}
    {{- $_ := set $clusters "hub" .Values.kubeconfig }}
  {{- end }}
  {{- range include "fleetwright.controllers" . | fromYaml }}
    {{- if .targetWebhook }}
      {{- $_ := set $clusters "target" (index $.Values.controllers "managed-resource").targetKubeconfig }}
    {{- end }}
  {{- end }}
{{- end }}
{{- if $clusters }}
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ printf "%s-withdraw" .Release.Name | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "fleetwright.labels" . | nindent 4 }}
  annotations:
    helm.sh/hook: post-delete
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  backoffLimit: 2
  template:
    metadata:
      labels:
        {{- merge (include "fleetwright.labels" . | fromYaml) (.Values.podLabels | default dict) | toYaml | nindent 8 }}
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      {{- include "fleetwright.podSettings" . | nindent 6 }}
      containers:
        {{- range $name, $kubeconfig := $clusters }}
        - name: {{ $name }}
          {{- include "fleetwright.containerSettings" $ | nindent 10 }}
          args:
            - withdraw
            - {{ print "--instance=" $.Release.Name | quote }}
            - {{ print "--namespace=" $.Release.Namespace | quote }}
            - {{ include "fleetwright.literal" (printf "--kubeconfig=/etc/fleetwright/%s/%s" $name $kubeconfig.key) }}
            {{- if and (eq $name "hub") $.Values.context }}
            - {{ include "fleetwright.literal" (print "--context=" $.Values.context) }}
            {{- end }}
            - --again-after={{ include "fleetwright.gracePeriod" $ }}s
          volumeMounts:
            - name: {{ $name }}
              mountPath: /etc/fleetwright/{{ $name }}
              readOnly: true
        {{- end }}
      volumes:
        {{- range $name, $kubeconfig := $clusters }}
        - name: {{ $name }}
          secret:
            secretName: {{ $kubeconfig.secretName | quote }}
        {{- end }}
{{- end }}
