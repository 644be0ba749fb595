# The AWS provider, with the cloud credential that Rancher shows as "production". Without Rancher, leave
# `credentials` out and put AWS_B64ENCODED_CREDENTIALS into Secret capa-system/aws.
apiVersion: v1
kind: Namespace
metadata: {name: capa-system}
---
apiVersion: turtles-capi.cattle.io/v1alpha1
kind: CAPIProvider
metadata: {name: aws, namespace: capa-system}
spec:
  type: infrastructure
  credentials: {rancherCloudCredential: production}
