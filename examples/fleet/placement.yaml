# Which clusters get the add-on: all that are labelled env=prod. An imported cluster has its Cluster's labels.
apiVersion: v1
kind: Namespace
metadata:
  name: fleet
---
apiVersion: cluster.open-cluster-management.io/v1beta2
kind: ManagedClusterSet
metadata:
  name: everything
spec:
  clusterSelector:
    selectorType: LabelSelector
    labelSelector: {}
---
apiVersion: cluster.open-cluster-management.io/v1beta2
kind: ManagedClusterSetBinding
metadata:
  name: everything
  namespace: fleet
spec:
  clusterSet: everything
---
apiVersion: cluster.open-cluster-management.io/v1beta1
kind: Placement
metadata:
  name: production
  namespace: fleet
spec:
  predicates:
    - requiredClusterSelector:
        labelSelector:
          matchLabels:
            env: prod
