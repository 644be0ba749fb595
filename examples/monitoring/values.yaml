# For a hub that runs kube-prometheus-stack as Helm release `monitoring`, which selects objects by that label.
metrics:
  serviceMonitor:
    enabled: true
    labels: {release: monitoring}
  prometheusRule:
    enabled: true
    labels: {release: monitoring}
    alertLabels: {team: platform}
    alerts:
      FleetwrightRolloutStalled: {for: 6h}
      FleetwrightBundleFailed: {severity: critical}
      FleetwrightBundleUnhealthy: {enabled: false}
  dashboard:
    enabled: true
