# For a cluster that is joined by hand, not for the hub: the account with which the hub reads it and delivers to it.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: fleetwright-hub
  namespace: kube-system
automountServiceAccountToken: false
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: fleetwright-hub
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  # Add-ons may bring CRDs and roles of their own. A narrower role limits what ManifestWorks can hold.
  name: cluster-admin
subjects:
  - kind: ServiceAccount
    name: fleetwright-hub
    namespace: kube-system
