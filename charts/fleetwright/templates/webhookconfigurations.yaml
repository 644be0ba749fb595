{{- /*
Empty, so that they go with the release, yet an upgrade has nothing to undo. The manager fills them
once it can answer.
*/}}
{{- if not .Values.kubeconfig.secretName }}
{{- range include "fleetwright.webhookKinds" . | fromJsonArray }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: {{ . }}WebhookConfiguration
metadata:
  name: {{ include "fleetwright.webhookConfiguration" $ | quote }}
  labels:
    {{- include "fleetwright.labels" $ | nindent 4 }}
{{- end }}
{{- end }}
