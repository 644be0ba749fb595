apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  labels:
    app.kubernetes.io/part-of: fleetwright
  name: placementdecisions.cluster.open-cluster-management.io
spec:
  group: cluster.open-cluster-management.io
  names:
    kind: PlacementDecision
    plural: placementdecisions
    singular: placementdecision
  scope: Namespaced
  versions:
  - name: v1beta1
    schema:
      openAPIV3Schema:
        description: Some of the clusters that the Placement in its labels has selected.
        properties:
          metadata:
            type: object
          status:
            description: The clusters.
            properties:
              decisions:
                description: At most 100.
                items:
                  properties:
                    clusterName:
                      description: The ManagedCluster.
                      type: string
                    reason:
                      description: A remark on its selection; usually empty.
                      type: string
                    score:
                      description: Its total score.
                      format: int64
                      type: integer
                  required:
                  - clusterName
                  - reason
                  type: object
                type: array
            required:
            - decisions
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
