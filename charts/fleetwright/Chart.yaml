apiVersion: v2
name: fleetwright
description: One controller manager for the hub of a Kubernetes fleet
type: application
version: 0.1.0
appVersion: "0.1.0"
kubeVersion: ">=1.27.0-0"
keywords: [kubernetes, fleet, controller, managedresource]
annotations:
  licenses: Apache-2.0
