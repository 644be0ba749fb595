# Needs the controller high-availability-config. The Deployment gets two replicas, on different hosts and in
# different zones, and stays within the three zones.
apiVersion: v1
kind: Namespace
metadata:
  name: shop
  labels:
    high-availability-config.resources.gardener.cloud/consider: "true"
  annotations:
    high-availability-config.resources.gardener.cloud/failure-tolerance-type: zone
    high-availability-config.resources.gardener.cloud/zones: east-a,east-b,east-c
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  namespace: shop
  labels:
    high-availability-config.resources.gardener.cloud/type: server
spec:
  selector:
    matchLabels:
      app: web
  template:
    metadata:
      labels:
        app: web
    spec:
      containers:
        - name: web
          image: nginxinc/nginx-unprivileged:1.28-alpine
