# Create it in the namespace that is named like the ManagedCluster.
apiVersion: work.open-cluster-management.io/v1
kind: ManifestWork
metadata:
  name: hello
spec:
  workload:
    manifests:
      - apiVersion: v1
        kind: Namespace
        metadata:
          name: hello
      - apiVersion: v1
        kind: ConfigMap
        metadata:
          name: page
          namespace: hello
        data:
          index.html: Edit this on the cluster.
      - apiVersion: apps/v1
        kind: Deployment
        metadata:
          name: web
          namespace: hello
        spec:
          replicas: 1
          selector:
            matchLabels: {app: web}
          template:
            metadata:
              labels: {app: web}
            spec:
              containers:
                - name: web
                  image: nginx:1.29
                  volumeMounts: [{name: page, mountPath: /usr/share/nginx/html}]
              volumes: [{name: page, configMap: {name: page}}]
  manifestConfigs:
    - resourceIdentifier: {resource: configmaps, namespace: hello, name: page}
      updateStrategy:
        type: CreateOnly
    - resourceIdentifier: {group: apps, resource: deployments, namespace: hello, name: web}
      updateStrategy:
        type: ServerSideApply
        serverSideApply:
          force: true
          # The cluster may scale it.
          ignoreFields:
            - condition: OnSpokePresent
              jsonPaths: [.spec.replicas]
      feedbackRules:
        - type: WellKnownStatus
        - type: JSONPaths
          jsonPaths:
            - name: Image
              path: .spec.template.spec.containers[?(@.name=="web")].image
