# A provider that does nothing, installed from the ConfigMaps in releases.yaml.
#
#   kubectl apply -f examples/capi-provider/toy/
#   kubectl get capiproviders -A
apiVersion: v1
kind: Namespace
metadata:
  name: example-provider
---
apiVersion: turtles-capi.cattle.io/v1alpha1
kind: CAPIProvider
metadata:
  name: example
  namespace: example-provider
spec:
  type: infrastructure
  version: v0.1.0
  fetchConfig:
    selector:
      matchLabels: {release: example}
  variables:
    EXAMPLE_REGION: north
