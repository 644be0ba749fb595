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
# Every cluster of the ManagedClusterSets that are bound to this namespace. Open Cluster Management's
# placement controller turns it into PlacementDecisions.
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
