apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  labels:
    app.kubernetes.io/part-of: fleetwright
  name: managedresources.resources.gardener.cloud
spec:
  group: resources.gardener.cloud
  names:
    kind: ManagedResource
    plural: managedresources
    shortNames:
    - mr
    singular: managedresource
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.class
      name: Class
      type: string
    - jsonPath: .status.conditions[?(@.type=="ResourcesApplied")].status
      name: Applied
      type: string
    - jsonPath: .status.conditions[?(@.type=="ResourcesHealthy")].status
      name: Healthy
      type: string
    - jsonPath: .status.conditions[?(@.type=="ResourcesProgressing")].status
      name: Progressing
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="ResourcesApplied")].reason
      name: Reason
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: A bundle of manifests, stored in Secrets, that is kept applied to a cluster.
        properties:
          spec:
            description: Where the manifests are, and how to apply them.
            properties:
              class:
                description: Selects the manager instance that serves this bundle. Empty means `resources`.
                nullable: true
                type: string
              deletePersistentVolumeClaims:
                description: Delete a StatefulSet's volume claims along with it.
                nullable: true
                type: boolean
              equivalences:
                description: |-
                  Sets of kinds that name the same objects, so that moving a manifest from one to another
                  deletes nothing.
                items:
                  items:
                    description: A kind, in any version.
                    properties:
                      group:
                        description: The API group; empty for the core group.
                        type: string
                      kind:
                        description: The kind, such as `Deployment`.
                        type: string
                    required:
                    - group
                    - kind
                    type: object
                  type: array
                type: array
              forceOverwriteAnnotations:
                description: Remove annotations that the manifests do not have.
                nullable: true
                type: boolean
              forceOverwriteLabels:
                description: Remove labels that the manifests do not have.
                nullable: true
                type: boolean
              injectLabels:
                additionalProperties:
                  type: string
                description: Labels to put on every object, and on its pod and claim templates.
                type: object
              keepObjects:
                description: |-
                  Leave the objects in place when this bundle is deleted or changes class. An object whose
                  manifest is removed is still deleted.
                nullable: true
                type: boolean
              secretRefs:
                description: |-
                  Secrets in this namespace. Every key of each holds manifests; a key that ends in `.br` is
                  brotli-compressed.
                items:
                  description: Names a Secret in the bundle's namespace.
                  properties:
                    name:
                      default: ""
                      description: The Secret's name.
                      type: string
                  type: object
                  x-kubernetes-map-type: atomic
                type: array
            required:
            - secretRefs
            type: object
          status:
            description: What the manager has done with the bundle.
            nullable: true
            properties:
              conditions:
                description: ResourcesApplied, ResourcesHealthy and ResourcesProgressing.
                items:
                  description: One aspect of an object's state.
                  properties:
                    codes:
                      description: Error codes that other writers attach. fleetwright sets none.
                      items:
                        type: string
                      type: array
                    lastTransitionTime:
                      description: When `status` last changed.
                      format: date-time
                      type: string
                    lastUpdateTime:
                      description: When `reason` or `message` last changed.
                      format: date-time
                      type: string
                    message:
                      description: The cause, for people.
                      type: string
                    reason:
                      description: The cause, as one CamelCase word.
                      type: string
                    status:
                      description: True, False, Unknown or Progressing.
                      type: string
                    type:
                      description: Which aspect this is.
                      type: string
                  required:
                  - lastTransitionTime
                  - lastUpdateTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
              observedGeneration:
                description: The last generation that was applied in full.
                format: int64
                nullable: true
                type: integer
              resources:
                description: |-
                  The inventory: every object that this bundle has created, is about to create, or has yet
                  to delete.
                items:
                  description: One object of a bundle.
                  properties:
                    annotations:
                      additionalProperties:
                        type: string
                      description: The manifest's annotations, kept for the same purpose.
                      type: object
                    apiVersion:
                      description: The group and version that its manifest uses.
                      type: string
                    fieldPath:
                      description: Accepted for compatibility; never set.
                      nullable: true
                      type: string
                    kind:
                      description: Its kind.
                      type: string
                    labels:
                      additionalProperties:
                        type: string
                      description: >-
                        The labels that were applied, kept so that one dropped from the manifest can be
                        removed.
                      type: object
                    name:
                      description: Its name.
                      type: string
                    namespace:
                      description: Its namespace, unless it is cluster-scoped.
                      type: string
                    resourceVersion:
                      description: Accepted for compatibility; never set.
                      nullable: true
                      type: string
                    uid:
                      description: Accepted for compatibility; never set.
                      nullable: true
                      type: string
                  type: object
                  x-kubernetes-map-type: atomic
                type: array
              secretsDataChecksum:
                description: SHA-256 over the manifests that were last applied in full.
                nullable: true
                type: string
            type: object
        title: ManagedResource
        type: object
    served: true
    storage: true
    subresources:
      status: {}
