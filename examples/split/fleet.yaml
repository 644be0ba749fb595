# One of two releases that split the controllers: this one looks after the clusters and their add-ons.
standalone: true
controllers:
  managed-resource: {enabled: false}
  capi-provider: {enabled: false}
  rke2-control-plane: {enabled: false}
  rke2-bootstrap: {enabled: false}
