{{- define "fleetwright.controller.addon" -}}
crds: [addon/*.yaml]
roles:
  # Every managed cluster has a namespace of its own, so `watchNamespaces` does not apply.
  - rules:
      - apiGroups: [apiextensions.k8s.io]
        resources: [customresourcedefinitions]
        resourceNames:
          - clustermanagementaddons.addon.open-cluster-management.io
          - managedclusteraddons.addon.open-cluster-management.io
        verbs: [patch]
      - apiGroups: [addon.open-cluster-management.io]
        resources: [clustermanagementaddons]
        verbs: [get, list, watch, patch]
      - apiGroups: [addon.open-cluster-management.io]
        resources: [managedclusteraddons]
        verbs: [get, list, watch, create, patch, delete]
      - apiGroups: [addon.open-cluster-management.io]
        resources: [clustermanagementaddons/status, managedclusteraddons/status]
        verbs: [patch]
      # For owner references that block deletion.
      - apiGroups: [addon.open-cluster-management.io]
        resources: [clustermanagementaddons/finalizers, managedclusteraddons/finalizers]
        verbs: [update]
      - apiGroups: [addon.open-cluster-management.io]
        resources: [addontemplates, addondeploymentconfigs]
        verbs: [list, watch]
      - apiGroups: [cluster.open-cluster-management.io]
        resources: [managedclusters, placements, placementdecisions]
        verbs: [list, watch]
      # Only while an install waits for its cluster's namespace.
      - apiGroups: [""]
        resources: [namespaces]
        verbs: [list, watch]
      - apiGroups: [work.open-cluster-management.io]
        resources: [manifestworks]
        verbs: [get, list, watch, create, update, patch, delete, execute-as]
      # An agent's access to the hub. A template may name any role.
      - apiGroups: [""]
        resources: [serviceaccounts]
        verbs: [get, list, watch, create, update, delete]
      - apiGroups: [rbac.authorization.k8s.io]
        resources: [roles, rolebindings]
        verbs: [get, list, watch, create, update, delete]
      - apiGroups: [rbac.authorization.k8s.io]
        resources: [roles, clusterroles]
        verbs: [bind]
      - apiGroups: [rbac.authorization.k8s.io]
        resources: [roles]
        verbs: [escalate]
      - apiGroups: [certificates.k8s.io]
        resources: [certificatesigningrequests]
        verbs: [get, list, watch]
      - apiGroups: [certificates.k8s.io]
        resources: [certificatesigningrequests/approval, certificatesigningrequests/status]
        verbs: [update]
      - apiGroups: [certificates.k8s.io]
        resources: [signers]
        verbs: [approve, sign]
      - apiGroups: [""]
        resources: [events]
        verbs: [create, patch]
  {{- $signers := .Values.controllers.addon.signerNamespaces | default list }}
  {{- if and (not $signers) (eq (toString .Values.crossNamespaceReferences) "false") }}
    {{- $signers = list .Release.Namespace }}
  {{- end }}
  # The CAs of custom signers.
  - suffix: signers
    namespaces: {{ toJson $signers }}
    rules:
      - apiGroups: [""]
        resources: [secrets]
        verbs: [get]
{{- end }}
