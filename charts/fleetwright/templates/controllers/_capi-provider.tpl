{{- define "fleetwright.controller.capi-provider" -}}
{{- $settings := index .Values.controllers "capi-provider" }}
crds: [turtles-capi/*.yaml]
roles:
  - namespaces: {{ toJson .Values.watchNamespaces }}
    rules:
      - apiGroups: [turtles-capi.cattle.io]
        resources: [capiproviders]
        verbs: [get, list, watch, patch]
      - apiGroups: [turtles-capi.cattle.io]
        resources: [capiproviders/status]
        verbs: [patch]
      - apiGroups: [""]
        resources: [events]
        verbs: [create, patch]
  {{- if $settings.namespaces }}
      {{- if or (ne (toString .Values.crossNamespaceReferences) "false") .Values.trustedNamespaces }}
      # Credentials and additional manifests may be in any namespace.
      - apiGroups: [""]
        resources: [secrets, configmaps]
        verbs: [list, watch]
      {{- end }}
  - suffix: providers
    namespaces: {{ toJson $settings.namespaces }}
    rules:
  {{- end }}
      # For owner references that block the owner's deletion.
      - apiGroups: [turtles-capi.cattle.io]
        resources: [capiproviders/finalizers]
        verbs: [update]
      - apiGroups: [""]
        resources: [secrets, configmaps]
        verbs: [get, list, watch, create, patch, delete]
      - apiGroups: [operator.cluster.x-k8s.io]
        resources:
          - coreproviders
          - bootstrapproviders
          - controlplaneproviders
          - infrastructureproviders
          - addonproviders
          - ipamproviders
          - runtimeextensionproviders
        verbs: [get, list, watch, create, update, patch, delete]
  - suffix: config
    namespaces: [{{ .Release.Namespace | quote }}]
    rules:
      - apiGroups: [turtles-capi.cattle.io]
        resources: [clusterctlconfigs]
        verbs: [list, watch]
      # The ClusterctlConfig is published as one.
      - apiGroups: [""]
        resources: [configmaps]
        verbs: [get, list, watch, create, patch, delete]
  {{- if $settings.rancherRegistry }}
  - suffix: registry
    rules:
      - apiGroups: [management.cattle.io]
        resources: [settings]
        verbs: [list, watch]
  {{- end }}
  {{- if and (ne $settings.mode "mirror") $settings.rbac.targetRules }}
  - suffix: target
    rules: {{ toJson $settings.rbac.targetRules }}
  {{- end }}
{{- end }}
