# A bundle that shares its objects with the people who operate them.
apiVersion: resources.gardener.cloud/v1alpha1
kind: ManagedResource
metadata:
  name: shop
spec:
  secretRefs:
    - name: shop
  # Added to every object, and to pod templates. Selectors stay as they are.
  injectLabels:
    app.kubernetes.io/part-of: shop
  # With true, the objects would outlive this ManagedResource.
  keepObjects: false
---
apiVersion: v1
kind: Secret
metadata:
  name: shop
stringData:
  manifests.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: shop-settings
      namespace: default
      annotations:
        # Whoever is on call may change the log level. Any other edit of the data is reverted.
        fleetwright.dev/ignore-fields: /data/logLevel
    data:
      currency: EUR
      logLevel: info
    ---
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: shop-banner
      namespace: default
      annotations:
        # A starting point: created when it is missing, and never updated.
        resources.gardener.cloud/ignore: "true"
    data:
      text: Welcome!
