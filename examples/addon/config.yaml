# An edit here is rolled out as addon.yaml says.
apiVersion: addon.open-cluster-management.io/v1beta1
kind: AddOnDeploymentConfig
metadata:
  name: greeter
  namespace: default
spec:
  agentInstallNamespace: greeter
  customizedVariables:
    - name: VERSION
      value: "1.27"
