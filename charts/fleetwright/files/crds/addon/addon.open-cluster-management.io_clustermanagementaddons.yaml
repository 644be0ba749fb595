apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  labels:
    app.kubernetes.io/part-of: fleetwright
  name: clustermanagementaddons.addon.open-cluster-management.io
spec:
  conversion:
    strategy: Webhook
    webhook:
      clientConfig:
        service:
          name: fleetwright-webhook
          namespace: fleetwright-system
          path: /convert
          port: 443
      conversionReviewVersions:
      - v1
      - v1beta1
  group: addon.open-cluster-management.io
  names:
    kind: ClusterManagementAddOn
    plural: clustermanagementaddons
    shortNames:
    - cma
    - cmas
    singular: clustermanagementaddon
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.addOnMeta.displayName
      name: Display Name
      type: string
    - jsonPath: .spec.installStrategy.type
      name: Install
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: An add-on that the hub offers to its clusters.
        properties:
          spec:
            description: Which clusters get the add-on, and with which configs.
            properties:
              addOnConfiguration:
                description: Kept for old clients; the manager does not read it.
                properties:
                  crName:
                    description: Its name.
                    type: string
                  crdName:
                    description: The name of its CRD.
                    type: string
                  lastObservedGeneration:
                    description: Its generation when it was last read.
                    format: int64
                    type: integer
                type: object
              addOnMeta:
                description: How consoles present the add-on.
                properties:
                  description:
                    description: What the add-on does.
                    type: string
                  displayName:
                    description: A name for people.
                    type: string
                type: object
              installStrategy:
                default:
                  type: Manual
                description: Which clusters get the add-on.
                properties:
                  placements:
                    description: >-
                      The Placements that select clusters. Where several select one, the last decides
                      its configs.
                    items:
                      description: A Placement, and what its clusters get.
                      properties:
                        configs:
                          description: Configs that replace the defaults of their kinds.
                          items:
                            description: Names a config.
                            properties:
                              group:
                                default: ""
                                description: Its API group; empty for the core group.
                                type: string
                              name:
                                description: Its name.
                                minLength: 1
                                type: string
                              namespace:
                                description: Its namespace, unless it is cluster-scoped.
                                type: string
                              resource:
                                description: The plural name of its kind, such as `addondeploymentconfigs`.
                                minLength: 1
                                type: string
                            required:
                            - name
                            - resource
                            type: object
                          type: array
                        name:
                          description: The Placement's name.
                          minLength: 1
                          type: string
                        namespace:
                          description: The Placement's namespace.
                          minLength: 1
                          type: string
                        rolloutStrategy:
                          default:
                            type: All
                          description: How fast a change of configs spreads.
                          properties:
                            all:
                              description: Every cluster at once.
                              properties:
                                maxFailures:
                                  default: 0
                                  description: "How many clusters may fail before the rollout stops: a number or a percentage."
                                  pattern: ^((100|[0-9]{1,2})%|[0-9]+)$
                                  x-kubernetes-int-or-string: true
                                minSuccessTime:
                                  default: "0"
                                  description: >-
                                    How long a cluster must have had the change before the rollout goes on, such as
                                    `5m`.
                                  type: string
                                progressDeadline:
                                  default: None
                                  description: |-
                                    How long a cluster may take before it counts as failed, such as `90s`, `10m` or `2h`.
                                    `None` waits for ever.
                                  pattern: ^(([0-9])+[h|m|s])|None$
                                  type: string
                              type: object
                            progressive:
                              description: A few clusters at a time.
                              properties:
                                mandatoryDecisionGroups:
                                  description: Groups that go first, and in which nothing may fail.
                                  items:
                                    description: Picks decision groups of the Placement.
                                    properties:
                                      groupIndex:
                                        description: Picks the group with this index, if no name is given.
                                        format: int32
                                        type: integer
                                      groupName:
                                        description: Picks every group with this name.
                                        type: string
                                    type: object
                                  type: array
                                maxConcurrency:
                                  description: |-
                                    The size of the window: a number or a percentage. By default, the Placement's
                                    `clustersPerDecisionGroup`.
                                  pattern: ^((100|[0-9]{1,2})%|[0-9]+)$
                                  x-kubernetes-int-or-string: true
                                maxFailures:
                                  default: 0
                                  description: "How many clusters may fail before the rollout stops: a number or a percentage."
                                  pattern: ^((100|[0-9]{1,2})%|[0-9]+)$
                                  x-kubernetes-int-or-string: true
                                minSuccessTime:
                                  default: "0"
                                  description: >-
                                    How long a cluster must have had the change before the rollout goes on, such as
                                    `5m`.
                                  type: string
                                progressDeadline:
                                  default: None
                                  description: |-
                                    How long a cluster may take before it counts as failed, such as `90s`, `10m` or `2h`.
                                    `None` waits for ever.
                                  pattern: ^(([0-9])+[h|m|s])|None$
                                  type: string
                              type: object
                            progressivePerGroup:
                              description: One decision group at a time.
                              properties:
                                mandatoryDecisionGroups:
                                  description: Groups that go first, and in which nothing may fail.
                                  items:
                                    description: Picks decision groups of the Placement.
                                    properties:
                                      groupIndex:
                                        description: Picks the group with this index, if no name is given.
                                        format: int32
                                        type: integer
                                      groupName:
                                        description: Picks every group with this name.
                                        type: string
                                    type: object
                                  type: array
                                maxFailures:
                                  default: 0
                                  description: "How many clusters may fail before the rollout stops: a number or a percentage."
                                  pattern: ^((100|[0-9]{1,2})%|[0-9]+)$
                                  x-kubernetes-int-or-string: true
                                minSuccessTime:
                                  default: "0"
                                  description: >-
                                    How long a cluster must have had the change before the rollout goes on, such as
                                    `5m`.
                                  type: string
                                progressDeadline:
                                  default: None
                                  description: |-
                                    How long a cluster may take before it counts as failed, such as `90s`, `10m` or `2h`.
                                    `None` waits for ever.
                                  pattern: ^(([0-9])+[h|m|s])|None$
                                  type: string
                              type: object
                            type:
                              default: All
                              description: Which of the other fields applies.
                              enum:
                              - All
                              - Progressive
                              - ProgressivePerGroup
                              type: string
                          type: object
                      required:
                      - name
                      - namespace
                      type: object
                    type: array
                    x-kubernetes-list-map-keys:
                    - namespace
                    - name
                    x-kubernetes-list-type: map
                  type:
                    default: Manual
                    description: |-
                      `Manual` leaves ManagedClusterAddOns to you. `Placements` creates one for each selected
                      cluster, and deletes all others.
                    enum:
                    - Manual
                    - Placements
                    type: string
                type: object
              supportedConfigs:
                description: The kinds of config that the add-on takes, and their defaults.
                items:
                  description: A kind of config that an add-on takes.
                  properties:
                    defaultConfig:
                      description: The config for clusters that are given no other.
                      properties:
                        name:
                          description: Its name.
                          minLength: 1
                          type: string
                        namespace:
                          description: Its namespace, unless it is cluster-scoped.
                          type: string
                      required:
                      - name
                      type: object
                    group:
                      default: ""
                      description: Its API group; empty for the core group.
                      type: string
                    resource:
                      description: Its plural name, such as `addondeploymentconfigs`.
                      minLength: 1
                      type: string
                  required:
                  - resource
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - group
                - resource
                x-kubernetes-list-type: map
            type: object
          status:
            description: The configs in force, and how far they have spread.
            properties:
              defaultconfigReferences:
                description: The default configs as they are now.
                items:
                  description: A default config as it is now.
                  properties:
                    desiredConfig:
                      description: The config and its content.
                      properties:
                        name:
                          description: Its name.
                          minLength: 1
                          type: string
                        namespace:
                          description: Its namespace, unless it is cluster-scoped.
                          type: string
                        specHash:
                          description: SHA-256 over its content; empty while that is not known.
                          type: string
                      required:
                      - name
                      type: object
                    group:
                      default: ""
                      description: Its API group.
                      type: string
                    resource:
                      description: The plural name of its kind.
                      minLength: 1
                      type: string
                  required:
                  - resource
                  type: object
                type: array
              installProgressions:
                description: The rollout of each placement.
                items:
                  description: The rollout of one placement.
                  properties:
                    conditions:
                      description: Progressing counts the clusters that are done, failed and timed out.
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
                    configReferences:
                      description: The configs that its clusters get.
                      items:
                        description: One config of a placement, and how far it has been rolled out.
                        properties:
                          desiredConfig:
                            description: What the placement's clusters should get.
                            properties:
                              name:
                                description: Its name.
                                minLength: 1
                                type: string
                              namespace:
                                description: Its namespace, unless it is cluster-scoped.
                                type: string
                              specHash:
                                description: SHA-256 over its content; empty while that is not known.
                                type: string
                            required:
                            - name
                            type: object
                          group:
                            default: ""
                            description: Its API group.
                            type: string
                          lastAppliedConfig:
                            description: What all of the placement's clusters last had.
                            properties:
                              name:
                                description: Its name.
                                minLength: 1
                                type: string
                              namespace:
                                description: Its namespace, unless it is cluster-scoped.
                                type: string
                              specHash:
                                description: SHA-256 over its content; empty while that is not known.
                                type: string
                            required:
                            - name
                            type: object
                          lastKnownGoodConfig:
                            description: What the last complete rollout delivered. Nothing rolls back to it by itself.
                            properties:
                              name:
                                description: Its name.
                                minLength: 1
                                type: string
                              namespace:
                                description: Its namespace, unless it is cluster-scoped.
                                type: string
                              specHash:
                                description: SHA-256 over its content; empty while that is not known.
                                type: string
                            required:
                            - name
                            type: object
                          resource:
                            description: The plural name of its kind.
                            minLength: 1
                            type: string
                        required:
                        - resource
                        type: object
                      type: array
                    name:
                      description: The Placement's name.
                      minLength: 1
                      type: string
                    namespace:
                      description: The Placement's namespace.
                      minLength: 1
                      type: string
                  required:
                  - name
                  - namespace
                  type: object
                type: array
            type: object
        required:
        - spec
        title: ClusterManagementAddOn
        type: object
    served: true
    storage: false
    subresources:
      status: {}
  - additionalPrinterColumns:
    - jsonPath: .spec.addOnMeta.displayName
      name: Display Name
      type: string
    - jsonPath: .spec.installStrategy.type
      name: Install
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: An add-on that the hub offers to its clusters.
        properties:
          spec:
            description: Which clusters get the add-on, and with which configs.
            properties:
              addOnMeta:
                description: How consoles present the add-on.
                properties:
                  description:
                    description: What the add-on does.
                    type: string
                  displayName:
                    description: A name for people.
                    type: string
                type: object
              defaultConfigs:
                description: |-
                  The config of each kind for clusters that are given no other. The name
                  `__reserved_no_default__` declares a kind without giving it a default.
                items:
                  description: Names a config.
                  properties:
                    group:
                      default: ""
                      description: Its API group; empty for the core group.
                      type: string
                    name:
                      description: Its name.
                      minLength: 1
                      type: string
                    namespace:
                      description: Its namespace, unless it is cluster-scoped.
                      type: string
                    resource:
                      description: The plural name of its kind, such as `addondeploymentconfigs`.
                      minLength: 1
                      type: string
                  required:
                  - name
                  - resource
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - group
                - resource
                x-kubernetes-list-type: map
              installStrategy:
                default:
                  type: Manual
                description: Which clusters get the add-on.
                properties:
                  placements:
                    description: >-
                      The Placements that select clusters. Where several select one, the last decides
                      its configs.
                    items:
                      description: A Placement, and what its clusters get.
                      properties:
                        configs:
                          description: Configs that replace the defaults of their kinds.
                          items:
                            description: Names a config.
                            properties:
                              group:
                                default: ""
                                description: Its API group; empty for the core group.
                                type: string
                              name:
                                description: Its name.
                                minLength: 1
                                type: string
                              namespace:
                                description: Its namespace, unless it is cluster-scoped.
                                type: string
                              resource:
                                description: The plural name of its kind, such as `addondeploymentconfigs`.
                                minLength: 1
                                type: string
                            required:
                            - name
                            - resource
                            type: object
                          type: array
                        name:
                          description: The Placement's name.
                          minLength: 1
                          type: string
                        namespace:
                          description: The Placement's namespace.
                          minLength: 1
                          type: string
                        rolloutStrategy:
                          default:
                            type: All
                          description: How fast a change of configs spreads.
                          properties:
                            all:
                              description: Every cluster at once.
                              properties:
                                maxFailures:
                                  default: 0
                                  description: "How many clusters may fail before the rollout stops: a number or a percentage."
                                  pattern: ^((100|[0-9]{1,2})%|[0-9]+)$
                                  x-kubernetes-int-or-string: true
                                minSuccessTime:
                                  default: "0"
                                  description: >-
                                    How long a cluster must have had the change before the rollout goes on, such as
                                    `5m`.
                                  type: string
                                progressDeadline:
                                  default: None
                                  description: |-
                                    How long a cluster may take before it counts as failed, such as `90s`, `10m` or `2h`.
                                    `None` waits for ever.
                                  pattern: ^(([0-9])+[h|m|s])|None$
                                  type: string
                              type: object
                            progressive:
                              description: A few clusters at a time.
                              properties:
                                mandatoryDecisionGroups:
                                  description: Groups that go first, and in which nothing may fail.
                                  items:
                                    description: Picks decision groups of the Placement.
                                    properties:
                                      groupIndex:
                                        description: Picks the group with this index, if no name is given.
                                        format: int32
                                        type: integer
                                      groupName:
                                        description: Picks every group with this name.
                                        type: string
                                    type: object
                                  type: array
                                maxConcurrency:
                                  description: |-
                                    The size of the window: a number or a percentage. By default, the Placement's
                                    `clustersPerDecisionGroup`.
                                  pattern: ^((100|[0-9]{1,2})%|[0-9]+)$
                                  x-kubernetes-int-or-string: true
                                maxFailures:
                                  default: 0
                                  description: "How many clusters may fail before the rollout stops: a number or a percentage."
                                  pattern: ^((100|[0-9]{1,2})%|[0-9]+)$
                                  x-kubernetes-int-or-string: true
                                minSuccessTime:
                                  default: "0"
                                  description: >-
                                    How long a cluster must have had the change before the rollout goes on, such as
                                    `5m`.
                                  type: string
                                progressDeadline:
                                  default: None
                                  description: |-
                                    How long a cluster may take before it counts as failed, such as `90s`, `10m` or `2h`.
                                    `None` waits for ever.
                                  pattern: ^(([0-9])+[h|m|s])|None$
                                  type: string
                              type: object
                            progressivePerGroup:
                              description: One decision group at a time.
                              properties:
                                mandatoryDecisionGroups:
                                  description: Groups that go first, and in which nothing may fail.
                                  items:
                                    description: Picks decision groups of the Placement.
                                    properties:
                                      groupIndex:
                                        description: Picks the group with this index, if no name is given.
                                        format: int32
                                        type: integer
                                      groupName:
                                        description: Picks every group with this name.
                                        type: string
                                    type: object
                                  type: array
                                maxFailures:
                                  default: 0
                                  description: "How many clusters may fail before the rollout stops: a number or a percentage."
                                  pattern: ^((100|[0-9]{1,2})%|[0-9]+)$
                                  x-kubernetes-int-or-string: true
                                minSuccessTime:
                                  default: "0"
                                  description: >-
                                    How long a cluster must have had the change before the rollout goes on, such as
                                    `5m`.
                                  type: string
                                progressDeadline:
                                  default: None
                                  description: |-
                                    How long a cluster may take before it counts as failed, such as `90s`, `10m` or `2h`.
                                    `None` waits for ever.
                                  pattern: ^(([0-9])+[h|m|s])|None$
                                  type: string
                              type: object
                            type:
                              default: All
                              description: Which of the other fields applies.
                              enum:
                              - All
                              - Progressive
                              - ProgressivePerGroup
                              type: string
                          type: object
                      required:
                      - name
                      - namespace
                      type: object
                    type: array
                    x-kubernetes-list-map-keys:
                    - namespace
                    - name
                    x-kubernetes-list-type: map
                  type:
                    default: Manual
                    description: |-
                      `Manual` leaves ManagedClusterAddOns to you. `Placements` creates one for each selected
                      cluster, and deletes all others.
                    enum:
                    - Manual
                    - Placements
                    type: string
                type: object
            type: object
          status:
            description: The configs in force, and how far they have spread.
            properties:
              defaultConfigReferences:
                description: The default configs as they are now.
                items:
                  description: A default config as it is now.
                  properties:
                    desiredConfig:
                      description: The config and its content.
                      properties:
                        name:
                          description: Its name.
                          minLength: 1
                          type: string
                        namespace:
                          description: Its namespace, unless it is cluster-scoped.
                          type: string
                        specHash:
                          description: SHA-256 over its content; empty while that is not known.
                          type: string
                      required:
                      - name
                      type: object
                    group:
                      default: ""
                      description: Its API group.
                      type: string
                    resource:
                      description: The plural name of its kind.
                      minLength: 1
                      type: string
                  required:
                  - resource
                  type: object
                type: array
              installProgressions:
                description: The rollout of each placement.
                items:
                  description: The rollout of one placement.
                  properties:
                    conditions:
                      description: Progressing counts the clusters that are done, failed and timed out.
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
                    configReferences:
                      description: The configs that its clusters get.
                      items:
                        description: One config of a placement, and how far it has been rolled out.
                        properties:
                          desiredConfig:
                            description: What the placement's clusters should get.
                            properties:
                              name:
                                description: Its name.
                                minLength: 1
                                type: string
                              namespace:
                                description: Its namespace, unless it is cluster-scoped.
                                type: string
                              specHash:
                                description: SHA-256 over its content; empty while that is not known.
                                type: string
                            required:
                            - name
                            type: object
                          group:
                            default: ""
                            description: Its API group.
                            type: string
                          lastAppliedConfig:
                            description: What all of the placement's clusters last had.
                            properties:
                              name:
                                description: Its name.
                                minLength: 1
                                type: string
                              namespace:
                                description: Its namespace, unless it is cluster-scoped.
                                type: string
                              specHash:
                                description: SHA-256 over its content; empty while that is not known.
                                type: string
                            required:
                            - name
                            type: object
                          lastKnownGoodConfig:
                            description: What the last complete rollout delivered. Nothing rolls back to it by itself.
                            properties:
                              name:
                                description: Its name.
                                minLength: 1
                                type: string
                              namespace:
                                description: Its namespace, unless it is cluster-scoped.
                                type: string
                              specHash:
                                description: SHA-256 over its content; empty while that is not known.
                                type: string
                            required:
                            - name
                            type: object
                          resource:
                            description: The plural name of its kind.
                            minLength: 1
                            type: string
                        required:
                        - resource
                        type: object
                      type: array
                    name:
                      description: The Placement's name.
                      minLength: 1
                      type: string
                    namespace:
                      description: The Placement's namespace.
                      minLength: 1
                      type: string
                  required:
                  - name
                  - namespace
                  type: object
                type: array
            type: object
        required:
        - spec
        title: ClusterManagementAddOn
        type: object
    served: true
    storage: true
    subresources:
      status: {}
