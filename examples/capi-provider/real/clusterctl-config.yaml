# Pins the core's version, and takes every provider's images from a mirror. It counts only under this name,
# and in the manager's namespace.
apiVersion: turtles-capi.cattle.io/v1alpha1
kind: ClusterctlConfig
metadata: {name: clusterctl-config, namespace: fleetwright-system}
spec:
  providers:
    - name: cluster-api
      type: CoreProvider
      url: https://github.com/kubernetes-sigs/cluster-api/releases/v1.14.0/core-components.yaml
  images:
    - {name: all, repository: registry.example.com/cluster-api}
