apiVersion: controlplane.cluster.x-k8s.io/v1beta2
kind: RKE2ControlPlane
metadata:
  name: tromso
spec:
  replicas: 3
  version: v1.33.5+rke2r1
  machineTemplate:
    spec:
      infrastructureRef:
        apiGroup: infrastructure.cluster.x-k8s.io
        kind: SimMachineTemplate
        name: tromso-server
  # A new server joins before an old one leaves.
  rolloutStrategy:
    type: RollingUpdate
    rollingUpdate: {maxSurge: 1}
  remediationStrategy:
    maxRetry: 3
  serverConfig:
    cni: cilium
  agentConfig:
    nodeTaints: ["CriticalAddonsOnly=true:NoExecute"]
