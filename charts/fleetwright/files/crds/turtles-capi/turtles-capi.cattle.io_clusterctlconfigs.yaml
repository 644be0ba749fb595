apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  labels:
    app.kubernetes.io/part-of: fleetwright
  name: clusterctlconfigs.turtles-capi.cattle.io
spec:
  group: turtles-capi.cattle.io
  names:
    kind: ClusterctlConfig
    plural: clusterctlconfigs
    singular: clusterctlconfig
  scope: Namespaced
  versions:
  - name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Sources and images for all providers. It counts only in the manager's namespace.
        properties:
          metadata:
            type: object
          spec:
            description: The overrides.
            properties:
              images:
                description: Other images to use. The most specific wins.
                items:
                  properties:
                    name:
                      description: "`all`, a provider as in infrastructure-aws, or that with a slash and an image."
                      type: string
                    repository:
                      description: Replaces what comes before the image's last slash.
                      type: string
                    tag:
                      description: Replaces the image's tag.
                      type: string
                  required:
                  - name
                  type: object
                type: array
              providers:
                description: Where releases are.
                items:
                  properties:
                    name:
                      description: The provider, such as aws.
                      type: string
                    type:
                      description: Its kind, such as InfrastructureProvider.
                      type: string
                    url:
                      description: Its components file. The folder that holds the file is the pinned version.
                      type: string
                  required:
                  - name
                  - type
                  - url
                  type: object
                type: array
            type: object
        type: object
        x-kubernetes-validations:
        - message: the name must be clusterctl-config
          rule: self.metadata.name == 'clusterctl-config'
    served: true
    storage: true
    subresources:
      status: {}
