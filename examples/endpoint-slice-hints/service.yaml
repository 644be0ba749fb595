# Needs the controller endpoint-slice-hints. Kubernetes copies the label to the Service's EndpointSlices.
apiVersion: v1
kind: Service
metadata:
  name: web
  labels:
    endpoint-slice-hints.resources.gardener.cloud/consider: "true"
  annotations:
    # Older versions of kube-proxy follow hints only with this.
    service.kubernetes.io/topology-mode: Auto
spec:
  selector:
    app: web
  ports:
    - port: 80
      targetPort: 8080
