apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  labels:
    app.kubernetes.io/part-of: fleetwright
  name: managedclusteraddons.addon.open-cluster-management.io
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
    kind: ManagedClusterAddOn
    plural: managedclusteraddons
    shortNames:
    - mca
    - mcas
    singular: managedclusteraddon
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Available")].status
      name: Available
      type: string
    - jsonPath: .status.conditions[?(@.type=="Degraded")].status
      name: Degraded
      type: string
    - jsonPath: .status.conditions[?(@.type=="Progressing")].status
      name: Progressing
      type: string
    - jsonPath: .status.conditions[?(@.type=="Progressing")].reason
      name: Reason
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: >-
          An add-on on one cluster. It has the add-on's name, and lives in the cluster's
          namespace.
        properties:
          spec:
            description: What is special about the add-on on this cluster.
            properties:
              configs:
                description: Configs that replace the placement's and the defaults of their kinds.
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
              installNamespace:
                default: open-cluster-management-agent-addon
                description: |-
                  The namespace for the agent of an add-on that has its own controller. Template add-ons take
                  theirs from an AddOnDeploymentConfig.
                maxLength: 63
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                type: string
            type: object
          status:
            description: |-
              The state of an add-on on a cluster. The manager, the add-on's own controller and the cluster's
              agent each write a part.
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
              conditions:
                description: Available, Configured, Progressing, ManifestApplied and others.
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
                description: The configs in force.
                items:
                  description: One config of an add-on on a cluster.
                  properties:
                    desiredConfig:
                      description: What the rollout has admitted this cluster to.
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
                      description: What the cluster last applied in full.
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
                    lastObservedGeneration:
                      description: The config's generation when it was last read.
                      format: int64
                      type: integer
                    name:
                      description: Repeats the name in `desiredConfig`.
                      minLength: 1
                      type: string
                    namespace:
                      description: Repeats the namespace in `desiredConfig`.
                      type: string
                    resource:
                      description: The plural name of its kind.
                      minLength: 1
                      type: string
                  required:
                  - name
                  - resource
                  type: object
                type: array
              healthCheck:
                description: Who decides whether the add-on is available.
                properties:
                  mode:
                    default: Lease
                    description: |-
                      With `Lease`, the cluster's agent watches a Lease that the add-on renews. With `Customized`,
                      a controller on the hub sets the condition.
                    enum:
                    - Lease
                    - Customized
                    type: string
                type: object
              kubeClientDriver:
                description: Whether the cluster asks for a certificate or a token for the hub's API server.
                enum:
                - csr
                - token
                type: string
              namespace:
                description: The namespace of the add-on's agent on the cluster.
                type: string
              registrations:
                description: The credentials that the cluster should request for the add-on's agent.
                items:
                  description: One credential of an add-on's agent.
                  properties:
                    signerName:
                      description: >-
                        The signer. `kubernetes.io/kube-apiserver-client` gives access to the hub's API
                        server.
                      maxLength: 571
                      minLength: 5
                      pattern: ^([a-z0-9][a-z0-9-]*[a-z0-9]\.)+[a-z]+\/[a-z0-9-\.]+$
                      type: string
                    subject:
                      description: The certificate's subject.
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
                  type: object
                type: array
              relatedObjects:
                description: Objects that help to understand this add-on.
                items:
                  description: Names any object.
                  properties:
                    group:
                      description: Its API group.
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
                  - group
                  - name
                  - resource
                  type: object
                type: array
              supportedConfigs:
                description: The kinds that `spec.configs` may name.
                items:
                  description: A kind of config.
                  properties:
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
        required:
        - spec
        title: ManagedClusterAddOn
        type: object
    served: true
    storage: false
    subresources:
      status: {}
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Available")].status
      name: Available
      type: string
    - jsonPath: .status.conditions[?(@.type=="Degraded")].status
      name: Degraded
      type: string
    - jsonPath: .status.conditions[?(@.type=="Progressing")].status
      name: Progressing
      type: string
    - jsonPath: .status.conditions[?(@.type=="Progressing")].reason
      name: Reason
      priority: 1
      type: string
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: >-
          An add-on on one cluster. It has the add-on's name, and lives in the cluster's
          namespace.
        properties:
          spec:
            description: What is special about the add-on on this cluster.
            properties:
              configs:
                description: Configs that replace the placement's and the defaults of their kinds.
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
            type: object
          status:
            description: |-
              The state of an add-on on a cluster. The manager, the add-on's own controller and the cluster's
              agent each write a part.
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
              conditions:
                description: Available, Configured, Progressing, ManifestApplied and others.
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
                description: The configs in force.
                items:
                  description: One config of an add-on on a cluster.
                  properties:
                    desiredConfig:
                      description: What the rollout has admitted this cluster to.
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
                      description: What the cluster last applied in full.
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
                    lastObservedGeneration:
                      description: The config's generation when it was last read.
                      format: int64
                      type: integer
                    resource:
                      description: The plural name of its kind.
                      minLength: 1
                      type: string
                  required:
                  - resource
                  type: object
                type: array
              healthCheck:
                description: Who decides whether the add-on is available.
                properties:
                  mode:
                    default: Lease
                    description: |-
                      With `Lease`, the cluster's agent watches a Lease that the add-on renews. With `Customized`,
                      a controller on the hub sets the condition.
                    enum:
                    - Lease
                    - Customized
                    type: string
                type: object
              namespace:
                description: The namespace of the add-on's agent on the cluster.
                type: string
              registrations:
                description: The credentials that the cluster should request for the add-on's agent.
                items:
                  description: One credential of an add-on's agent.
                  properties:
                    customSigner:
                      description: A certificate from another signer.
                      properties:
                        signerName:
                          description: The signer, such as `example.com/agents`.
                          maxLength: 571
                          minLength: 5
                          pattern: ^([a-z0-9][a-z0-9-]*[a-z0-9]\.)+[a-z]+\/[a-z0-9-\.]+$
                          type: string
                        subject:
                          description: The certificate's subject.
                          properties:
                            groups:
                              description: The organizations.
                              items:
                                type: string
                              type: array
                            organizationUnits:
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
                      type: object
                    kubeClient:
                      description: A credential for the hub's API server.
                      properties:
                        driver:
                          description: >-
                            Whether the cluster asks for a certificate or a token. The cluster's agent sets
                            it.
                          enum:
                          - csr
                          - token
                          type: string
                        subject:
                          description: Who the agent is on the hub.
                          properties:
                            groups:
                              description: Its groups.
                              items:
                                type: string
                              type: array
                            user:
                              description: Its user name.
                              type: string
                          type: object
                      type: object
                    type:
                      description: Which of the other fields applies.
                      enum:
                      - kubeClient
                      - customSigner
                      type: string
                  required:
                  - type
                  type: object
                type: array
              relatedObjects:
                description: Objects that help to understand this add-on.
                items:
                  description: Names any object.
                  properties:
                    group:
                      description: Its API group.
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
                  - group
                  - name
                  - resource
                  type: object
                type: array
              supportedConfigs:
                description: The kinds that `spec.configs` may name.
                items:
                  description: A kind of config.
                  properties:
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
        required:
        - spec
        title: ManagedClusterAddOn
        type: object
    served: true
    storage: true
    subresources:
      status: {}
