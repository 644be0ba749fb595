# A pod that each of the four webhooks in values.yaml changes. See docs/webhooks.md.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: hello
automountServiceAccountToken: false
---
apiVersion: v1
kind: Pod
metadata:
  name: hello
  labels:
    app: hello
    # A Deployment's pods get this label by themselves.
    pod-template-hash: 5d4f8c
  annotations:
    projected-token-mount.resources.gardener.cloud/expiration-seconds: "3600"
spec:
  serviceAccountName: hello
  containers:
    - name: main
      image: registry.k8s.io/pause:3.10
  topologySpreadConstraints:
    - maxSkew: 1
      topologyKey: kubernetes.io/hostname
      whenUnsatisfiable: ScheduleAnyway
      labelSelector:
        matchLabels:
          app: hello
