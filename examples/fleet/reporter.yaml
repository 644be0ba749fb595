# An add-on for the clusters that placement.yaml selects. Its agent logs in to the hub, where it may read the
# ConfigMaps in its own cluster's namespace.
apiVersion: addon.open-cluster-management.io/v1beta1
kind: ClusterManagementAddOn
metadata:
  name: reporter
spec:
  defaultConfigs:
    - group: addon.open-cluster-management.io
      resource: addontemplates
      name: reporter
    - group: addon.open-cluster-management.io
      resource: addondeploymentconfigs
      namespace: fleet
      name: reporter
  installStrategy:
    type: Placements
    placements:
      - namespace: fleet
        name: production
        rolloutStrategy:
          type: All
---
apiVersion: addon.open-cluster-management.io/v1beta1
kind: AddOnDeploymentConfig
metadata:
  name: reporter
  namespace: fleet
spec:
  customizedVariables:
    - name: VERSION
      value: v1.33.0
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: reporter-agent
rules:
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, list, watch]
---
apiVersion: addon.open-cluster-management.io/v1alpha1
kind: AddOnTemplate
metadata:
  name: reporter
spec:
  addonName: reporter
  registration:
    - type: KubeClient
      kubeClient:
        hubPermissions:
          - type: CurrentCluster
            currentCluster:
              clusterRoleName: reporter-agent
  agentSpec:
    workload:
      manifests:
        - apiVersion: apps/v1
          kind: Deployment
          metadata:
            name: reporter
            namespace: open-cluster-management-agent-addon
          spec:
            selector:
              matchLabels:
                app.kubernetes.io/name: reporter
            template:
              metadata:
                labels:
                  app.kubernetes.io/name: reporter
              spec:
                containers:
                  - name: agent
                    image: "registry.k8s.io/kubectl:{{VERSION}}"
                    args: [--kubeconfig, "{{HUB_KUBECONFIG}}", get, configmaps, --watch]
