# What each cluster gets. CLUSTER_NAME is built in; the other variables come from config.yaml.
apiVersion: addon.open-cluster-management.io/v1alpha1
kind: AddOnTemplate
metadata:
  name: greeter
spec:
  addonName: greeter
  agentSpec:
    workload:
      manifests:
        - apiVersion: v1
          kind: Namespace
          metadata:
            name: greeter
        - apiVersion: v1
          kind: ConfigMap
          metadata:
            name: greeter
            namespace: greeter
          data:
            index.html: "Hello from {{CLUSTER_NAME}}"
        - apiVersion: apps/v1
          kind: Deployment
          metadata:
            name: greeter
            namespace: greeter
          spec:
            selector:
              matchLabels:
                app.kubernetes.io/name: greeter
            template:
              metadata:
                labels:
                  app.kubernetes.io/name: greeter
              spec:
                containers:
                  - name: web
                    image: "docker.io/nginxinc/nginx-unprivileged:{{VERSION}}"
                    volumeMounts:
                      - name: pages
                        mountPath: /usr/share/nginx/html
                volumes:
                  - name: pages
                    configMap:
                      name: greeter
