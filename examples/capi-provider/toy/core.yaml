# NOT Cluster API: one idle pod in the core provider's place, so that provider.yaml can be tried offline.
# Other providers wait for a core, and a hub can have only one. Apply this only to a hub that you throw away.
apiVersion: v1
kind: Namespace
metadata:
  name: example-core
---
apiVersion: turtles-capi.cattle.io/v1alpha1
kind: CAPIProvider
metadata:
  name: example-core
  namespace: example-core
spec:
  type: core
  # The only name that a core may have.
  name: cluster-api
  fetchConfig:
    selector:
      matchLabels: {release: example-core}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: v0.1.0
  namespace: example-core
  labels: {release: example-core}
data:
  metadata: |
    apiVersion: clusterctl.cluster.x-k8s.io/v1alpha3
    kind: Metadata
    releaseSeries:
      - {major: 0, minor: 1, contract: v1beta2}
  components: |
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: example-core}
    spec:
      selector:
        matchLabels: {app: example-core}
      template:
        metadata:
          labels: {app: example-core}
        spec:
          containers:
            - {name: manager, image: "registry.k8s.io/pause:3.10"}
