{{- define "fleetwright.controller.rke2-control-plane" -}}
crds: [controlplane/*.yaml]
webhooks: [Mutating, Validating]
roles:
  - suffix: conversion
    rules:
      - apiGroups: [apiextensions.k8s.io]
        resources: [customresourcedefinitions]
        resourceNames:
          - rke2controlplanes.controlplane.cluster.x-k8s.io
          - rke2controlplanetemplates.controlplane.cluster.x-k8s.io
        verbs: [patch]
  - namespaces: {{ toJson .Values.watchNamespaces }}
    rules:
      - apiGroups: [controlplane.cluster.x-k8s.io]
        resources: [rke2controlplanes]
        verbs: [get, list, watch, patch]
      - apiGroups: [controlplane.cluster.x-k8s.io]
        resources: [rke2controlplanes/status]
        verbs: [patch]
      # For owner references that block the owner's deletion.
      - apiGroups: [controlplane.cluster.x-k8s.io]
        resources: [rke2controlplanes/finalizers]
        verbs: [update]
      - apiGroups: [cluster.x-k8s.io]
        resources: [clusters]
        verbs: [get, list, watch]
      - apiGroups: [cluster.x-k8s.io]
        resources: [machines]
        verbs: [get, list, watch, create, patch, delete]
      - apiGroups: [cluster.x-k8s.io]
        resources: [machines/status]
        verbs: [patch]
      - apiGroups: [bootstrap.cluster.x-k8s.io]
        resources: [rke2configs]
        verbs: [get, list, watch, create, patch, delete]
      - apiGroups: {{ index .Values.controllers "rke2-control-plane" "rbac" "infrastructureGroups" | toJson }}
        resources: ["*"]
        verbs: [get, list, watch, create, patch, delete]
      - apiGroups: [""]
        resources: [secrets]
        verbs: [get, list, watch, create, patch]
      # To try out a new server's bootstrap data before a rollout without surge deletes an old one.
      - apiGroups: [""]
        resources: [configmaps]
        verbs: [get]
      - apiGroups: [""]
        resources: [events]
        verbs: [create, patch]
  - suffix: cluster-api
    aggregateTo: cluster.x-k8s.io/aggregate-to-manager
    rules:
      - apiGroups: [controlplane.cluster.x-k8s.io]
        resources: [rke2controlplanes, rke2controlplanetemplates]
        verbs: [get, list, watch, create, update, patch, delete]
{{- end }}
