# Chart values that turn the controller on.
controllers:
  network-policy:
    enabled: true
    ingressControllerSelector:
      namespace: ingress-nginx
      podSelector:
        matchLabels:
          app.kubernetes.io/name: ingress-nginx
