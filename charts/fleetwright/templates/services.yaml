{{- range $server, $port := dict "metrics" .Values.metrics.port "webhook" 443 }}
{{- if (get $.Values $server).enabled }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ printf "%s-%s" $.Release.Name $server | quote }}
  namespace: {{ $.Release.Namespace | quote }}
  labels:
    {{- include "fleetwright.labels" $ | nindent 4 }}
    app.kubernetes.io/component: {{ $server }}
spec:
  selector:
    {{- include "fleetwright.selector" $ | nindent 4 }}
  ports:
    - name: {{ $server }}
      port: {{ int $port }}
      targetPort: {{ $server }}
{{- end }}
{{- end }}
