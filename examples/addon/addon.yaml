# Installs the add-on on the clusters that the Placement selects: canaries first, then four at a time.
apiVersion: addon.open-cluster-management.io/v1beta1
kind: ClusterManagementAddOn
metadata:
  name: greeter
spec:
  defaultConfigs:
    - group: addon.open-cluster-management.io
      resource: addontemplates
      name: greeter
    - group: addon.open-cluster-management.io
      resource: addondeploymentconfigs
      namespace: default
      name: greeter
  installStrategy:
    type: Placements
    placements:
      - namespace: default
        name: greeter
        rolloutStrategy:
          type: Progressive
          progressive:
            mandatoryDecisionGroups:
              - groupName: canary
            maxConcurrency: 4
            # How long a cluster must stay well before the next begins. A real fleet wants minutes.
            minSuccessTime: 1s
            progressDeadline: 10m
---
# The clusters labelled cluster.open-cluster-management.io/clusterset=greeter.
apiVersion: cluster.open-cluster-management.io/v1beta2
kind: ManagedClusterSet
metadata:
  name: greeter
spec: {}
---
apiVersion: cluster.open-cluster-management.io/v1beta2
kind: ManagedClusterSetBinding
metadata:
  name: greeter
  namespace: default
spec:
  clusterSet: greeter
---
# Every cluster of the sets that are bound to this namespace. The `placement` controller, or Open Cluster
# Management's, turns it into PlacementDecisions.
apiVersion: cluster.open-cluster-management.io/v1beta1
kind: Placement
metadata:
  name: greeter
  namespace: default
spec:
  decisionStrategy:
    groupStrategy:
      decisionGroups:
        - groupName: canary
          groupClusterSelector:
            labelSelector:
              matchLabels:
                canary: "true"
