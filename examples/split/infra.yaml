# The other: bundles, providers and RKE2.
controllers:
  addon: {enabled: false}
  cluster-info: {enabled: false}
