# Needs --controllers=token-requestor. Each Secret gets a token for the ServiceAccount `reporter`, which is
# created if it is missing. Bind roles to that account as usual.
apiVersion: v1
kind: Secret
metadata:
  name: reporter-token
  namespace: default
  labels:
    resources.gardener.cloud/purpose: token-requestor
  annotations:
    serviceaccount.resources.gardener.cloud/name: reporter
    serviceaccount.resources.gardener.cloud/namespace: default
---
# Here the token, and the cluster's CA, go into the kubeconfig.
apiVersion: v1
kind: Secret
metadata:
  name: reporter-kubeconfig
  namespace: default
  labels:
    resources.gardener.cloud/purpose: token-requestor
  annotations:
    serviceaccount.resources.gardener.cloud/name: reporter
    serviceaccount.resources.gardener.cloud/namespace: default
    serviceaccount.resources.gardener.cloud/token-expiration-duration: 2h
    serviceaccount.resources.gardener.cloud/inject-ca-bundle: "true"
stringData:
  kubeconfig: |
    apiVersion: v1
    kind: Config
    current-context: reporter
    contexts:
      - name: reporter
        context: {cluster: target, user: reporter}
    clusters:
      - name: target
        cluster: {server: "https://kubernetes.default.svc"}
    users:
      - name: reporter
        user: {}
