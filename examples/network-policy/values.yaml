# Chart values that turn the controller on.
controllers:
  network-policy:
    enabled: true
    # Without this it would isolate the pods of every Service, the cluster's DNS among them.
    namespaceSelectors:
      - matchLabels:
          network-policies: derived
    ingressControllerSelector:
      namespace: ingress-nginx
      podSelector:
        matchLabels:
          app.kubernetes.io/name: ingress-nginx
