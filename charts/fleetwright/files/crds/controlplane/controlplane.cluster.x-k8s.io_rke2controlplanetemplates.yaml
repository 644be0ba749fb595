apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  labels:
    app.kubernetes.io/part-of: fleetwright
    cluster.x-k8s.io/v1beta1: v1alpha1_v1beta1
    cluster.x-k8s.io/v1beta2: v1beta2
    clusterctl.cluster.x-k8s.io: ""
  name: rke2controlplanetemplates.controlplane.cluster.x-k8s.io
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
  group: controlplane.cluster.x-k8s.io
  names:
    categories:
    - cluster-api
    kind: RKE2ControlPlaneTemplate
    plural: rke2controlplanetemplates
    shortNames:
    - rke2ct
    singular: rke2controlplanetemplate
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .metadata.ownerReferences[?(@.kind=="ClusterClass")].name
      name: ClusterClass
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: What a ClusterClass makes its RKE2ControlPlanes from.
        properties:
          metadata:
            type: object
          spec:
            description: Empty in this version. Use a newer one.
            type: object
          status:
            description: Unused.
            type: object
        type: object
    served: true
    storage: false
  - additionalPrinterColumns:
    - jsonPath: .metadata.ownerReferences[?(@.kind=="ClusterClass")].name
      name: ClusterClass
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: What a ClusterClass makes its RKE2ControlPlanes from.
        properties:
          metadata:
            type: object
          spec:
            description: Holds the template.
            properties:
              template:
                description: The RKE2ControlPlanes to make.
                properties:
                  metadata:
                    description: The labels and annotations of each.
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        description: Annotations.
                        type: object
                      labels:
                        additionalProperties:
                          type: string
                        description: Labels.
                        type: object
                    type: object
                  spec:
                    description: The spec of each.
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
                      infrastructureRef:
                        description: The infrastructure provider's machine template, in our namespace.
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
                      machineTemplate:
                        description: The Machines to make.
                        properties:
                          infrastructureRef:
                            description: The infrastructure provider's machine template, in our namespace.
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
                          metadata:
                            description: For each Machine, its config and its infrastructure.
                            properties:
                              annotations:
                                additionalProperties:
                                  type: string
                                description: Annotations.
                                type: object
                              labels:
                                additionalProperties:
                                  type: string
                                description: Labels.
                                type: object
                            type: object
                          nodeDeletionTimeout:
                            description: How long to try to delete the Node. Ten seconds by default, and 0 is no limit.
                            pattern: ^[-+]?(0|(([0-9]+(\.[0-9]*)?|\.[0-9]+)(ns|us|µs|μs|ms|s|m|h))+)$
                            type: string
                          nodeDrainTimeout:
                            description: How long a Node may drain. Two minutes by default, and 0 is no limit.
                            pattern: ^[-+]?(0|(([0-9]+(\.[0-9]*)?|\.[0-9]+)(ns|us|µs|μs|ms|s|m|h))+)$
                            type: string
                          nodeVolumeDetachTimeout:
                            description: >-
                              How long its volumes may take to detach. Five minutes by default, and 0 is no
                              limit.
                            pattern: ^[-+]?(0|(([0-9]+(\.[0-9]*)?|\.[0-9]+)(ns|us|µs|μs|ms|s|m|h))+)$
                            type: string
                        type: object
                      manifestsConfigMapReference:
                        description: A ConfigMap of manifests for RKE2 to apply.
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
                      nodeDrainTimeout:
                        description: How long a Node may drain. Two minutes by default, and 0 is no limit.
                        pattern: ^[-+]?(0|(([0-9]+(\.[0-9]*)?|\.[0-9]+)(ns|us|µs|μs|ms|s|m|h))+)$
                        type: string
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
                      registrationAddress:
                        description: The address, for the method `address`.
                        type: string
                      registrationMethod:
                        description: Which address new nodes join at. Set once.
                        enum:
                        - control-plane-endpoint
                        - internal-first
                        - internal-only-ips
                        - external-only-ips
                        - address
                        - ""
                        type: string
                      remediationStrategy:
                        description: Limits on replacing unhealthy Machines.
                        properties:
                          maxRetry:
                            description: How often a failed replacement is replaced again. No limit by default.
                            format: int32
                            type: integer
                          minHealthyPeriod:
                            description: A replacement that fails sooner counts as a retry. 1h by default.
                            pattern: ^[-+]?(0|(([0-9]+(\.[0-9]*)?|\.[0-9]+)(ns|us|µs|μs|ms|s|m|h))+)$
                            type: string
                          retryPeriod:
                            description: The least time between such retries.
                            pattern: ^[-+]?(0|(([0-9]+(\.[0-9]*)?|\.[0-9]+)(ns|us|µs|μs|ms|s|m|h))+)$
                            type: string
                        type: object
                      replicas:
                        description: How many servers. 1 by default.
                        format: int32
                        type: integer
                        x-kubernetes-validations:
                        - message: must be at least 1
                          rule: self >= 1 || self == oldSelf
                      rolloutStrategy:
                        description: How outdated Machines are replaced.
                        properties:
                          rollingUpdate:
                            description: Settings for a rolling update.
                            properties:
                              maxSurge:
                                description: 1 adds a Machine before it removes one, 0 removes first.
                                x-kubernetes-int-or-string: true
                            type: object
                          type:
                            description: RollingUpdate, the only one.
                            type: string
                        type: object
                      serverConfig:
                        description: Settings for the servers.
                        properties:
                          advertiseAddress:
                            description: The address that the API server gives as its own.
                            type: string
                          auditPolicySecret:
                            description: A Secret with the key audit-policy.yaml.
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
                          bindAddress:
                            description: The address that RKE2 listens on.
                            type: string
                          cloudControllerManager:
                            description: Its settings. Only extraEnv and extraMounts count.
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
                          cloudProviderConfigMap:
                            description: A ConfigMap with the key cloud-config. Workers get it too.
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
                          cloudProviderName:
                            description: The cloud provider. Workers get it too.
                            type: string
                          clusterDNS:
                            description: The address of the DNS Service.
                            type: string
                          clusterDomain:
                            description: The cluster's DNS domain.
                            type: string
                          cni:
                            description: The network plugin.
                            enum:
                            - none
                            - calico
                            - canal
                            - cilium
                            type: string
                          cniMultusEnable:
                            description: Puts Multus in front of cni, which must be set.
                            type: boolean
                          disableComponents:
                            description: What RKE2 is not to run.
                            properties:
                              kubernetesComponents:
                                description: Parts of Kubernetes.
                                items:
                                  enum:
                                  - scheduler
                                  - kubeProxy
                                  - cloudController
                                  type: string
                                type: array
                              pluginComponents:
                                description: Charts that come with RKE2.
                                items:
                                  enum:
                                  - rke2-coredns
                                  - rke2-ingress-nginx
                                  - rke2-metrics-server
                                  - rke2-snapshot-controller
                                  - rke2-snapshot-controller-crd
                                  - rke2-snapshot-validation-webhook
                                  - rke2-traefik
                                  - rke2-traefik-crd
                                  type: string
                                type: array
                            type: object
                          embeddedRegistry:
                            description: Lets the nodes share their images.
                            type: boolean
                          etcd:
                            description: Settings for etcd.
                            properties:
                              backupConfig:
                                description: Snapshots.
                                properties:
                                  directory:
                                    description: Where snapshots go on the host.
                                    type: string
                                  disableAutomaticSnapshots:
                                    description: Takes none on a schedule.
                                    type: boolean
                                  retention:
                                    description: How many to keep.
                                    type: string
                                  s3:
                                    description: Where to upload them.
                                    properties:
                                      bucket:
                                        description: The bucket.
                                        type: string
                                      endpoint:
                                        description: The service's host.
                                        type: string
                                      endpointCAsecret:
                                        description: A Secret whose key ca.pem is the CA to trust.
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
                                      enforceSslVerify:
                                        description: Checks the service's certificate, which is otherwise not checked.
                                        type: boolean
                                      folder:
                                        description: The folder in the bucket.
                                        type: string
                                      region:
                                        description: The bucket's region.
                                        type: string
                                      s3CredentialSecret:
                                        description: A Secret with aws_access_key_id and aws_secret_access_key.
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
                                    required:
                                    - endpoint
                                    type: object
                                  scheduleCron:
                                    description: When to take them.
                                    type: string
                                  snapshotName:
                                    description: What their names begin with.
                                    type: string
                                type: object
                              customConfig:
                                description: Settings for etcd's pod.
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
                              exposeMetrics:
                                description: Serves etcd's metrics beyond loopback.
                                type: boolean
                            type: object
                          externalDatastoreSecret:
                            description: >-
                              Replaces etcd. A Secret with the key endpoint, and perhaps ca.pem, cert.pem and
                              key.pem.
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
                          ingressController:
                            description: Those to install.
                            items:
                              enum:
                              - none
                              - traefik
                              - ingress-nginx
                              type: string
                            type: array
                          kubeAPIServer:
                            description: Settings for the API server.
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
                          kubeControllerManager:
                            description: Settings for the controller manager.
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
                          kubeScheduler:
                            description: Settings for the scheduler.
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
                          pauseImage:
                            description: Another sandbox image.
                            type: string
                          secretsEncryption:
                            description: How Secrets are encrypted at rest.
                            properties:
                              encryptionKeySecret:
                                description: A Secret with the key encryptionKey.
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
                              provider:
                                description: The cipher.
                                enum:
                                - aescbc
                                - secretbox
                                type: string
                            type: object
                          serviceNodePortRange:
                            description: As in 30000-32767.
                            type: string
                          supervisorMetrics:
                            description: Serves the metrics of RKE2 itself.
                            type: boolean
                          tlsSan:
                            description: Names for the API server's certificate, besides the endpoint's host.
                            items:
                              type: string
                            type: array
                        type: object
                      version:
                        description: The RKE2 release, such as v1.30.8+rke2r1.
                        type: string
                    type: object
                type: object
            type: object
          status:
            description: Unused.
            properties:
              availableServerIPs:
                description: The addresses that nodes can join at. They use the first.
                items:
                  type: string
                type: array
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
                description: Unused.
                type: string
              failureMessage:
                description: Unused.
                type: string
              failureReason:
                description: Unused.
                type: string
              initialized:
                description: Whether the first server has come up. It never turns false again.
                type: boolean
              lastRemediation:
                description: The last replacement of an unhealthy Machine.
                properties:
                  machine:
                    description: The Machine that was deleted.
                    type: string
                  retryCount:
                    description: How many replacements had failed in a row.
                    type: integer
                  timestamp:
                    description: When.
                    format: date-time
                    type: string
                type: object
              observedGeneration:
                description: The generation that this describes.
                format: int64
                type: integer
              ready:
                description: Whether it is initialized and a Machine is ready.
                type: boolean
              readyReplicas:
                description: How many Machines are ready.
                format: int32
                type: integer
              replicas:
                description: How many Machines there are.
                format: int32
                type: integer
              selector:
                description: The label selector of the Machines.
                type: string
              unavailableReplicas:
                description: How many Machines are not ready.
                format: int32
                type: integer
              updatedReplicas:
                description: How many Machines match the spec.
                format: int32
                type: integer
              v1beta2:
                description: Fields that v1beta2 has in place of the older ones.
                properties:
                  availableReplicas:
                    description: How many Machines are available.
                    format: int32
                    type: integer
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
                  readyReplicas:
                    description: How many Machines are ready.
                    format: int32
                    type: integer
                  upToDateReplicas:
                    description: How many Machines match the spec.
                    format: int32
                    type: integer
                type: object
              version:
                description: The lowest version among the Machines.
                type: string
            type: object
        type: object
    served: true
    storage: false
  - additionalPrinterColumns:
    - jsonPath: .metadata.ownerReferences[?(@.kind=="ClusterClass")].name
      name: ClusterClass
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1beta2
    schema:
      openAPIV3Schema:
        description: What a ClusterClass makes its RKE2ControlPlanes from.
        properties:
          metadata:
            type: object
          spec:
            description: Holds the template.
            properties:
              template:
                description: The RKE2ControlPlanes to make.
                properties:
                  metadata:
                    description: The labels and annotations of each.
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        description: Annotations.
                        type: object
                      labels:
                        additionalProperties:
                          type: string
                        description: Labels.
                        type: object
                    type: object
                  spec:
                    description: The spec of each.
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
                      machineTemplate:
                        description: The Machines to make.
                        properties:
                          metadata:
                            description: For each Machine, its config and its infrastructure.
                            properties:
                              annotations:
                                additionalProperties:
                                  type: string
                                description: Annotations.
                                type: object
                              labels:
                                additionalProperties:
                                  type: string
                                description: Labels.
                                type: object
                            type: object
                          spec:
                            description: For each Machine.
                            properties:
                              deletion:
                                description: Limits on the steps of deleting a Machine.
                                properties:
                                  nodeDeletionTimeoutSeconds:
                                    description: How long to try to delete the Node. Ten seconds by default, and 0 is no limit.
                                    format: int32
                                    type: integer
                                  nodeDrainTimeoutSeconds:
                                    description: How long a Node may drain. Two minutes by default, and 0 is no limit.
                                    format: int32
                                    type: integer
                                  nodeVolumeDetachTimeoutSeconds:
                                    description: >-
                                      How long its volumes may take to detach. Five minutes by default, and 0 is no
                                      limit.
                                    format: int32
                                    type: integer
                                type: object
                              infrastructureRef:
                                description: The infrastructure provider's machine template, in our namespace.
                                properties:
                                  apiGroup:
                                    description: Its group.
                                    type: string
                                  kind:
                                    description: Its kind.
                                    type: string
                                  name:
                                    description: Its name.
                                    type: string
                                type: object
                            type: object
                        type: object
                      manifestsConfigMapReference:
                        description: A ConfigMap of manifests for RKE2 to apply.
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
                      registrationAddress:
                        description: The address, for the method `address`.
                        type: string
                      registrationMethod:
                        description: Which address new nodes join at. Set once.
                        enum:
                        - control-plane-endpoint
                        - internal-first
                        - internal-only-ips
                        - external-only-ips
                        - address
                        - ""
                        type: string
                      remediationStrategy:
                        description: Limits on replacing unhealthy Machines.
                        properties:
                          maxRetry:
                            description: How often a failed replacement is replaced again. No limit by default.
                            format: int32
                            type: integer
                          minHealthyPeriod:
                            description: A replacement that fails sooner counts as a retry. 1h by default.
                            pattern: ^[-+]?(0|(([0-9]+(\.[0-9]*)?|\.[0-9]+)(ns|us|µs|μs|ms|s|m|h))+)$
                            type: string
                          retryPeriod:
                            description: The least time between such retries.
                            pattern: ^[-+]?(0|(([0-9]+(\.[0-9]*)?|\.[0-9]+)(ns|us|µs|μs|ms|s|m|h))+)$
                            type: string
                        type: object
                      rolloutStrategy:
                        description: How outdated Machines are replaced.
                        properties:
                          rollingUpdate:
                            description: Settings for a rolling update.
                            properties:
                              maxSurge:
                                description: 1 adds a Machine before it removes one, 0 removes first.
                                x-kubernetes-int-or-string: true
                            type: object
                          type:
                            description: RollingUpdate, the only one.
                            type: string
                        type: object
                      serverConfig:
                        description: Settings for the servers.
                        properties:
                          advertiseAddress:
                            description: The address that the API server gives as its own.
                            type: string
                          auditPolicySecret:
                            description: A Secret with the key audit-policy.yaml.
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
                          bindAddress:
                            description: The address that RKE2 listens on.
                            type: string
                          cloudControllerManager:
                            description: Its settings. Only extraEnv and extraMounts count.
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
                          cloudProviderConfigMap:
                            description: A ConfigMap with the key cloud-config. Workers get it too.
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
                          cloudProviderName:
                            description: The cloud provider. Workers get it too.
                            type: string
                          clusterDNS:
                            description: The address of the DNS Service.
                            type: string
                          clusterDomain:
                            description: The cluster's DNS domain.
                            type: string
                          cni:
                            description: The network plugin.
                            enum:
                            - none
                            - calico
                            - canal
                            - cilium
                            type: string
                          cniMultusEnable:
                            description: Puts Multus in front of cni, which must be set.
                            type: boolean
                          disableComponents:
                            description: What RKE2 is not to run.
                            properties:
                              kubernetesComponents:
                                description: Parts of Kubernetes.
                                items:
                                  enum:
                                  - scheduler
                                  - kubeProxy
                                  - cloudController
                                  type: string
                                type: array
                              pluginComponents:
                                description: Charts that come with RKE2.
                                items:
                                  enum:
                                  - rke2-coredns
                                  - rke2-ingress-nginx
                                  - rke2-metrics-server
                                  - rke2-snapshot-controller
                                  - rke2-snapshot-controller-crd
                                  - rke2-snapshot-validation-webhook
                                  - rke2-traefik
                                  - rke2-traefik-crd
                                  type: string
                                type: array
                            type: object
                          embeddedRegistry:
                            description: Lets the nodes share their images.
                            type: boolean
                          etcd:
                            description: Settings for etcd.
                            properties:
                              backupConfig:
                                description: Snapshots.
                                properties:
                                  directory:
                                    description: Where snapshots go on the host.
                                    type: string
                                  disableAutomaticSnapshots:
                                    description: Takes none on a schedule.
                                    type: boolean
                                  retention:
                                    description: How many to keep.
                                    type: string
                                  s3:
                                    description: Where to upload them.
                                    properties:
                                      bucket:
                                        description: The bucket.
                                        type: string
                                      endpoint:
                                        description: The service's host.
                                        type: string
                                      endpointCAsecret:
                                        description: A Secret whose key ca.pem is the CA to trust.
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
                                      enforceSslVerify:
                                        description: Checks the service's certificate, which is otherwise not checked.
                                        type: boolean
                                      folder:
                                        description: The folder in the bucket.
                                        type: string
                                      region:
                                        description: The bucket's region.
                                        type: string
                                      s3CredentialSecret:
                                        description: A Secret with aws_access_key_id and aws_secret_access_key.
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
                                    required:
                                    - endpoint
                                    type: object
                                  scheduleCron:
                                    description: When to take them.
                                    type: string
                                  snapshotName:
                                    description: What their names begin with.
                                    type: string
                                type: object
                              customConfig:
                                description: Settings for etcd's pod.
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
                              exposeMetrics:
                                description: Serves etcd's metrics beyond loopback.
                                type: boolean
                            type: object
                          externalDatastoreSecret:
                            description: >-
                              Replaces etcd. A Secret with the key endpoint, and perhaps ca.pem, cert.pem and
                              key.pem.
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
                          ingressController:
                            description: Those to install.
                            items:
                              enum:
                              - none
                              - traefik
                              - ingress-nginx
                              type: string
                            type: array
                          kubeAPIServer:
                            description: Settings for the API server.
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
                          kubeControllerManager:
                            description: Settings for the controller manager.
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
                          kubeScheduler:
                            description: Settings for the scheduler.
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
                          pauseImage:
                            description: Another sandbox image.
                            type: string
                          secretsEncryption:
                            description: How Secrets are encrypted at rest.
                            properties:
                              encryptionKeySecret:
                                description: A Secret with the key encryptionKey.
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
                              provider:
                                description: The cipher.
                                enum:
                                - aescbc
                                - secretbox
                                type: string
                            type: object
                          serviceNodePortRange:
                            description: As in 30000-32767.
                            type: string
                          supervisorMetrics:
                            description: Serves the metrics of RKE2 itself.
                            type: boolean
                          tlsSan:
                            description: Names for the API server's certificate, besides the endpoint's host.
                            items:
                              type: string
                            type: array
                        type: object
                    type: object
                type: object
            type: object
        type: object
    served: true
    storage: true
