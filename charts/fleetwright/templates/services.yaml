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
  annotations:
    {{- /* Or a controller that derives network policies from Services would shut the API server and Prometheus out. */}}
    networking.resources.gardener.cloud/from-world-to-ports: '[{"protocol":"TCP","port":{{ int (get $.Values $server).port }}}]'
spec:
  selector:
    {{- include "fleetwright.selector" $ | nindent 4 }}
  ports:
    - name: {{ $server }}
      port: {{ int $port }}
      targetPort: {{ $server }}
{{- end }}
{{- end }}
