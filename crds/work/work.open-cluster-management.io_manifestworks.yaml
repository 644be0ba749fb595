apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  labels:
    app.kubernetes.io/part-of: fleetwright
  name: manifestworks.work.open-cluster-management.io
spec:
  group: work.open-cluster-management.io
  names:
    kind: ManifestWork
    plural: manifestworks
    singular: manifestwork
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Applied")].status
      name: Applied
      type: string
    - jsonPath: .status.conditions[?(@.type=="Available")].status
      name: Available
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1
    schema:
      openAPIV3Schema:
        description: Objects to keep on the cluster that this namespace is named after.
        properties:
          metadata:
            type: object
          spec:
            description: What to apply.
            properties:
              deleteOption:
                description: What happens to the objects when the work goes.
                properties:
                  propagationPolicy:
                    default: Foreground
                    description: "`Foreground` deletes all of them, `Orphan` none, and `SelectivelyOrphan` all but those listed."
                    enum:
                    - Foreground
                    - Orphan
                    - SelectivelyOrphan
                    type: string
                  selectivelyOrphans:
                    description: The objects that `SelectivelyOrphan` leaves.
                    properties:
                      orphaningRules:
                        description: One entry for each.
                        items:
                          description: Names an object on the cluster.
                          properties:
                            group:
                              description: Its API group; empty for the core group.
                              type: string
                            name:
                              description: Its name.
                              type: string
                            namespace:
                              description: Its namespace, unless it is cluster-scoped.
                              type: string
                            resource:
                              description: The plural name of its kind.
                              type: string
                          required:
                          - name
                          - resource
                          type: object
                        type: array
                    type: object
                  ttlSecondsAfterFinished:
                    description: Delete the work this long after it has become Complete.
                    format: int64
                    type: integer
                type: object
              executor:
                description: Whose permissions on the cluster limit what is applied.
                properties:
                  subject:
                    description: The identity on the cluster.
                    properties:
                      serviceAccount:
                        description: The account.
                        properties:
                          name:
                            description: Its name.
                            maxLength: 253
                            minLength: 1
                            pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*)$
                            type: string
                          namespace:
                            description: Its namespace.
                            maxLength: 253
                            minLength: 1
                            pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*)$
                            type: string
                        required:
                        - name
                        - namespace
                        type: object
                      type:
                        description: Its kind.
                        enum:
                        - ServiceAccount
                        type: string
                    required:
                    - type
                    type: object
                type: object
              manifestConfigs:
                description: Settings for single objects.
                items:
                  description: Settings for one object.
                  properties:
                    conditionRules:
                      description: Conditions that the work agent works out from it.
                      items:
                        description: A condition that the work agent works out from an object.
                        properties:
                          celExpressions:
                            description: The condition is True if all of these are.
                            items:
                              type: string
                            type: array
                          condition:
                            description: The condition's type.
                            type: string
                          message:
                            description: The condition's message.
                            type: string
                          messageExpression:
                            description: An expression that gives the message instead.
                            type: string
                          type:
                            description: Whether the work agent's built-in rules or the expressions decide.
                            enum:
                            - WellKnownConditions
                            - CEL
                            type: string
                        required:
                        - condition
                        - type
                        type: object
                        x-kubernetes-validations:
                        - message: a rule of type CEL must name its condition
                          rule: self.type != 'CEL' || self.condition != ""
                      type: array
                      x-kubernetes-list-map-keys:
                      - condition
                      x-kubernetes-list-type: map
                    feedbackRules:
                      description: Which of its fields are reported to the hub.
                      items:
                        description: Fields that are reported to the hub.
                        properties:
                          jsonPaths:
                            description: The fields for `JSONPaths`.
                            items:
                              description: One reported field.
                              properties:
                                name:
                                  description: The name to report it under.
                                  type: string
                                path:
                                  description: Where it is, such as `.status.phase`.
                                  type: string
                                version:
                                  description: The API version in which to read the object.
                                  type: string
                              required:
                              - name
                              - path
                              type: object
                            type: array
                            x-kubernetes-list-map-keys:
                            - name
                            x-kubernetes-list-type: map
                          type:
                            description: "`WellKnownStatus` reports the usual fields of a workload, and `JSONPaths` those listed."
                            enum:
                            - WellKnownStatus
                            - JSONPaths
                            type: string
                        required:
                        - type
                        type: object
                      type: array
                    feedbackScrapeType:
                      default: Poll
                      description: How the work agent learns of changes to those fields.
                      enum:
                      - Poll
                      - Watch
                      type: string
                    resourceIdentifier:
                      description: Which object.
                      properties:
                        group:
                          description: Its API group; empty for the core group.
                          type: string
                        name:
                          description: Its name.
                          type: string
                        namespace:
                          description: Its namespace, unless it is cluster-scoped.
                          type: string
                        resource:
                          description: The plural name of its kind.
                          type: string
                      required:
                      - name
                      - resource
                      type: object
                    updateStrategy:
                      description: How it is kept up to date.
                      properties:
                        serverSideApply:
                          description: The settings of `ServerSideApply`.
                          properties:
                            fieldManager:
                              default: work-agent
                              description: The field manager, which must start with `work-agent`.
                              pattern: ^work-agent
                              type: string
                            force:
                              description: Take fields from other managers.
                              type: boolean
                            ignoreFields:
                              description: Fields that the cluster may change.
                              items:
                                description: Fields that the cluster may change.
                                properties:
                                  condition:
                                    default: OnSpokePresent
                                    description: |-
                                      With `OnSpokePresent` they are set only at creation. With `OnSpokeChange` they are set again
                                      when the manifest changes.
                                    enum:
                                    - OnSpokePresent
                                    - OnSpokeChange
                                    type: string
                                  jqPathExpressions:
                                    description: The fields, as jq paths.
                                    items:
                                      type: string
                                    type: array
                                  jsonPaths:
                                    description: The fields, as JSONPath.
                                    items:
                                      type: string
                                    type: array
                                  jsonPointers:
                                    description: The fields, as JSON pointers.
                                    items:
                                      type: string
                                    type: array
                                required:
                                - condition
                                type: object
                              type: array
                              x-kubernetes-list-map-keys:
                              - condition
                              x-kubernetes-list-type: map
                          type: object
                        type:
                          default: Update
                          description: Replace it, only create it, apply it on the server, or only read it.
                          enum:
                          - Update
                          - CreateOnly
                          - ServerSideApply
                          - ReadOnly
                          type: string
                      required:
                      - type
                      type: object
                  required:
                  - resourceIdentifier
                  type: object
                type: array
              workload:
                description: The manifests.
                properties:
                  manifests:
                    description: Whole objects.
                    items:
                      type: object
                      x-kubernetes-embedded-resource: true
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                type: object
            type: object
          status:
            description: What became of it.
            properties:
              conditions:
                description: Whether all objects are applied, and exist.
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
              resourceStatus:
                description: The state of each object.
                properties:
                  manifests:
                    description: One for each.
                    items:
                      properties:
                        conditions:
                          description: Whether it is applied, and exists.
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
                        resourceMeta:
                          description: Which object.
                          properties:
                            group:
                              description: Its API group.
                              type: string
                            kind:
                              description: Its kind.
                              type: string
                            name:
                              description: Its name.
                              type: string
                            namespace:
                              description: Its namespace, unless it is cluster-scoped.
                              type: string
                            ordinal:
                              description: Its position among the manifests, from 0.
                              format: int32
                              type: integer
                            resource:
                              description: The plural name of its kind.
                              type: string
                            version:
                              description: Its API version.
                              type: string
                          required:
                          - ordinal
                          type: object
                        statusFeedback:
                          description: What the rules ask for.
                          properties:
                            values:
                              description: One for each field.
                              items:
                                properties:
                                  fieldValue:
                                    description: What the cluster has.
                                    properties:
                                      boolean:
                                        description: True or false.
                                        type: boolean
                                      integer:
                                        description: A whole number.
                                        format: int64
                                        type: integer
                                      jsonRaw:
                                        description: Anything else, as JSON.
                                        maxLength: 1024
                                        type: string
                                      string:
                                        description: A text.
                                        type: string
                                      type:
                                        description: Which of the other fields is set.
                                        enum:
                                        - Integer
                                        - String
                                        - Boolean
                                        - JsonRaw
                                        type: string
                                    required:
                                    - type
                                    type: object
                                  name:
                                    description: As the feedback rule calls it.
                                    type: string
                                required:
                                - fieldValue
                                - name
                                type: object
                              type: array
                              x-kubernetes-list-map-keys:
                              - name
                              x-kubernetes-list-type: map
                          type: object
                      required:
                      - conditions
                      - resourceMeta
                      type: object
                    type: array
                type: object
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
