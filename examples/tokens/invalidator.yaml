# Needs --controllers=token-invalidator. The account mounts no token, so its static one is made void.
# Label the account token-invalidator.resources.gardener.cloud/skip=true to get a valid one.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: legacy
  namespace: default
automountServiceAccountToken: false
---
apiVersion: v1
kind: Secret
metadata:
  name: legacy-token
  namespace: default
  annotations:
    kubernetes.io/service-account.name: legacy
type: kubernetes.io/service-account-token
