apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  labels:
    app.kubernetes.io/part-of: fleetwright
  name: addondeploymentconfigs.addon.open-cluster-management.io
spec:
  group: addon.open-cluster-management.io
  names:
    kind: AddOnDeploymentConfig
    plural: addondeploymentconfigs
    singular: addondeploymentconfig
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.agentInstallNamespace
      name: Install Namespace
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Settings that adapt an add-on's agent to some clusters.
        properties:
          spec:
            description: What to change in the add-on's manifests.
            properties:
              agentInstallNamespace:
                default: open-cluster-management-agent-addon
                description: The namespace to move the agent to. The empty string keeps the template's.
                maxLength: 63
                pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?)?$
                type: string
              customizedVariables:
                description: Values for the variables of a template.
                items:
                  description: A variable of a template.
                  properties:
                    name:
                      description: What the template puts in double braces.
                      maxLength: 255
                      pattern: ^[a-zA-Z_][_a-zA-Z0-9]*$
                      type: string
                    value:
                      description: The text that replaces it.
                      maxLength: 1024
                      type: string
                  required:
                  - name
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              nodePlacement:
                description: The nodes on which the agent runs.
                properties:
                  nodeSelector:
                    additionalProperties:
                      type: string
                    description: Replaces the pods' node selector.
                    type: object
                  tolerations:
                    description: Replaces the pods' tolerations.
                    items:
                      description: A toleration, as in a pod.
                      properties:
                        effect:
                          description: The taint's effect; empty for all.
                          type: string
                        key:
                          description: The taint's key; empty for all.
                          type: string
                        operator:
                          description: "`Equal` or `Exists`."
                          type: string
                        tolerationSeconds:
                          description: How long a pod stays after a `NoExecute` taint appears.
                          format: int64
                          type: integer
                        value:
                          description: The taint's value, for `Equal`.
                          type: string
                      type: object
                    type: array
                type: object
              proxyConfig:
                description: The proxy through which the agent reaches the outside.
                properties:
                  caBundle:
                    description: "The CAs by which to trust the proxy: PEM, in base64."
                    format: byte
                    type: string
                  httpProxy:
                    description: Becomes `HTTP_PROXY`.
                    type: string
                  httpsProxy:
                    description: Becomes `HTTPS_PROXY`.
                    type: string
                  noProxy:
                    description: Becomes `NO_PROXY`.
                    type: string
                type: object
              registries:
                description: >-
                  Mirrors for the agent's images. They replace those that the ManagedCluster
                  names.
                items:
                  description: Another place to pull images from.
                  properties:
                    mirror:
                      description: What replaces it.
                      type: string
                    source:
                      description: >-
                        The prefix to replace. If empty, all but the last part of an image's path is
                        replaced.
                      type: string
                  required:
                  - mirror
                  type: object
                type: array
              resourceRequirements:
                description: CPU and memory for the agent's containers. The last entry that matches wins.
                items:
                  description: The resources of some containers.
                  properties:
                    containerID:
                      description: "`<resource>:<name>:<container>`, such as `deployments:agent:*`. A `*` matches all."
                      pattern: ^(deployments|daemonsets|statefulsets|replicasets|jobs|cronjobs|pods|\*):.+:.+$
                      type: string
                    resources:
                      description: Replaces their `resources`.
                      properties:
                        claims:
                          description: The pod's resource claims that it uses.
                          items:
                            description: One of a pod's resource claims.
                            properties:
                              name:
                                description: Its name in the pod.
                                type: string
                              request:
                                description: One request of the claim; empty for all.
                                type: string
                            required:
                            - name
                            type: object
                          type: array
                          x-kubernetes-list-map-keys:
                          - name
                          x-kubernetes-list-type: map
                        limits:
                          additionalProperties:
                            pattern: >-
                              ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                            x-kubernetes-int-or-string: true
                          description: What it may use at most.
                          type: object
                        requests:
                          additionalProperties:
                            pattern: >-
                              ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                            x-kubernetes-int-or-string: true
                          description: What is reserved for it.
                          type: object
                      type: object
                  required:
                  - containerID
                  - resources
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - containerID
                x-kubernetes-list-type: map
            type: object
        required:
        - spec
        title: AddOnDeploymentConfig
        type: object
    served: true
    storage: false
  - additionalPrinterColumns:
    - jsonPath: .spec.agentInstallNamespace
      name: Install Namespace
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: Settings that adapt an add-on's agent to some clusters.
        properties:
          spec:
            description: What to change in the add-on's manifests.
            properties:
              agentInstallNamespace:
                default: open-cluster-management-agent-addon
                description: The namespace to move the agent to. The empty string keeps the template's.
                maxLength: 63
                pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?)?$
                type: string
              customizedVariables:
                description: Values for the variables of a template.
                items:
                  description: A variable of a template.
                  properties:
                    name:
                      description: What the template puts in double braces.
                      maxLength: 255
                      pattern: ^[a-zA-Z_][_a-zA-Z0-9]*$
                      type: string
                    value:
                      description: The text that replaces it.
                      maxLength: 1024
                      type: string
                  required:
                  - name
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              nodePlacement:
                description: The nodes on which the agent runs.
                properties:
                  nodeSelector:
                    additionalProperties:
                      type: string
                    description: Replaces the pods' node selector.
                    type: object
                  tolerations:
                    description: Replaces the pods' tolerations.
                    items:
                      description: A toleration, as in a pod.
                      properties:
                        effect:
                          description: The taint's effect; empty for all.
                          type: string
                        key:
                          description: The taint's key; empty for all.
                          type: string
                        operator:
                          description: "`Equal` or `Exists`."
                          type: string
                        tolerationSeconds:
                          description: How long a pod stays after a `NoExecute` taint appears.
                          format: int64
                          type: integer
                        value:
                          description: The taint's value, for `Equal`.
                          type: string
                      type: object
                    type: array
                type: object
              proxyConfig:
                description: The proxy through which the agent reaches the outside.
                properties:
                  caBundle:
                    description: "The CAs by which to trust the proxy: PEM, in base64."
                    format: byte
                    type: string
                  httpProxy:
                    description: Becomes `HTTP_PROXY`.
                    type: string
                  httpsProxy:
                    description: Becomes `HTTPS_PROXY`.
                    type: string
                  noProxy:
                    description: Becomes `NO_PROXY`.
                    type: string
                type: object
              registries:
                description: >-
                  Mirrors for the agent's images. They replace those that the ManagedCluster
                  names.
                items:
                  description: Another place to pull images from.
                  properties:
                    mirror:
                      description: What replaces it.
                      type: string
                    source:
                      description: >-
                        The prefix to replace. If empty, all but the last part of an image's path is
                        replaced.
                      type: string
                  required:
                  - mirror
                  type: object
                type: array
              resourceRequirements:
                description: CPU and memory for the agent's containers. The last entry that matches wins.
                items:
                  description: The resources of some containers.
                  properties:
                    containerID:
                      description: "`<resource>:<name>:<container>`, such as `deployments:agent:*`. A `*` matches all."
                      pattern: ^(deployments|daemonsets|statefulsets|replicasets|jobs|cronjobs|pods|\*):.+:.+$
                      type: string
                    resources:
                      description: Replaces their `resources`.
                      properties:
                        claims:
                          description: The pod's resource claims that it uses.
                          items:
                            description: One of a pod's resource claims.
                            properties:
                              name:
                                description: Its name in the pod.
                                type: string
                              request:
                                description: One request of the claim; empty for all.
                                type: string
                            required:
                            - name
                            type: object
                          type: array
                          x-kubernetes-list-map-keys:
                          - name
                          x-kubernetes-list-type: map
                        limits:
                          additionalProperties:
                            pattern: >-
                              ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                            x-kubernetes-int-or-string: true
                          description: What it may use at most.
                          type: object
                        requests:
                          additionalProperties:
                            pattern: >-
                              ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                            x-kubernetes-int-or-string: true
                          description: What is reserved for it.
                          type: object
                      type: object
                  required:
                  - containerID
                  - resources
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - containerID
                x-kubernetes-list-type: map
            type: object
        required:
        - spec
        title: AddOnDeploymentConfig
        type: object
    served: true
    storage: true
