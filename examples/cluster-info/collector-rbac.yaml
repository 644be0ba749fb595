# For a managed cluster, not the hub: the account with which the hub reads it. It can write nothing and read
# no Secret. Kinds and namespaces that the cluster lacks do no harm.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: fleetwright-collector
  namespace: kube-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: fleetwright-collector
rules:
  - apiGroups: [""]
    resources: [nodes]
    verbs: [list, watch]
  # Its UID is the ID of a MicroShift cluster.
  - apiGroups: [""]
    resources: [namespaces]
    resourceNames: [kube-system]
    verbs: [get]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [microshift-version, kube-root-ca.crt, rosa-brand-logo, console-config]
    verbs: [list, watch]
  - apiGroups: [config.openshift.io]
    resources: [clusterversions]
    resourceNames: [version]
    verbs: [list, watch]
  - apiGroups: [config.openshift.io]
    resources: [infrastructures, apiservers]
    resourceNames: [cluster]
    verbs: [list, watch]
  - apiGroups: [operator.openshift.io]
    resources: [consoles]
    resourceNames: [cluster]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: fleetwright-collector
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: fleetwright-collector
subjects:
  - kind: ServiceAccount
    name: fleetwright-collector
    namespace: kube-system
