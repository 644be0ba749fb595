apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  labels:
    app.kubernetes.io/part-of: fleetwright
  name: managedclusterinfos.internal.open-cluster-management.io
spec:
  group: internal.open-cluster-management.io
  names:
    kind: ManagedClusterInfo
    plural: managedclusterinfos
    singular: managedclusterinfo
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.version
      name: Version
      type: string
    - jsonPath: .status.kubeVendor
      name: Vendor
      type: string
    - jsonPath: .status.cloudVendor
      name: Cloud
      type: string
    - jsonPath: .status.nodeCount
      name: Nodes
      type: integer
    - jsonPath: .status.conditions[?(@.type=="ManagedClusterInfoSynced")].status
      name: Synced
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.distributionInfo.ocp.version
      name: OpenShift
      priority: 1
      type: string
    - jsonPath: .status.conditions[?(@.type=="ManagedClusterConditionAvailable")].status
      name: Available
      priority: 1
      type: string
    - jsonPath: .status.conditions[?(@.type=="ManagedClusterInfoSynced")].message
      name: Message
      priority: 1
      type: string
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: >-
          The inventory of one managed cluster. Its name and namespace are the name of
          the ManagedCluster.
        properties:
          spec:
            description: What the hub knows without asking the cluster.
            properties:
              loggingCA:
                description: "The CA by which the cluster's log server trusts the hub: PEM, in base64."
                format: byte
                type: string
              masterEndpoint:
                description: The URL of the ManagedCluster's first client config.
                type: string
            type: object
          status:
            description: What was last read from the cluster, by the hub or by an agent.
            properties:
              cloudVendor:
                description: What the cluster runs on, such as Amazon, BareMetal or Other.
                type: string
              clusterID:
                description: The ID of an OpenShift or MicroShift cluster.
                type: string
              conditions:
                description: >-
                  Those of the ManagedCluster, and ManagedClusterInfoSynced, NodeListComplete and
                  Upgradeable.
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
              consoleURL:
                description: The address of OpenShift's web console.
                type: string
              distributionInfo:
                description: What is special to the product.
                properties:
                  ocp:
                    description: Filled if the type is OCP.
                    properties:
                      availableUpdates:
                        description: The versions in versionAvailableUpdates.
                        items:
                          type: string
                        type: array
                      channel:
                        description: The update channel that the cluster follows.
                        type: string
                      desired:
                        description: The release that the cluster has or is moving to.
                        properties:
                          channels:
                            description: The update channels that offer it.
                            items:
                              type: string
                            type: array
                          image:
                            description: Its release image.
                            type: string
                          url:
                            description: Where its notes are.
                            type: string
                          version:
                            description: Its version number.
                            type: string
                        type: object
                      desiredVersion:
                        description: The same as desired.version.
                        type: string
                      lastAppliedAPIServerURL:
                        description: The URL that the hub copied last, by which it finds the entry to replace.
                        type: string
                      managedClusterClientConfig:
                        description: How the cluster says it is reached. The hub copies this to the ManagedCluster.
                        properties:
                          caBundle:
                            description: "The CAs by which to trust it: PEM, in base64."
                            format: byte
                            type: string
                          url:
                            description: Its address.
                            type: string
                        required:
                        - url
                        type: object
                      upgradeFailed:
                        description: Whether the cluster is failing on its way to another release.
                        type: boolean
                      version:
                        description: The release that was completed last.
                        type: string
                      versionAvailableUpdates:
                        description: The releases that the cluster is offered.
                        items:
                          description: A release of OpenShift.
                          properties:
                            channels:
                              description: The update channels that offer it.
                              items:
                                type: string
                              type: array
                            image:
                              description: Its release image.
                              type: string
                            url:
                              description: Where its notes are.
                              type: string
                            version:
                              description: Its version number.
                              type: string
                          type: object
                        type: array
                      versionHistory:
                        description: The releases that the cluster has had or tried.
                        items:
                          description: One installation or update.
                          properties:
                            image:
                              description: The release's image.
                              type: string
                            state:
                              description: Completed, or Partial if it has not finished or never did.
                              type: string
                            verified:
                              description: Whether the image's signature was checked.
                              type: boolean
                            version:
                              description: The release's version number.
                              type: string
                          type: object
                        type: array
                    type: object
                  type:
                    description: OCP for OpenShift.
                    type: string
                type: object
              kubeVendor:
                description: The Kubernetes product, such as OpenShift, EKS or Other.
                type: string
              loggingEndpoint:
                description: Where the cluster's log server is.
                properties:
                  hostname:
                    description: Its host name.
                    type: string
                  ip:
                    description: Its IP address; empty if it has only a host name.
                    type: string
                  nodeName:
                    description: The node that it runs on.
                    type: string
                  targetRef:
                    description: The object behind the address.
                    properties:
                      apiVersion:
                        description: Its API group and version.
                        type: string
                      fieldPath:
                        description: The part of it that is meant.
                        type: string
                      kind:
                        description: Its kind.
                        type: string
                      name:
                        description: Its name.
                        type: string
                      namespace:
                        description: Its namespace.
                        type: string
                      resourceVersion:
                        description: The version of it that is meant.
                        type: string
                      uid:
                        description: Its UID.
                        type: string
                    type: object
                    x-kubernetes-map-type: atomic
                required:
                - ip
                type: object
                x-kubernetes-map-type: atomic
              loggingPort:
                description: The port of the cluster's log server.
                properties:
                  appProtocol:
                    description: What is spoken over the transport.
                    type: string
                  name:
                    description: Its name, such as https.
                    type: string
                  port:
                    description: Its number.
                    format: int32
                    type: integer
                  protocol:
                    description: The transport, such as TCP.
                    type: string
                required:
                - port
                type: object
                x-kubernetes-map-type: atomic
              nodeCount:
                description: How many nodes there are, including those that did not fit in nodeList.
                format: int64
                type: integer
              nodeList:
                description: The nodes, by name. NodeListComplete is False if some did not fit.
                items:
                  description: A summary of one node.
                  properties:
                    capacity:
                      additionalProperties:
                        pattern: >-
                          ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                        x-kubernetes-int-or-string: true
                      description: Its cpu and memory. An agent on OpenShift adds socket.
                      type: object
                    conditions:
                      description: Only Ready.
                      items:
                        description: A condition of a node.
                        properties:
                          status:
                            description: True, False or Unknown. Absent if the node has not said.
                            type: string
                          type:
                            description: What the condition is about.
                            type: string
                        type: object
                      type: array
                    labels:
                      additionalProperties:
                        type: string
                      description: Its role, instance type, region and zone labels.
                      type: object
                    name:
                      description: Its name.
                      type: string
                  type: object
                type: array
              version:
                description: The API server's version, such as v1.30.2+rke2r1.
                type: string
            type: object
        title: ManagedClusterInfo
        type: object
    served: true
    storage: true
    subresources:
      status: {}
