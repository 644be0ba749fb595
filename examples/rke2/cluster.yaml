# SIMULATED: only scripts/demo knows SimMachineTemplate, and it fills in the endpoint and the failure domains.
# On a real hub, use your infrastructure provider's template, and give the Cluster an infrastructureRef.
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: tromso
spec:
  clusterNetwork:
    pods: {cidrBlocks: [10.42.0.0/16]}
    services: {cidrBlocks: [10.43.0.0/16]}
  controlPlaneRef:
    apiGroup: controlplane.cluster.x-k8s.io
    kind: RKE2ControlPlane
    name: tromso
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: SimMachineTemplate
metadata:
  name: tromso-server
spec:
  template:
    spec: {size: small}
