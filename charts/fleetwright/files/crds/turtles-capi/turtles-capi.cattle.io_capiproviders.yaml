apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  labels:
    app.kubernetes.io/part-of: fleetwright
  name: capiproviders.turtles-capi.cattle.io
spec:
  group: turtles-capi.cattle.io
  names:
    kind: CAPIProvider
    plural: capiproviders
    singular: capiprovider
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.type
      name: Type
      type: string
    - jsonPath: .status.name
      name: ProviderName
      type: string
    - jsonPath: .status.installedVersion
      name: InstalledVersion
      type: string
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.status=="False")].message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: A Cluster API provider, installed in this object's namespace.
        properties:
          metadata:
            type: object
          spec:
            description: Which provider to install, and how.
            properties:
              additionalDeployments:
                additionalProperties:
                  properties:
                    deployment:
                      description: Changes to its pods.
                      properties:
                        affinity:
                          description: Replaces the pod's.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        containers:
                          description: Changes to containers that the pod has.
                          items:
                            properties:
                              args:
                                additionalProperties:
                                  type: string
                                description: Flags to set, each with its dashes, and their values.
                                type: object
                              command:
                                description: Replaces the container's.
                                items:
                                  type: string
                                type: array
                              env:
                                description: Added, in place of any of the same name.
                                items:
                                  properties:
                                    name:
                                      description: The variable.
                                      type: string
                                    value:
                                      description: Its value.
                                      type: string
                                    valueFrom:
                                      description: Where its value is, as in a pod.
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                  required:
                                  - name
                                  type: object
                                type: array
                              imageUrl:
                                description: The whole image reference. ClusterctlConfig does not rewrite it.
                                type: string
                              name:
                                description: The container to change.
                                type: string
                              resources:
                                description: Replace the container's.
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                            required:
                            - name
                            type: object
                          type: array
                        imagePullSecrets:
                          description: Replace the pod's.
                          items:
                            properties:
                              name:
                                default: ""
                                description: The Secret.
                                type: string
                            type: object
                            x-kubernetes-map-type: atomic
                          type: array
                        nodeSelector:
                          additionalProperties:
                            type: string
                          description: Replaces the pod's.
                          type: object
                        replicas:
                          description: How many pods run.
                          minimum: 0.0
                          type: integer
                        serviceAccountName:
                          description: Replaces the pod's.
                          type: string
                        tolerations:
                          description: Replace the pod's.
                          items:
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          type: array
                      type: object
                    manager:
                      description: Flags of its container `manager`, else of its first.
                      properties:
                        additionalArgs:
                          additionalProperties:
                            type: string
                          description: Flags that the container lacks, and their values.
                          type: object
                        cacheNamespace:
                          description: Sets --namespace.
                          type: string
                        controller:
                          description: Settings of its controllers.
                          properties:
                            cacheSyncTimeout:
                              description: Has no effect.
                              format: int64
                              type: integer
                            groupKindConcurrency:
                              additionalProperties:
                                type: integer
                              description: Sets --<kind>-concurrency for each kind.
                              type: object
                            recoverPanic:
                              description: Has no effect.
                              type: boolean
                          type: object
                        featureGates:
                          additionalProperties:
                            type: boolean
                          description: Merged into --feature-gates.
                          type: object
                        gracefulShutDown:
                          description: Has no effect.
                          type: string
                        health:
                          description: Its probes.
                          properties:
                            healthProbeBindAddress:
                              description: Sets --health-addr.
                              type: string
                            livenessEndpointName:
                              description: The liveness probe's path, without the slash.
                              type: string
                            readinessEndpointName:
                              description: The readiness probe's path, without the slash.
                              type: string
                          type: object
                        leaderElection:
                          description: Its leader election.
                          properties:
                            leaderElect:
                              description: Sets --leader-elect. The other fields count only if it is true.
                              type: boolean
                            leaseDuration:
                              description: Sets --leader-elect-lease-duration.
                              type: string
                            renewDeadline:
                              description: Sets --leader-elect-renew-deadline.
                              type: string
                            resourceLock:
                              description: Has no effect.
                              type: string
                            resourceName:
                              description: The part of --leader-election-id after the slash.
                              type: string
                            resourceNamespace:
                              description: The part of --leader-election-id before the slash.
                              type: string
                            retryPeriod:
                              description: Sets --leader-elect-retry-period.
                              type: string
                          required:
                          - leaderElect
                          - leaseDuration
                          - renewDeadline
                          - retryPeriod
                          - resourceNamespace
                          - resourceName
                          - resourceLock
                          type: object
                        maxConcurrentReconciles:
                          description: Sets --max-concurrent-reconciles.
                          minimum: 1.0
                          type: integer
                        metrics:
                          description: Its metrics server.
                          properties:
                            bindAddress:
                              description: Sets --metrics-bind-addr.
                              type: string
                            diagnosticsAddress:
                              description: Sets --diagnostics-address.
                              type: string
                            insecureDiagnostics:
                              description: If true, sets --insecure-diagnostics.
                              type: boolean
                          type: object
                        profilerAddress:
                          description: Sets --profiler-address.
                          type: string
                        syncPeriod:
                          description: Sets --sync-period. A duration such as 10m.
                          type: string
                        verbosity:
                          default: 1
                          description: Sets --v, unless it is 1.
                          minimum: 0.0
                          type: integer
                        webhook:
                          description: Its webhook server.
                          properties:
                            certDir:
                              description: Sets --webhook-cert-dir.
                              type: string
                            host:
                              description: Sets --webhook-host.
                              type: string
                            port:
                              description: Sets --webhook-port.
                              type: integer
                          type: object
                      type: object
                  type: object
                description: Changes to the other Deployments, by name.
                type: object
              additionalManifests:
                description: A ConfigMap whose key `manifests` is added to the release.
                properties:
                  name:
                    description: Its name.
                    type: string
                  namespace:
                    description: "Its namespace. Unset: this object's."
                    type: string
                required:
                - name
                type: object
              configSecret:
                description: "The Secret that holds the variables, created if missing. Unset: named like this object."
                properties:
                  name:
                    description: Its name.
                    type: string
                  namespace:
                    description: "Ignored: the Secret is always in this object's namespace."
                    type: string
                required:
                - name
                type: object
              credentials:
                description: A Rancher cloud credential to turn into variables.
                maxProperties: 1
                minProperties: 1
                properties:
                  rancherCloudCredential:
                    description: The name that Rancher shows for it.
                    type: string
                  rancherCloudCredentialNamespaceName:
                    description: Its Secret, as NAMESPACE:NAME.
                    type: string
                type: object
                x-kubernetes-map-type: atomic
                x-kubernetes-validations:
                - message: write rancherCloudCredentialNamespaceName as NAMESPACE:NAME
                  rule: "!has(self.rancherCloudCredentialNamespaceName) || self.rancherCloudCredentialNamespaceName.matches('^.+:.+$')"
              deployment:
                description: Changes to the provider's main Deployment.
                properties:
                  affinity:
                    description: Replaces the pod's.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  containers:
                    description: Changes to containers that the pod has.
                    items:
                      properties:
                        args:
                          additionalProperties:
                            type: string
                          description: Flags to set, each with its dashes, and their values.
                          type: object
                        command:
                          description: Replaces the container's.
                          items:
                            type: string
                          type: array
                        env:
                          description: Added, in place of any of the same name.
                          items:
                            properties:
                              name:
                                description: The variable.
                                type: string
                              value:
                                description: Its value.
                                type: string
                              valueFrom:
                                description: Where its value is, as in a pod.
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                            required:
                            - name
                            type: object
                          type: array
                        imageUrl:
                          description: The whole image reference. ClusterctlConfig does not rewrite it.
                          type: string
                        name:
                          description: The container to change.
                          type: string
                        resources:
                          description: Replace the container's.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                      required:
                      - name
                      type: object
                    type: array
                  imagePullSecrets:
                    description: Replace the pod's.
                    items:
                      properties:
                        name:
                          default: ""
                          description: The Secret.
                          type: string
                      type: object
                      x-kubernetes-map-type: atomic
                    type: array
                  nodeSelector:
                    additionalProperties:
                      type: string
                    description: Replaces the pod's.
                    type: object
                  replicas:
                    description: How many pods run.
                    minimum: 0.0
                    type: integer
                  serviceAccountName:
                    description: Replaces the pod's.
                    type: string
                  tolerations:
                    description: Replace the pod's.
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                type: object
              enableAutomaticUpdate:
                description: Raise the version to the one that ClusterctlConfig pins.
                type: boolean
              features:
                description: Three common variables. Without this all are true; in it, false if left out.
                properties:
                  clusterResourceSet:
                    description: Sets EXP_CLUSTER_RESOURCE_SET.
                    type: boolean
                  clusterTopology:
                    description: Sets CLUSTER_TOPOLOGY.
                    type: boolean
                  machinePool:
                    description: Sets EXP_MACHINE_POOL.
                    type: boolean
                type: object
              fetchConfig:
                description: "Where releases are. Unset: as in ClusterctlConfig, else a known project."
                properties:
                  oci:
                    description: An OCI artifact. Without a tag, the version is the tag.
                    type: string
                  selector:
                    description: ConfigMaps in this object's namespace, one for each version.
                    properties:
                      matchExpressions:
                        description: All must hold.
                        items:
                          properties:
                            key:
                              description: The label.
                              type: string
                            operator:
                              description: In, NotIn, Exists or DoesNotExist.
                              type: string
                            values:
                              description: For In and NotIn.
                              items:
                                type: string
                              type: array
                          required:
                          - key
                          - operator
                          type: object
                        type: array
                      matchLabels:
                        additionalProperties:
                          type: string
                        description: Labels that they must have.
                        type: object
                    type: object
                    x-kubernetes-map-type: atomic
                  url:
                    description: The components file of a release on GitHub, GitLab or a web server.
                    type: string
                type: object
                x-kubernetes-validations:
                - message: fetchConfig needs exactly one of url, oci and selector
                  rule: "[has(self.oci), has(self.url), has(self.selector)].exists_one(x,x)"
              manager:
                description: Flags of the main Deployment's container `manager`, else of its first.
                properties:
                  additionalArgs:
                    additionalProperties:
                      type: string
                    description: Flags that the container lacks, and their values.
                    type: object
                  cacheNamespace:
                    description: Sets --namespace.
                    type: string
                  controller:
                    description: Settings of its controllers.
                    properties:
                      cacheSyncTimeout:
                        description: Has no effect.
                        format: int64
                        type: integer
                      groupKindConcurrency:
                        additionalProperties:
                          type: integer
                        description: Sets --<kind>-concurrency for each kind.
                        type: object
                      recoverPanic:
                        description: Has no effect.
                        type: boolean
                    type: object
                  featureGates:
                    additionalProperties:
                      type: boolean
                    description: Merged into --feature-gates.
                    type: object
                  gracefulShutDown:
                    description: Has no effect.
                    type: string
                  health:
                    description: Its probes.
                    properties:
                      healthProbeBindAddress:
                        description: Sets --health-addr.
                        type: string
                      livenessEndpointName:
                        description: The liveness probe's path, without the slash.
                        type: string
                      readinessEndpointName:
                        description: The readiness probe's path, without the slash.
                        type: string
                    type: object
                  leaderElection:
                    description: Its leader election.
                    properties:
                      leaderElect:
                        description: Sets --leader-elect. The other fields count only if it is true.
                        type: boolean
                      leaseDuration:
                        description: Sets --leader-elect-lease-duration.
                        type: string
                      renewDeadline:
                        description: Sets --leader-elect-renew-deadline.
                        type: string
                      resourceLock:
                        description: Has no effect.
                        type: string
                      resourceName:
                        description: The part of --leader-election-id after the slash.
                        type: string
                      resourceNamespace:
                        description: The part of --leader-election-id before the slash.
                        type: string
                      retryPeriod:
                        description: Sets --leader-elect-retry-period.
                        type: string
                    required:
                    - leaderElect
                    - leaseDuration
                    - renewDeadline
                    - retryPeriod
                    - resourceNamespace
                    - resourceName
                    - resourceLock
                    type: object
                  maxConcurrentReconciles:
                    description: Sets --max-concurrent-reconciles.
                    minimum: 1.0
                    type: integer
                  metrics:
                    description: Its metrics server.
                    properties:
                      bindAddress:
                        description: Sets --metrics-bind-addr.
                        type: string
                      diagnosticsAddress:
                        description: Sets --diagnostics-address.
                        type: string
                      insecureDiagnostics:
                        description: If true, sets --insecure-diagnostics.
                        type: boolean
                    type: object
                  profilerAddress:
                    description: Sets --profiler-address.
                    type: string
                  syncPeriod:
                    description: Sets --sync-period. A duration such as 10m.
                    type: string
                  verbosity:
                    default: 1
                    description: Sets --v, unless it is 1.
                    minimum: 0.0
                    type: integer
                  webhook:
                    description: Its webhook server.
                    properties:
                      certDir:
                        description: Sets --webhook-cert-dir.
                        type: string
                      host:
                        description: Sets --webhook-host.
                        type: string
                      port:
                        description: Sets --webhook-port.
                        type: integer
                    type: object
                type: object
              manifestPatches:
                description: Merge patches in YAML, each for the kind and name that it holds.
                items:
                  type: string
                type: array
              name:
                description: "The provider, such as aws. Unset: this object's name."
                type: string
              patches:
                description: Patches with a target, applied in order.
                items:
                  properties:
                    patch:
                      description: "YAML or JSON: a list is a JSON patch, and a map is a merge patch."
                      type: string
                    target:
                      description: The objects to patch. What is left out matches all.
                      properties:
                        group:
                          description: Their API group.
                          type: string
                        kind:
                          description: Their kind.
                          type: string
                        labelSelector:
                          description: Their labels, as for kubectl --selector.
                          type: string
                        name:
                          description: Their name.
                          type: string
                        namespace:
                          description: Their namespace.
                          type: string
                        version:
                          description: Their API version, without the group.
                          type: string
                      type: object
                  type: object
                type: array
              type:
                description: core, bootstrap, controlPlane, infrastructure, addon, ipam or runtimeextension.
                type: string
              variables:
                additionalProperties:
                  type: string
                description: Values for the release's ${NAME}s. They show in the status.
                type: object
              version:
                description: "The release, such as v1.2.3. Unset: the newest, which is then written here."
                type: string
            required:
            - type
            type: object
            x-kubernetes-validations:
            - message: version must look like v1.2.3 or v1.2.3-rc.1; leave it out for the newest
              rule: "!has(self.version) || self.version.matches(r\"\"\"^v([0-9]+)\\.([0-9]+)\\.([0-9]+)(?:-([0-9A-Za-z-]+(?:\\.[0-9A-Za-z-]+)*))?(?:\\+[0-9A-Za-z-]+)?$\"\"\")"
            - message: use patches or manifestPatches, not both
              rule: "!(has(self.manifestPatches) && has(self.patches))"
          status:
            default: {}
            description: What is installed.
            properties:
              conditions:
                description: The outcome of each step.
                items:
                  properties:
                    lastTransitionTime:
                      description: When the status last changed.
                      format: date-time
                      type: string
                    message:
                      description: Why, for people.
                      type: string
                    observedGeneration:
                      description: The generation that it describes.
                      format: int64
                      type: integer
                    reason:
                      description: Why, in one word for programs.
                      type: string
                    severity:
                      description: How bad a False is. Only older controllers set it.
                      type: string
                    status:
                      description: True, False or Unknown.
                      type: string
                    type:
                      description: What the condition is about.
                      type: string
                  required:
                  - lastTransitionTime
                  - status
                  - type
                  type: object
                type: array
              contract:
                description: The Cluster API contract of that release.
                type: string
              installedVersion:
                description: The release that was last applied in full.
                type: string
              name:
                description: The provider.
                type: string
              observedGeneration:
                description: The generation that this describes.
                format: int64
                type: integer
              phase:
                default: Pending
                description: Pending, Provisioning, Ready or Failed.
                type: string
              variables:
                additionalProperties:
                  type: string
                default:
                  CLUSTER_TOPOLOGY: "true"
                  EXP_CLUSTER_RESOURCE_SET: "true"
                  EXP_MACHINE_POOL: "true"
                description: Those in force, except for credentials.
                type: object
            type: object
        type: object
        x-kubernetes-validations:
        - message: spec.type is required
          rule: has(self.spec.type)
    served: true
    storage: true
    subresources:
      status: {}
