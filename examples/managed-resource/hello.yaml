# A small web server as one bundle. The Secret holds the manifests; the ManagedResource has them
# applied, repaired when someone edits them, and pruned when they leave the Secret.
#
#   kubectl apply -f hello.yaml
#   kubectl get managedresource hello
#   kubectl port-forward --namespace default service/hello 8080:80
apiVersion: resources.gardener.cloud/v1alpha1
kind: ManagedResource
metadata:
  name: hello
spec:
  # Secrets in the ManagedResource's own namespace.
  secretRefs:
    - name: hello
---
apiVersion: v1
kind: Secret
metadata:
  name: hello
# Name the keys as you like. Each may hold several documents.
stringData:
  configmap.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: hello
      namespace: default
    data:
      index.html: Hello, fleet!
  service.yaml: |
    apiVersion: v1
    kind: Service
    metadata:
      name: hello
      namespace: default
    spec:
      selector:
        app.kubernetes.io/name: hello
      ports:
        - name: http
          port: 80
          targetPort: http
  workload.yaml: |
    apiVersion: v1
    kind: ServiceAccount
    metadata:
      name: hello
      namespace: default
    automountServiceAccountToken: false
    ---
    apiVersion: apps/v1
    kind: Deployment
    metadata:
      name: hello
      namespace: default
    spec:
      replicas: 1
      selector:
        matchLabels:
          app.kubernetes.io/name: hello
      template:
        metadata:
          labels:
            app.kubernetes.io/name: hello
        spec:
          serviceAccountName: hello
          securityContext:
            runAsNonRoot: true
            runAsUser: 101
            seccompProfile:
              type: RuntimeDefault
          containers:
            - name: web
              image: nginxinc/nginx-unprivileged:1.28-alpine
              ports:
                - name: http
                  containerPort: 8080
              readinessProbe:
                httpGet:
                  path: /
                  port: http
              resources:
                requests:
                  cpu: 10m
                  memory: 16Mi
              securityContext:
                allowPrivilegeEscalation: false
                capabilities:
                  drop: [ALL]
              volumeMounts:
                - name: pages
                  mountPath: /usr/share/nginx/html
                  readOnly: true
          volumes:
            - name: pages
              configMap:
                name: hello
