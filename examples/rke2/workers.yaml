# For a MachineDeployment's spec.template.spec.bootstrap.configRef. Each worker installs its Machine's version.
apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
kind: RKE2ConfigTemplate
metadata:
  name: tromso-worker
spec:
  template:
    spec:
      agentConfig:
        nodeLabels: [example.com/pool=general]
        kubelet:
          extraArgs: [max-pods=200]
