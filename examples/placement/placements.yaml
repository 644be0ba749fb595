# All production clusters: the canaries first, then the others in groups of at most half of them all.
apiVersion: cluster.open-cluster-management.io/v1beta1
kind: Placement
metadata:
  name: production
  namespace: default
spec:
  predicates:
    - requiredClusterSelector:
        labelSelector:
          matchLabels:
            environment: production
  decisionStrategy:
    groupStrategy:
      decisionGroups:
        - groupName: canary
          groupClusterSelector:
            labelSelector:
              matchLabels:
                canary: "true"
      clustersPerDecisionGroup: 50%
---
# One production cluster, which is replaced once it has been unreachable for 15 minutes.
apiVersion: cluster.open-cluster-management.io/v1beta1
kind: Placement
metadata:
  name: primary
  namespace: default
spec:
  numberOfClusters: 1
  predicates:
    - requiredClusterSelector:
        labelSelector:
          matchLabels:
            environment: production
