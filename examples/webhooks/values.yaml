# Chart values that turn on the four webhooks for pods.
controllers:
  projected-token-mount:
    enabled: true
  seccomp-profile:
    enabled: true
  kubernetes-service-host:
    enabled: true
    # Yours, as pods reach it. It must be in the API server's certificate.
    host: api.example.com
  pod-topology-spread-constraints:
    enabled: true
