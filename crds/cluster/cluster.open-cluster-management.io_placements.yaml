apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  labels:
    app.kubernetes.io/part-of: fleetwright
  name: placements.cluster.open-cluster-management.io
spec:
  group: cluster.open-cluster-management.io
  names:
    kind: Placement
    plural: placements
    singular: placement
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="PlacementSatisfied")].status
      name: Succeeded
      type: string
    - jsonPath: .status.conditions[?(@.type=="PlacementSatisfied")].reason
      name: Reason
      type: string
    - jsonPath: .status.numberOfSelectedClusters
      name: SelectedClusters
      type: integer
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: A rule that selects clusters of the fleet.
        properties:
          metadata:
            type: object
          spec:
            description: What to select.
            properties:
              clusterSets:
                description: Limits the choice to these of the namespace's bound sets.
                items:
                  type: string
                type: array
              decisionStrategy:
                description: The order of rollouts.
                properties:
                  groupStrategy:
                    description: The groups.
                    properties:
                      clustersPerDecisionGroup:
                        default: 100%
                        description: "Splits larger groups: a number, or a share of all selected."
                        pattern: ^((100|[1-9][0-9]{0,1})%|[1-9][0-9]*)$
                        x-kubernetes-int-or-string: true
                      decisionGroups:
                        description: These come first, in order. The other clusters follow.
                        items:
                          properties:
                            groupClusterSelector:
                              description: Its clusters, unless an earlier group has them.
                              properties:
                                claimSelector:
                                  description: Tests its claims as if they were labels.
                                  properties:
                                    matchExpressions:
                                      description: Tests that must all pass.
                                      items:
                                        properties:
                                          key:
                                            description: What is tested.
                                            type: string
                                          operator:
                                            description: In, NotIn, Exists or DoesNotExist.
                                            type: string
                                          values:
                                            description: Needed for In and NotIn, and not allowed otherwise.
                                            items:
                                              type: string
                                            type: array
                                            x-kubernetes-list-type: atomic
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                  type: object
                                labelSelector:
                                  description: Tests the ManagedCluster's labels.
                                  properties:
                                    matchExpressions:
                                      description: Tests that must all pass.
                                      items:
                                        properties:
                                          key:
                                            description: What is tested.
                                            type: string
                                          operator:
                                            description: In, NotIn, Exists or DoesNotExist.
                                            type: string
                                          values:
                                            description: Needed for In and NotIn, and not allowed otherwise.
                                            items:
                                              type: string
                                            type: array
                                            x-kubernetes-list-type: atomic
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    matchLabels:
                                      additionalProperties:
                                        type: string
                                      description: Labels that must all be there.
                                      type: object
                                  type: object
                                  x-kubernetes-map-type: atomic
                              type: object
                            groupName:
                              description: Becomes a label of its decisions.
                              pattern: ^[a-zA-Z0-9][-A-Za-z0-9_.]{0,61}[a-zA-Z0-9]$
                              type: string
                          required:
                          - groupClusterSelector
                          - groupName
                          type: object
                        type: array
                    type: object
                type: object
              numberOfClusters:
                description: "How many to select. Unset: all that match."
                format: int32
                type: integer
              predicates:
                description: "A cluster must pass one of them. None: all pass."
                items:
                  properties:
                    requiredClusterSelector:
                      description: A cluster must pass all its parts.
                      properties:
                        celSelector:
                          description: Tests written in CEL.
                          properties:
                            celExpressions:
                              description: All must be true.
                              items:
                                type: string
                              type: array
                          type: object
                        claimSelector:
                          description: Tests its claims as if they were labels.
                          properties:
                            matchExpressions:
                              description: Tests that must all pass.
                              items:
                                properties:
                                  key:
                                    description: What is tested.
                                    type: string
                                  operator:
                                    description: In, NotIn, Exists or DoesNotExist.
                                    type: string
                                  values:
                                    description: Needed for In and NotIn, and not allowed otherwise.
                                    items:
                                      type: string
                                    type: array
                                    x-kubernetes-list-type: atomic
                                required:
                                - key
                                - operator
                                type: object
                              type: array
                          type: object
                        labelSelector:
                          description: Tests the ManagedCluster's labels.
                          properties:
                            matchExpressions:
                              description: Tests that must all pass.
                              items:
                                properties:
                                  key:
                                    description: What is tested.
                                    type: string
                                  operator:
                                    description: In, NotIn, Exists or DoesNotExist.
                                    type: string
                                  values:
                                    description: Needed for In and NotIn, and not allowed otherwise.
                                    items:
                                      type: string
                                    type: array
                                    x-kubernetes-list-type: atomic
                                required:
                                - key
                                - operator
                                type: object
                              type: array
                              x-kubernetes-list-type: atomic
                            matchLabels:
                              additionalProperties:
                                type: string
                              description: Labels that must all be there.
                              type: object
                          type: object
                          x-kubernetes-map-type: atomic
                      type: object
                  type: object
                type: array
              prioritizerPolicy:
                description: Which clusters come first when too many match.
                properties:
                  configurations:
                    description: The scores to add up.
                    items:
                      properties:
                        scoreCoordinate:
                          description: Which score.
                          properties:
                            addOn:
                              description: For the type AddOn.
                              properties:
                                resourceName:
                                  description: An AddOnPlacementScore in each cluster's namespace.
                                  type: string
                                scoreName:
                                  description: One of its scores.
                                  type: string
                              required:
                              - resourceName
                              - scoreName
                              type: object
                            builtIn:
                              description: Such as Steady or Balance.
                              type: string
                            type:
                              default: BuiltIn
                              description: Who gives the score.
                              enum:
                              - BuiltIn
                              - AddOn
                              type: string
                          required:
                          - type
                          type: object
                        weight:
                          default: 1
                          description: Multiplies it. 0 turns it off.
                          format: int32
                          maximum: 10.0
                          minimum: -10.0
                          type: integer
                      required:
                      - scoreCoordinate
                      type: object
                    type: array
                  mode:
                    default: Additive
                    description: Additive keeps Steady and Balance; Exact does not.
                    type: string
                type: object
              scoreRateLimit:
                default: 1m
                description: The least time between writes that change only scores.
                pattern: ^[0-9]+[hms]$
                type: string
              sortBy:
                default: ClusterName
                description: The order of clusters in the decisions.
                enum:
                - ClusterName
                - Score
                type: string
              spreadPolicy:
                description: How to spread the choice over regions or the like.
                properties:
                  spreadConstraints:
                    description: The most important first.
                    items:
                      properties:
                        maxSkew:
                          default: 1
                          description: How uneven the spread may be.
                          format: int32
                          minimum: 1.0
                          type: integer
                        topologyKey:
                          description: Clusters with the same value of this are together.
                          maxLength: 316
                          pattern: >-
                            ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9]$
                          type: string
                        topologyKeyType:
                          description: Where that key is.
                          enum:
                          - Label
                          - Claim
                          type: string
                        whenUnsatisfiable:
                          default: ScheduleAnyway
                          description: What to do if it cannot be that even.
                          enum:
                          - DoNotSchedule
                          - ScheduleAnyway
                          type: string
                      required:
                      - topologyKey
                      - topologyKeyType
                      type: object
                    maxItems: 8
                    type: array
                type: object
              tolerations:
                description: Taints to overlook.
                items:
                  properties:
                    effect:
                      description: "Empty: any."
                      enum:
                      - NoSelect
                      - PreferNoSelect
                      - NoSelectIfNew
                      type: string
                    key:
                      description: "The taint. Empty with Exists: any."
                      maxLength: 316
                      pattern: >-
                        ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                    operator:
                      default: Equal
                      description: Equal compares the value; Exists does not.
                      type: string
                    tolerationSeconds:
                      description: "For how long after the taint was added. Unset: for ever."
                      format: int64
                      type: integer
                    value:
                      description: For Equal.
                      maxLength: 1024
                      type: string
                  type: object
                type: array
            type: object
          status:
            description: What was selected.
            properties:
              conditions:
                description: Whether it is valid, and satisfied.
                items:
                  properties:
                    lastTransitionTime:
                      description: When the status last changed.
                      format: date-time
                      type: string
                    message:
                      description: Why, for people.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: The generation that it describes.
                      format: int64
                      minimum: 0.0
                      type: integer
                    reason:
                      description: Why, in one word for programs.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: Whether it holds.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: What the condition is about.
                      maxLength: 316
                      pattern: >-
                        ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              decisionGroups:
                description: In the order of rollouts.
                items:
                  properties:
                    clusterCount:
                      default: 0
                      description: How many clusters it has.
                      format: int32
                      type: integer
                    decisionGroupIndex:
                      description: Its position, from 0.
                      format: int32
                      type: integer
                    decisionGroupName:
                      description: Empty for the clusters of no named group.
                      type: string
                    decisions:
                      description: The PlacementDecisions that list its clusters.
                      items:
                        type: string
                      type: array
                  type: object
                type: array
              lastScoreUpdateTime:
                description: When scores were last written.
                format: date-time
                type: string
              numberOfSelectedClusters:
                description: In all groups together.
                format: int32
                type: integer
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
