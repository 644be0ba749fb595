# A tenant under values.yaml: its namespace, the account that its bundles are applied as, and one bundle.
# With a separate target cluster, the Namespace, account, Role and RoleBinding belong there too.
apiVersion: v1
kind: Namespace
metadata:
  name: team-a
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: deployer
  namespace: team-a
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: deployer
  namespace: team-a
rules:
  - apiGroups: ["", apps]
    resources: [configmaps, services, deployments]
    verbs: [get, create, update, patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: deployer
  namespace: team-a
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: deployer}
subjects:
  - {kind: ServiceAccount, name: deployer, namespace: team-a}
---
apiVersion: v1
kind: Secret
metadata:
  name: hello
  namespace: team-a
stringData:
  objects.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: greeting, namespace: team-a}
    data: {text: Hello}
---
apiVersion: resources.gardener.cloud/v1alpha1
kind: ManagedResource
metadata:
  name: hello
  namespace: team-a
spec:
  secretRefs:
    - name: hello
