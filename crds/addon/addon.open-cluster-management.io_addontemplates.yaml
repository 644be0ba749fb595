apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  labels:
    app.kubernetes.io/part-of: fleetwright
  name: addontemplates.addon.open-cluster-management.io
spec:
  group: addon.open-cluster-management.io
  names:
    kind: AddOnTemplate
    plural: addontemplates
    singular: addontemplate
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.addonName
      name: Addon Name
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: The manifests of an add-on that needs no controller of its own.
        properties:
          spec:
            description: The agent, and its access to the hub.
            properties:
              addonName:
                description: The ClusterManagementAddOn that this is for.
                type: string
              agentSpec:
                description: What each cluster gets, in the form of a ManifestWork's spec.
                properties:
                  deleteOption:
                    description: What happens to the objects when the add-on goes.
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
                        description: Whole objects. Their strings may hold variables in double braces.
                        items:
                          type: object
                          x-kubernetes-embedded-resource: true
                          x-kubernetes-preserve-unknown-fields: true
                        type: array
                    type: object
                type: object
              registration:
                description: The credentials that the agent gets.
                items:
                  description: One credential of the agent.
                  properties:
                    customSigner:
                      description: A certificate from a CA of your own.
                      properties:
                        signerName:
                          description: The signer, such as `example.com/agents`.
                          maxLength: 571
                          minLength: 5
                          pattern: ^([a-z0-9][a-z0-9-]*[a-z0-9]\.)+[a-z]+\/[a-z0-9-\.]+$
                          type: string
                        signingCA:
                          description: The TLS Secret that holds the CA.
                          properties:
                            name:
                              description: Its name.
                              type: string
                            namespace:
                              description: Its namespace; by default the manager's.
                              type: string
                          required:
                          - name
                          type: object
                        subject:
                          description: Replaces the default subject, which names the cluster and the add-on.
                          properties:
                            groups:
                              description: The organizations.
                              items:
                                type: string
                              type: array
                            organizationUnit:
                              description: The organizational units.
                              items:
                                type: string
                              type: array
                            user:
                              description: The common name.
                              type: string
                          type: object
                      required:
                      - signerName
                      - signingCA
                      type: object
                    kubeClient:
                      description: A kubeconfig for the hub.
                      properties:
                        hubPermissions:
                          description: What the agent may do there.
                          items:
                            description: A role that each cluster's agent is bound to.
                            properties:
                              currentCluster:
                                description: A grant in the cluster's own namespace.
                                properties:
                                  clusterRoleName:
                                    description: The ClusterRole to bind there.
                                    type: string
                                required:
                                - clusterRoleName
                                type: object
                              singleNamespace:
                                description: A grant in one namespace that all clusters share.
                                properties:
                                  namespace:
                                    description: The namespace.
                                    type: string
                                  roleRef:
                                    description: The role to bind there.
                                    properties:
                                      apiGroup:
                                        description: "`rbac.authorization.k8s.io`."
                                        type: string
                                      kind:
                                        description: "`Role` or `ClusterRole`."
                                        type: string
                                      name:
                                        description: Its name.
                                        type: string
                                    required:
                                    - apiGroup
                                    - kind
                                    - name
                                    type: object
                                    x-kubernetes-map-type: atomic
                                required:
                                - namespace
                                - roleRef
                                type: object
                              type:
                                description: Which of the other fields applies.
                                enum:
                                - CurrentCluster
                                - SingleNamespace
                                type: string
                            required:
                            - type
                            type: object
                          type: array
                      type: object
                    type:
                      description: Which of the other fields applies.
                      enum:
                      - KubeClient
                      - CustomSigner
                      type: string
                  required:
                  - type
                  type: object
                type: array
            required:
            - addonName
            - agentSpec
            type: object
        required:
        - spec
        title: AddOnTemplate
        type: object
    served: true
    storage: true
