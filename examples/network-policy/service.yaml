# Pods in this namespace reach it with the label
#   networking.resources.gardener.cloud/to-shop-tcp-8080: allowed
# and Prometheus, in a namespace labelled role=monitoring, reaches its metrics with
#   networking.resources.gardener.cloud/to-apps-scrape-targets: allowed
apiVersion: v1
kind: Service
metadata:
  name: shop
  annotations:
    networking.resources.gardener.cloud/namespace-selectors: '[{"matchLabels":{"role":"monitoring"}}]'
    networking.resources.gardener.cloud/pod-label-selector-namespace-alias: apps
    networking.resources.gardener.cloud/from-scrape-targets-allowed-ports: '[{"protocol":"TCP","port":9090}]'
spec:
  selector:
    app: shop
  ports:
    - name: http
      port: 80
      targetPort: 8080
