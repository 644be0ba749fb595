{{- define "fleetwright.controller.managed-resource" -}}
{{- $settings := index .Values.controllers "managed-resource" }}
{{- $accounts := append ($settings.rbac.serviceAccounts | default list) $settings.defaultServiceAccount | compact | uniq }}
{{- if not (has "*" $accounts) }}
flags:
  managed-resource-service-accounts: {{ toJson $accounts }}
{{- end }}
crds: [resources/resources.gardener.cloud_managedresources.yaml]
roles:
  - namespaces: {{ toJson .Values.watchNamespaces }}
    rules:
      - apiGroups: [resources.gardener.cloud]
        resources: [managedresources]
        verbs: [get, list, watch, patch]
      - apiGroups: [resources.gardener.cloud]
        resources: [managedresources/status]
        verbs: [patch]
      # Patched only to remove a finalizer that gardener-resource-manager left.
      - apiGroups: [""]
        resources: [secrets]
        verbs: [get, list, watch, patch]
      - apiGroups: [""]
        resources: [events]
        verbs: [create, patch]
  {{- if has $settings.clusterId (list "<cluster>" "<default>") }}
  - suffix: cluster-identity
    namespaces: [kube-system]
    rules:
      - apiGroups: [""]
        resources: [configmaps]
        resourceNames: [cluster-identity]
        verbs: [get]
  {{- end }}
  {{- if not $settings.targetKubeconfig.secretName }}
  - suffix: target
    namespaces: {{ $settings.targetNamespaces | default .Values.watchNamespaces | toJson }}
    rules:
      # Read for the health and merge rules, whatever the bundles hold.
      - apiGroups: [""]
        resources: [pods, events]
        verbs: [list, watch]
      - apiGroups: [autoscaling]
        resources: [horizontalpodautoscalers]
        verbs: [list, watch]
      - apiGroups: [autoscaling.k8s.io]
        resources: [hvpas]
        verbs: [list, watch]
      {{- range $settings.rbac.targetRules }}
      {{- if or (not $settings.defaultServiceAccount) $.Values.trustedNamespaces }}
      - {{ toJson . }}
      {{- else if or (has "*" .verbs) (has "list" .verbs) }}
      {{- /* Every bundle has an account, so the manager itself only watches. */}}
      - {{ set (omit . "verbs") "verbs" (list "list" "watch") | toJson }}
      {{- end }}
      {{- end }}
  {{- with $accounts }}
  - suffix: accounts
    namespaces: {{ toJson $.Values.watchNamespaces }}
    rules:
      - apiGroups: [""]
        resources: [serviceaccounts]
        {{- if not (has "*" .) }}
        resourceNames: {{ toJson . }}
        {{- end }}
        verbs: [impersonate]
  {{- end }}
  {{- end }}
{{- end }}
