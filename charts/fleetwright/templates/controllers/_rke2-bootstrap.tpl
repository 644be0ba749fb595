{{- define "fleetwright.controller.rke2-bootstrap" -}}
crds: [bootstrap/*.yaml]
webhooks: [Mutating, Validating]
roles:
  - suffix: conversion
    rules:
      - apiGroups: [apiextensions.k8s.io]
        resources: [customresourcedefinitions]
        resourceNames:
          - rke2configs.bootstrap.cluster.x-k8s.io
          - rke2configtemplates.bootstrap.cluster.x-k8s.io
        verbs: [patch]
  - namespaces: {{ toJson .Values.watchNamespaces }}
    rules:
      - apiGroups: [bootstrap.cluster.x-k8s.io]
        resources: [rke2configs]
        verbs: [get, list, watch, patch]
      - apiGroups: [bootstrap.cluster.x-k8s.io]
        resources: [rke2configs/status]
        verbs: [patch]
      # For owner references that block the owner's deletion.
      - apiGroups: [bootstrap.cluster.x-k8s.io]
        resources: [rke2configs/finalizers]
        verbs: [update]
      - apiGroups: [cluster.x-k8s.io]
        resources: [clusters/finalizers]
        verbs: [update]
      - apiGroups: [cluster.x-k8s.io]
        resources: [clusters, machines, machinepools]
        verbs: [get, list, watch]
      - apiGroups: [controlplane.cluster.x-k8s.io]
        resources: [rke2controlplanes]
        verbs: [get, list, watch]
      - apiGroups: [""]
        resources: [secrets]
        verbs: [get, list, watch, create]
      # A cluster's first server holds one as a lock.
      - apiGroups: [""]
        resources: [configmaps]
        verbs: [get, list, watch, create, delete]
      - apiGroups: [""]
        resources: [events]
        verbs: [create, patch]
  - suffix: cluster-api
    aggregateTo: cluster.x-k8s.io/aggregate-to-manager
    rules:
      - apiGroups: [bootstrap.cluster.x-k8s.io]
        resources: [rke2configs, rke2configtemplates]
        verbs: [get, list, watch, create, update, patch, delete]
{{- end }}
