apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  labels:
    app.kubernetes.io/part-of: fleetwright
    cluster.x-k8s.io/v1beta1: v1alpha1_v1beta1
    cluster.x-k8s.io/v1beta2: v1beta2
    clusterctl.cluster.x-k8s.io: ""
  name: rke2configs.bootstrap.cluster.x-k8s.io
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
  group: bootstrap.cluster.x-k8s.io
  names:
    kind: RKE2Config
    plural: rke2configs
    singular: rke2config
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .metadata.labels['cluster\.x-k8s\.io/cluster-name']
      name: Cluster
      type: string
    - jsonPath: .status.ready
      name: Ready
      type: boolean
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: How one machine installs RKE2 and joins its cluster.
        properties:
          metadata:
            type: object
          spec:
            description: The machine's settings.
            properties:
              agentConfig:
                description: Settings for any node.
                properties:
                  additionalUserData:
                    description: Merged into the bootstrap data.
                    properties:
                      config:
                        description: A cloud-config document, or a Butane one with Ignition.
                        type: string
                      data:
                        additionalProperties:
                          type: string
                        description: Top-level cloud-config keys, each with its value as YAML.
                        type: object
                      strict:
                        description: Makes errors of Butane's warnings.
                        type: boolean
                    type: object
                    x-kubernetes-validations:
                    - message: set config or data, not both
                      rule: "!has(self.data) || !has(self.config)"
                  airGapped:
                    description: Installs from /opt/rke2-artifacts, and downloads nothing.
                    type: boolean
                  cisProfile:
                    description: The CIS benchmark to harden for.
                    enum:
                    - cis
                    - cis-1.23
                    - cis-1.5
                    - cis-1.6
                    type: string
                  containerRuntimeEndpoint:
                    description: The socket of a runtime to use in place of RKE2's own.
                    type: string
                  dataDir:
                    description: Where RKE2 keeps its state.
                    type: string
                  enableContainerdSElinux:
                    description: Turns on SELinux in containerd.
                    type: boolean
                  format:
                    description: Of the bootstrap data. cloud-config by default.
                    enum:
                    - cloud-config
                    - ignition
                    type: string
                  imageCredentialProviderConfigMap:
                    description: >-
                      A ConfigMap with the keys credential-config.yaml and
                      credential-provider-binaries.
                    properties:
                      apiVersion:
                        description: Its group and version.
                        type: string
                      fieldPath:
                        description: Unused.
                        type: string
                      kind:
                        description: Its kind.
                        type: string
                      name:
                        description: Its name.
                        type: string
                      namespace:
                        description: Its namespace. Ours by default.
                        type: string
                      resourceVersion:
                        description: Unused.
                        type: string
                      uid:
                        description: Unused.
                        type: string
                    type: object
                    x-kubernetes-map-type: atomic
                  kubeProxy:
                    description: Settings for kube-proxy.
                    properties:
                      extraArgs:
                        description: More flags, each as name=value.
                        items:
                          type: string
                        type: array
                      extraEnv:
                        additionalProperties:
                          type: string
                        description: More environment variables.
                        type: object
                      extraMounts:
                        additionalProperties:
                          type: string
                        description: More mounts, from a path on the host to one in the container.
                        type: object
                      overrideImage:
                        description: Another image to run.
                        type: string
                    type: object
                  kubelet:
                    description: Settings for the kubelet. Only extraArgs counts.
                    properties:
                      extraArgs:
                        description: More flags, each as name=value.
                        items:
                          type: string
                        type: array
                      extraEnv:
                        additionalProperties:
                          type: string
                        description: More environment variables.
                        type: object
                      extraMounts:
                        additionalProperties:
                          type: string
                        description: More mounts, from a path on the host to one in the container.
                        type: object
                      overrideImage:
                        description: Another image to run.
                        type: string
                    type: object
                  kubeletPath:
                    description: Another kubelet binary to run.
                    type: string
                  loadBalancerPort:
                    description: The local port of the node's balancer for the servers.
                    type: integer
                  nodeAnnotations:
                    additionalProperties:
                      type: string
                    description: Added to a server's Node.
                    type: object
                  nodeLabels:
                    description: The Node's labels, each as key=value.
                    items:
                      type: string
                    type: array
                  nodeName:
                    description: "Unused: a Node is named after its host."
                    type: string
                  nodeTaints:
                    description: The Node's taints, each as key=value:effect.
                    items:
                      type: string
                    type: array
                  ntp:
                    description: How the clock is set.
                    properties:
                      enabled:
                        description: "Unused: naming servers turns NTP on."
                        type: boolean
                      servers:
                        description: The time servers.
                        items:
                          type: string
                        type: array
                    type: object
                  protectKernelDefaults:
                    description: Makes the kubelet fail rather than change kernel settings.
                    type: boolean
                  resolvConf:
                    description: A ConfigMap whose key resolv.conf the kubelet is to use.
                    properties:
                      apiVersion:
                        description: Its group and version.
                        type: string
                      fieldPath:
                        description: Unused.
                        type: string
                      kind:
                        description: Its kind.
                        type: string
                      name:
                        description: Its name.
                        type: string
                      namespace:
                        description: Its namespace. Ours by default.
                        type: string
                      resourceVersion:
                        description: Unused.
                        type: string
                      uid:
                        description: Unused.
                        type: string
                    type: object
                    x-kubernetes-map-type: atomic
                  runtimeImage:
                    description: Another image to take containerd and the kubelet from.
                    type: string
                  snapshotter:
                    description: containerd's snapshotter.
                    type: string
                  systemDefaultRegistry:
                    description: The registry of RKE2's own images.
                    type: string
                  version:
                    description: >-
                      The RKE2 release, such as v1.30.8+rke2r1. It counts where a Machine's version
                      names none.
                    type: string
                type: object
              files:
                description: More files to write.
                items:
                  properties:
                    content:
                      description: What it holds.
                      type: string
                    contentFrom:
                      description: Where its content is, in place of content.
                      properties:
                        secret:
                          description: A Secret.
                          properties:
                            key:
                              description: The key that holds the content.
                              type: string
                            name:
                              description: Its name.
                              type: string
                          required:
                          - key
                          - name
                          type: object
                      type: object
                    encoding:
                      description: How the content is encoded.
                      enum:
                      - base64
                      - gzip
                      - gzip+base64
                      type: string
                    owner:
                      description: As in root:root.
                      type: string
                    path:
                      description: Where it goes.
                      type: string
                    permissions:
                      description: In octal, as in 0640.
                      type: string
                  required:
                  - path
                  type: object
                type: array
              postRKE2Commands:
                description: Shell commands to run after RKE2 has started.
                items:
                  type: string
                type: array
              preRKE2Commands:
                description: Shell commands to run before RKE2 is installed.
                items:
                  type: string
                type: array
              privateRegistriesConfig:
                description: What containerd is told about registries.
                properties:
                  configs:
                    additionalProperties:
                      properties:
                        authSecret:
                          description: A Secret with username and password, or with identity-token.
                          properties:
                            apiVersion:
                              description: Its group and version.
                              type: string
                            fieldPath:
                              description: Unused.
                              type: string
                            kind:
                              description: Its kind.
                              type: string
                            name:
                              description: Its name.
                              type: string
                            namespace:
                              description: Its namespace. Ours by default.
                              type: string
                            resourceVersion:
                              description: Unused.
                              type: string
                            uid:
                              description: Unused.
                              type: string
                          type: object
                          x-kubernetes-map-type: atomic
                        tls:
                          description: How the connection is secured.
                          properties:
                            insecureSkipVerify:
                              description: Trusts any certificate.
                              type: boolean
                            tlsConfigSecret:
                              description: A Secret with the keys tls.crt, tls.key and ca.crt.
                              properties:
                                apiVersion:
                                  description: Its group and version.
                                  type: string
                                fieldPath:
                                  description: Unused.
                                  type: string
                                kind:
                                  description: Its kind.
                                  type: string
                                name:
                                  description: Its name.
                                  type: string
                                namespace:
                                  description: Its namespace. Ours by default.
                                  type: string
                                resourceVersion:
                                  description: Unused.
                                  type: string
                                uid:
                                  description: Unused.
                                  type: string
                              type: object
                              x-kubernetes-map-type: atomic
                          type: object
                      type: object
                    description: Credentials and TLS, by host.
                    type: object
                  mirrors:
                    additionalProperties:
                      properties:
                        endpoint:
                          description: URLs to try, in order.
                          items:
                            type: string
                          type: array
                        rewrite:
                          additionalProperties:
                            type: string
                          description: From a regular expression for a repository to its replacement.
                          type: object
                      type: object
                    description: Mirrors, by the registry that they stand in for.
                    type: object
                type: object
            type: object
          status:
            description: Whether its bootstrap data exists.
            properties:
              conditions:
                description: What holds, and why.
                items:
                  properties:
                    lastTransitionTime:
                      description: When the status last changed.
                      format: date-time
                      type: string
                    message:
                      description: Why, for people.
                      type: string
                    reason:
                      description: Why, in one word for programs.
                      type: string
                    severity:
                      description: Error, Warning or Info, if it does not.
                      type: string
                    status:
                      description: Whether it holds.
                      type: string
                    type:
                      description: What the condition is about.
                      type: string
                  required:
                  - status
                  - type
                  type: object
                type: array
              dataSecretName:
                description: The Secret with the bootstrap data.
                type: string
              failureMessage:
                description: Unused.
                type: string
              failureReason:
                description: Unused.
                type: string
              observedGeneration:
                description: The generation that this describes.
                format: int64
                type: integer
              ready:
                description: Whether the bootstrap data exists.
                type: boolean
            type: object
        type: object
    served: true
    storage: false
    subresources:
      status: {}
  - additionalPrinterColumns:
    - jsonPath: .metadata.labels['cluster\.x-k8s\.io/cluster-name']
      name: Cluster
      type: string
    - jsonPath: .status.ready
      name: Ready
      type: boolean
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: How one machine installs RKE2 and joins its cluster.
        properties:
          metadata:
            type: object
          spec:
            description: The machine's settings.
            properties:
              agentConfig:
                description: Settings for any node.
                properties:
                  additionalUserData:
                    description: Merged into the bootstrap data.
                    properties:
                      config:
                        description: A cloud-config document, or a Butane one with Ignition.
                        type: string
                      data:
                        additionalProperties:
                          type: string
                        description: Top-level cloud-config keys, each with its value as YAML.
                        type: object
                      strict:
                        description: Makes errors of Butane's warnings.
                        type: boolean
                    type: object
                    x-kubernetes-validations:
                    - message: set config or data, not both
                      rule: "!has(self.data) || !has(self.config)"
                  airGapped:
                    description: Installs from /opt/rke2-artifacts, and downloads nothing.
                    type: boolean
                  airGappedChecksum:
                    description: The SHA-256 that the artifacts' list of checksums must have.
                    type: string
                  cisProfile:
                    description: The CIS benchmark to harden for.
                    enum:
                    - cis
                    - cis-1.23
                    - cis-1.5
                    - cis-1.6
                    type: string
                  containerRuntimeEndpoint:
                    description: The socket of a runtime to use in place of RKE2's own.
                    type: string
                  dataDir:
                    description: Where RKE2 keeps its state.
                    type: string
                  enableContainerdSElinux:
                    description: Turns on SELinux in containerd.
                    type: boolean
                  format:
                    description: Of the bootstrap data. cloud-config by default.
                    enum:
                    - cloud-config
                    - ignition
                    type: string
                  imageCredentialProviderConfigMap:
                    description: >-
                      A ConfigMap with the keys credential-config.yaml and
                      credential-provider-binaries.
                    properties:
                      apiVersion:
                        description: Its group and version.
                        type: string
                      fieldPath:
                        description: Unused.
                        type: string
                      kind:
                        description: Its kind.
                        type: string
                      name:
                        description: Its name.
                        type: string
                      namespace:
                        description: Its namespace. Ours by default.
                        type: string
                      resourceVersion:
                        description: Unused.
                        type: string
                      uid:
                        description: Unused.
                        type: string
                    type: object
                    x-kubernetes-map-type: atomic
                  kubeProxy:
                    description: Settings for kube-proxy.
                    properties:
                      extraArgs:
                        description: More flags, each as name=value.
                        items:
                          type: string
                        type: array
                      extraEnv:
                        additionalProperties:
                          type: string
                        description: More environment variables.
                        type: object
                      extraMounts:
                        additionalProperties:
                          type: string
                        description: More mounts, from a path on the host to one in the container.
                        type: object
                      overrideImage:
                        description: Another image to run.
                        type: string
                    type: object
                  kubelet:
                    description: Settings for the kubelet. Only extraArgs counts.
                    properties:
                      extraArgs:
                        description: More flags, each as name=value.
                        items:
                          type: string
                        type: array
                      extraEnv:
                        additionalProperties:
                          type: string
                        description: More environment variables.
                        type: object
                      extraMounts:
                        additionalProperties:
                          type: string
                        description: More mounts, from a path on the host to one in the container.
                        type: object
                      overrideImage:
                        description: Another image to run.
                        type: string
                    type: object
                  kubeletPath:
                    description: Another kubelet binary to run.
                    type: string
                  loadBalancerPort:
                    description: The local port of the node's balancer for the servers.
                    type: integer
                  nodeAnnotations:
                    additionalProperties:
                      type: string
                    description: Added to a server's Node.
                    type: object
                  nodeLabels:
                    description: The Node's labels, each as key=value.
                    items:
                      type: string
                    type: array
                  nodeName:
                    description: "Unused: a Node is named after its host."
                    type: string
                  nodeTaints:
                    description: The Node's taints, each as key=value:effect.
                    items:
                      type: string
                    type: array
                  ntp:
                    description: How the clock is set.
                    properties:
                      enabled:
                        description: "Unused: naming servers turns NTP on."
                        type: boolean
                      servers:
                        description: The time servers.
                        items:
                          type: string
                        type: array
                    type: object
                  podSecurityAdmissionConfigFile:
                    description: The path of a Pod Security admission configuration.
                    type: string
                  protectKernelDefaults:
                    description: Makes the kubelet fail rather than change kernel settings.
                    type: boolean
                  resolvConf:
                    description: A ConfigMap whose key resolv.conf the kubelet is to use.
                    properties:
                      apiVersion:
                        description: Its group and version.
                        type: string
                      fieldPath:
                        description: Unused.
                        type: string
                      kind:
                        description: Its kind.
                        type: string
                      name:
                        description: Its name.
                        type: string
                      namespace:
                        description: Its namespace. Ours by default.
                        type: string
                      resourceVersion:
                        description: Unused.
                        type: string
                      uid:
                        description: Unused.
                        type: string
                    type: object
                    x-kubernetes-map-type: atomic
                  runtimeImage:
                    description: Another image to take containerd and the kubelet from.
                    type: string
                  snapshotter:
                    description: containerd's snapshotter.
                    type: string
                  systemDefaultRegistry:
                    description: The registry of RKE2's own images.
                    type: string
                  version:
                    description: >-
                      The RKE2 release, such as v1.30.8+rke2r1. It counts where a Machine's version
                      names none.
                    type: string
                type: object
              files:
                description: More files to write.
                items:
                  properties:
                    content:
                      description: What it holds.
                      type: string
                    contentFrom:
                      description: Where its content is, in place of content.
                      properties:
                        configMap:
                          description: A ConfigMap.
                          properties:
                            key:
                              description: The key that holds the content.
                              type: string
                            name:
                              description: Its name.
                              type: string
                            namespace:
                              description: Its namespace. Ours by default.
                              type: string
                          required:
                          - key
                          - name
                          type: object
                        secret:
                          description: A Secret.
                          properties:
                            key:
                              description: The key that holds the content.
                              type: string
                            name:
                              description: Its name.
                              type: string
                            namespace:
                              description: Its namespace. Ours by default.
                              type: string
                          required:
                          - key
                          - name
                          type: object
                      type: object
                      x-kubernetes-validations:
                      - message: set secret or configMap, not both
                        rule: "!(has(self.secret) && has(self.configMap))"
                    encoding:
                      description: How the content is encoded.
                      enum:
                      - base64
                      - gzip
                      - gzip+base64
                      type: string
                    owner:
                      description: As in root:root.
                      type: string
                    path:
                      description: Where it goes.
                      type: string
                    permissions:
                      description: In octal, as in 0640.
                      type: string
                  required:
                  - path
                  type: object
                type: array
              gzipUserData:
                description: Compresses the bootstrap data.
                type: boolean
              postRKE2Commands:
                description: Shell commands to run after RKE2 has started.
                items:
                  type: string
                type: array
              preRKE2Commands:
                description: Shell commands to run before RKE2 is installed.
                items:
                  type: string
                type: array
              privateRegistriesConfig:
                description: What containerd is told about registries.
                properties:
                  configs:
                    additionalProperties:
                      properties:
                        authSecret:
                          description: A Secret with username and password, or with identity-token.
                          properties:
                            apiVersion:
                              description: Its group and version.
                              type: string
                            fieldPath:
                              description: Unused.
                              type: string
                            kind:
                              description: Its kind.
                              type: string
                            name:
                              description: Its name.
                              type: string
                            namespace:
                              description: Its namespace. Ours by default.
                              type: string
                            resourceVersion:
                              description: Unused.
                              type: string
                            uid:
                              description: Unused.
                              type: string
                          type: object
                          x-kubernetes-map-type: atomic
                        tls:
                          description: How the connection is secured.
                          properties:
                            insecureSkipVerify:
                              description: Trusts any certificate.
                              type: boolean
                            tlsConfigSecret:
                              description: A Secret with the keys tls.crt, tls.key and ca.crt.
                              properties:
                                apiVersion:
                                  description: Its group and version.
                                  type: string
                                fieldPath:
                                  description: Unused.
                                  type: string
                                kind:
                                  description: Its kind.
                                  type: string
                                name:
                                  description: Its name.
                                  type: string
                                namespace:
                                  description: Its namespace. Ours by default.
                                  type: string
                                resourceVersion:
                                  description: Unused.
                                  type: string
                                uid:
                                  description: Unused.
                                  type: string
                              type: object
                              x-kubernetes-map-type: atomic
                          type: object
                      type: object
                    description: Credentials and TLS, by host.
                    type: object
                  mirrors:
                    additionalProperties:
                      properties:
                        endpoint:
                          description: URLs to try, in order.
                          items:
                            type: string
                          type: array
                        rewrite:
                          additionalProperties:
                            type: string
                          description: From a regular expression for a repository to its replacement.
                          type: object
                      type: object
                    description: Mirrors, by the registry that they stand in for.
                    type: object
                type: object
            type: object
          status:
            description: Whether its bootstrap data exists.
            properties:
              conditions:
                description: What holds, and why.
                items:
                  properties:
                    lastTransitionTime:
                      description: When the status last changed.
                      format: date-time
                      type: string
                    message:
                      description: Why, for people.
                      type: string
                    reason:
                      description: Why, in one word for programs.
                      type: string
                    severity:
                      description: Error, Warning or Info, if it does not.
                      type: string
                    status:
                      description: Whether it holds.
                      type: string
                    type:
                      description: What the condition is about.
                      type: string
                  required:
                  - status
                  - type
                  type: object
                type: array
              dataSecretName:
                description: The Secret with the bootstrap data.
                type: string
              failureMessage:
                description: Unused.
                type: string
              failureReason:
                description: Unused.
                type: string
              observedGeneration:
                description: The generation that this describes.
                format: int64
                type: integer
              ready:
                description: Whether the bootstrap data exists.
                type: boolean
              v1beta2:
                description: Fields that v1beta2 has in place of the older ones.
                properties:
                  conditions:
                    description: What holds, and why.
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
                type: object
            type: object
        type: object
    served: true
    storage: false
    subresources:
      status: {}
  - additionalPrinterColumns:
    - jsonPath: .metadata.labels['cluster\.x-k8s\.io/cluster-name']
      name: Cluster
      type: string
    - jsonPath: .status.initialization.dataSecretCreated
      name: Ready
      type: boolean
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1beta2
    schema:
      openAPIV3Schema:
        description: How one machine installs RKE2 and joins its cluster.
        properties:
          metadata:
            type: object
          spec:
            description: The machine's settings.
            properties:
              agentConfig:
                description: Settings for any node.
                properties:
                  additionalUserData:
                    description: Merged into the bootstrap data.
                    properties:
                      config:
                        description: A cloud-config document, or a Butane one with Ignition.
                        type: string
                      data:
                        additionalProperties:
                          type: string
                        description: Top-level cloud-config keys, each with its value as YAML.
                        type: object
                      strict:
                        description: Makes errors of Butane's warnings.
                        type: boolean
                    type: object
                    x-kubernetes-validations:
                    - message: set config or data, not both
                      rule: "!has(self.data) || !has(self.config)"
                  airGapped:
                    description: Installs from /opt/rke2-artifacts, and downloads nothing.
                    type: boolean
                  airGappedChecksum:
                    description: The SHA-256 that the artifacts' list of checksums must have.
                    type: string
                  cisProfile:
                    description: The CIS benchmark to harden for.
                    enum:
                    - cis
                    - cis-1.23
                    - cis-1.5
                    - cis-1.6
                    type: string
                  containerRuntimeEndpoint:
                    description: The socket of a runtime to use in place of RKE2's own.
                    type: string
                  dataDir:
                    description: Where RKE2 keeps its state.
                    type: string
                  enableContainerdSElinux:
                    description: Turns on SELinux in containerd.
                    type: boolean
                  format:
                    description: Of the bootstrap data. cloud-config by default.
                    enum:
                    - cloud-config
                    - ignition
                    type: string
                  imageCredentialProviderConfigMap:
                    description: >-
                      A ConfigMap with the keys credential-config.yaml and
                      credential-provider-binaries.
                    properties:
                      apiVersion:
                        description: Its group and version.
                        type: string
                      fieldPath:
                        description: Unused.
                        type: string
                      kind:
                        description: Its kind.
                        type: string
                      name:
                        description: Its name.
                        type: string
                      namespace:
                        description: Its namespace. Ours by default.
                        type: string
                      resourceVersion:
                        description: Unused.
                        type: string
                      uid:
                        description: Unused.
                        type: string
                    type: object
                    x-kubernetes-map-type: atomic
                  kubeProxy:
                    description: Settings for kube-proxy.
                    properties:
                      extraArgs:
                        description: More flags, each as name=value.
                        items:
                          type: string
                        type: array
                      extraEnv:
                        additionalProperties:
                          type: string
                        description: More environment variables.
                        type: object
                      extraMounts:
                        additionalProperties:
                          type: string
                        description: More mounts, from a path on the host to one in the container.
                        type: object
                      overrideImage:
                        description: Another image to run.
                        type: string
                    type: object
                  kubelet:
                    description: Settings for the kubelet. Only extraArgs counts.
                    properties:
                      extraArgs:
                        description: More flags, each as name=value.
                        items:
                          type: string
                        type: array
                      extraEnv:
                        additionalProperties:
                          type: string
                        description: More environment variables.
                        type: object
                      extraMounts:
                        additionalProperties:
                          type: string
                        description: More mounts, from a path on the host to one in the container.
                        type: object
                      overrideImage:
                        description: Another image to run.
                        type: string
                    type: object
                  kubeletPath:
                    description: Another kubelet binary to run.
                    type: string
                  loadBalancerPort:
                    description: The local port of the node's balancer for the servers.
                    type: integer
                  nodeAnnotations:
                    additionalProperties:
                      type: string
                    description: Added to a server's Node.
                    type: object
                  nodeLabels:
                    description: The Node's labels, each as key=value.
                    items:
                      type: string
                    type: array
                  nodeName:
                    description: "Unused: a Node is named after its host."
                    type: string
                  nodeTaints:
                    description: The Node's taints, each as key=value:effect.
                    items:
                      type: string
                    type: array
                  ntp:
                    description: How the clock is set.
                    properties:
                      enabled:
                        description: "Unused: naming servers turns NTP on."
                        type: boolean
                      servers:
                        description: The time servers.
                        items:
                          type: string
                        type: array
                    type: object
                  podSecurityAdmissionConfigFile:
                    description: The path of a Pod Security admission configuration.
                    type: string
                  protectKernelDefaults:
                    description: Makes the kubelet fail rather than change kernel settings.
                    type: boolean
                  resolvConf:
                    description: A ConfigMap whose key resolv.conf the kubelet is to use.
                    properties:
                      apiVersion:
                        description: Its group and version.
                        type: string
                      fieldPath:
                        description: Unused.
                        type: string
                      kind:
                        description: Its kind.
                        type: string
                      name:
                        description: Its name.
                        type: string
                      namespace:
                        description: Its namespace. Ours by default.
                        type: string
                      resourceVersion:
                        description: Unused.
                        type: string
                      uid:
                        description: Unused.
                        type: string
                    type: object
                    x-kubernetes-map-type: atomic
                  runtimeImage:
                    description: Another image to take containerd and the kubelet from.
                    type: string
                  snapshotter:
                    description: containerd's snapshotter.
                    type: string
                  systemDefaultRegistry:
                    description: The registry of RKE2's own images.
                    type: string
                  version:
                    description: >-
                      The RKE2 release, such as v1.30.8+rke2r1. It counts where a Machine's version
                      names none.
                    type: string
                type: object
              files:
                description: More files to write.
                items:
                  properties:
                    content:
                      description: What it holds.
                      type: string
                    contentFrom:
                      description: Where its content is, in place of content.
                      properties:
                        configMap:
                          description: A ConfigMap.
                          properties:
                            key:
                              description: The key that holds the content.
                              type: string
                            name:
                              description: Its name.
                              type: string
                            namespace:
                              description: Its namespace. Ours by default.
                              type: string
                          required:
                          - key
                          - name
                          type: object
                        secret:
                          description: A Secret.
                          properties:
                            key:
                              description: The key that holds the content.
                              type: string
                            name:
                              description: Its name.
                              type: string
                            namespace:
                              description: Its namespace. Ours by default.
                              type: string
                          required:
                          - key
                          - name
                          type: object
                      type: object
                      x-kubernetes-validations:
                      - message: set secret or configMap, not both
                        rule: "!(has(self.secret) && has(self.configMap))"
                    encoding:
                      description: How the content is encoded.
                      enum:
                      - base64
                      - gzip
                      - gzip+base64
                      type: string
                    owner:
                      description: As in root:root.
                      type: string
                    path:
                      description: Where it goes.
                      type: string
                    permissions:
                      description: In octal, as in 0640.
                      type: string
                  required:
                  - path
                  type: object
                type: array
              gzipUserData:
                description: Compresses the bootstrap data.
                type: boolean
              postRKE2Commands:
                description: Shell commands to run after RKE2 has started.
                items:
                  type: string
                type: array
              preRKE2Commands:
                description: Shell commands to run before RKE2 is installed.
                items:
                  type: string
                type: array
              privateRegistriesConfig:
                description: What containerd is told about registries.
                properties:
                  configs:
                    additionalProperties:
                      properties:
                        authSecret:
                          description: A Secret with username and password, or with identity-token.
                          properties:
                            apiVersion:
                              description: Its group and version.
                              type: string
                            fieldPath:
                              description: Unused.
                              type: string
                            kind:
                              description: Its kind.
                              type: string
                            name:
                              description: Its name.
                              type: string
                            namespace:
                              description: Its namespace. Ours by default.
                              type: string
                            resourceVersion:
                              description: Unused.
                              type: string
                            uid:
                              description: Unused.
                              type: string
                          type: object
                          x-kubernetes-map-type: atomic
                        tls:
                          description: How the connection is secured.
                          properties:
                            insecureSkipVerify:
                              description: Trusts any certificate.
                              type: boolean
                            tlsConfigSecret:
                              description: A Secret with the keys tls.crt, tls.key and ca.crt.
                              properties:
                                apiVersion:
                                  description: Its group and version.
                                  type: string
                                fieldPath:
                                  description: Unused.
                                  type: string
                                kind:
                                  description: Its kind.
                                  type: string
                                name:
                                  description: Its name.
                                  type: string
                                namespace:
                                  description: Its namespace. Ours by default.
                                  type: string
                                resourceVersion:
                                  description: Unused.
                                  type: string
                                uid:
                                  description: Unused.
                                  type: string
                              type: object
                              x-kubernetes-map-type: atomic
                          type: object
                      type: object
                    description: Credentials and TLS, by host.
                    type: object
                  mirrors:
                    additionalProperties:
                      properties:
                        endpoint:
                          description: URLs to try, in order.
                          items:
                            type: string
                          type: array
                        rewrite:
                          additionalProperties:
                            type: string
                          description: From a regular expression for a repository to its replacement.
                          type: object
                      type: object
                    description: Mirrors, by the registry that they stand in for.
                    type: object
                type: object
            type: object
          status:
            description: Whether its bootstrap data exists.
            properties:
              conditions:
                description: What holds, and why.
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
              dataSecretName:
                description: The Secret with the bootstrap data.
                type: string
              deprecated:
                description: Fields that only older versions have.
                properties:
                  v1beta1:
                    description: What v1beta1 and v1alpha1 show.
                    properties:
                      conditions:
                        description: What holds, and why.
                        items:
                          properties:
                            lastTransitionTime:
                              description: When the status last changed.
                              format: date-time
                              type: string
                            message:
                              description: Why, for people.
                              type: string
                            reason:
                              description: Why, in one word for programs.
                              type: string
                            severity:
                              description: Error, Warning or Info, if it does not.
                              type: string
                            status:
                              description: Whether it holds.
                              type: string
                            type:
                              description: What the condition is about.
                              type: string
                          required:
                          - status
                          - type
                          type: object
                        type: array
                      failureMessage:
                        description: Unused.
                        type: string
                      failureReason:
                        description: Unused.
                        type: string
                    type: object
                type: object
              initialization:
                description: The first steps.
                properties:
                  dataSecretCreated:
                    description: Whether the bootstrap data exists.
                    type: boolean
                type: object
              observedGeneration:
                description: The generation that this describes.
                format: int64
                type: integer
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
