apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  labels:
    app.kubernetes.io/part-of: fleetwright
  name: managedclustersets.cluster.open-cluster-management.io
spec:
  group: cluster.open-cluster-management.io
  names:
    kind: ManagedClusterSet
    plural: managedclustersets
    shortNames:
    - mclset
    - mclsets
    singular: managedclusterset
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="ClusterSetEmpty")].status
      name: Empty
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1beta2
    schema:
      openAPIV3Schema:
        description: A group of ManagedClusters that can be bound to a namespace.
        properties:
          metadata:
            type: object
          spec:
            default:
              clusterSelector:
                selectorType: ExclusiveClusterSetLabel
            description: Its members.
            properties:
              clusterSelector:
                default:
                  selectorType: ExclusiveClusterSetLabel
                description: Which clusters belong to it.
                properties:
                  labelSelector:
                    description: For the type LabelSelector. An empty one selects all.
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
                  selectorType:
                    default: ExclusiveClusterSetLabel
                    description: >-
                      By default, those whose label cluster.open-cluster-management.io/clusterset has
                      the set's name.
                    enum:
                    - ExclusiveClusterSetLabel
                    - LabelSelector
                    type: string
                required:
                - selectorType
                type: object
              managedNamespaces:
                description: Namespaces for a klusterlet to make on each.
                items:
                  properties:
                    name:
                      description: The namespace.
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                  required:
                  - name
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
            type: object
          status:
            description: What is known of it.
            properties:
              conditions:
                description: Whether it is empty.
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
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
