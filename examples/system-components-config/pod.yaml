# With values.yaml, the pod gets that node selector and those tolerations.
apiVersion: v1
kind: Namespace
metadata:
  name: platform
  labels:
    system-components-config.resources.gardener.cloud/consider: "true"
---
apiVersion: v1
kind: Pod
metadata:
  name: agent
  namespace: platform
spec:
  containers:
    - name: agent
      image: nginxinc/nginx-unprivileged:1.28-alpine
