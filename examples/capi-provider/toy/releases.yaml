# Two releases of the example provider. They have the usual parts of a real one, but the pod only sleeps.
# v0.2.0 has a new image, adds a field to the CRD and drops a ConfigMap.
apiVersion: v1
kind: ConfigMap
metadata:
  name: v0.1.0
  namespace: example-provider
  labels: {release: example}
data:
  metadata: |
    apiVersion: clusterctl.cluster.x-k8s.io/v1alpha3
    kind: Metadata
    releaseSeries:
      - {major: 0, minor: 1, contract: v1beta2}
  components: |
    apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: exampleclusters.provider.example.com}
    spec:
      group: provider.example.com
      scope: Namespaced
      names: {kind: ExampleCluster, plural: exampleclusters}
      versions:
        - name: v1
          served: true
          storage: true
          schema:
            openAPIV3Schema:
              type: object
              properties:
                spec:
                  type: object
                  properties:
                    size: {type: integer}
    ---
    apiVersion: v1
    kind: ServiceAccount
    metadata: {name: example-provider, namespace: example-system}
    ---
    apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRole
    metadata: {name: example-provider}
    rules:
      - {apiGroups: [provider.example.com], resources: [exampleclusters], verbs: [get, list, watch]}
    ---
    apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRoleBinding
    metadata: {name: example-provider}
    roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: example-provider}
    subjects:
      - {kind: ServiceAccount, name: example-provider, namespace: example-system}
    ---
    apiVersion: v1
    kind: Service
    metadata: {name: example-provider, namespace: example-system}
    spec:
      selector: {app: example-provider}
      ports:
        - {port: 443, targetPort: 9443}
    ---
    apiVersion: cert-manager.io/v1
    kind: Issuer
    metadata: {name: example-provider, namespace: example-system}
    spec: {selfSigned: {}}
    ---
    apiVersion: cert-manager.io/v1
    kind: Certificate
    metadata: {name: example-provider, namespace: example-system}
    spec:
      secretName: example-provider-tls
      dnsNames: [example-provider.example-system.svc]
      issuerRef: {kind: Issuer, name: example-provider}
    ---
    apiVersion: admissionregistration.k8s.io/v1
    kind: ValidatingWebhookConfiguration
    metadata:
      name: example-provider
      annotations: {cert-manager.io/inject-ca-from: example-system/example-provider}
    webhooks:
      - name: validate.provider.example.com
        # Nothing answers it.
        failurePolicy: Ignore
        timeoutSeconds: 1
        sideEffects: None
        admissionReviewVersions: [v1]
        clientConfig:
          service: {name: example-provider, namespace: example-system}
        rules:
          - {apiGroups: [provider.example.com], apiVersions: [v1], resources: [exampleclusters], operations: [CREATE]}
    ---
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: example-provider, namespace: example-system}
    spec:
      selector:
        matchLabels: {app: example-provider}
      template:
        metadata:
          labels: {app: example-provider}
        spec:
          serviceAccountName: example-provider
          containers:
            - name: manager
              image: registry.k8s.io/pause:3.9
              env:
                - {name: REGION, value: "${EXAMPLE_REGION:=nowhere}"}
              volumeMounts:
                - {name: tls, mountPath: /tls, readOnly: true}
          volumes:
            - {name: tls, secret: {secretName: example-provider-tls}}
    ---
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: example-provider-legacy, namespace: example-system}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: v0.2.0
  namespace: example-provider
  labels: {release: example}
data:
  metadata: |
    apiVersion: clusterctl.cluster.x-k8s.io/v1alpha3
    kind: Metadata
    releaseSeries:
      - {major: 0, minor: 1, contract: v1beta2}
      - {major: 0, minor: 2, contract: v1beta2}
  components: |
    apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: exampleclusters.provider.example.com}
    spec:
      group: provider.example.com
      scope: Namespaced
      names: {kind: ExampleCluster, plural: exampleclusters}
      versions:
        - name: v1
          served: true
          storage: true
          schema:
            openAPIV3Schema:
              type: object
              properties:
                spec:
                  type: object
                  properties:
                    size: {type: integer}
                    zone: {type: string}
    ---
    apiVersion: v1
    kind: ServiceAccount
    metadata: {name: example-provider, namespace: example-system}
    ---
    apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRole
    metadata: {name: example-provider}
    rules:
      - {apiGroups: [provider.example.com], resources: [exampleclusters], verbs: [get, list, watch]}
    ---
    apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRoleBinding
    metadata: {name: example-provider}
    roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: example-provider}
    subjects:
      - {kind: ServiceAccount, name: example-provider, namespace: example-system}
    ---
    apiVersion: v1
    kind: Service
    metadata: {name: example-provider, namespace: example-system}
    spec:
      selector: {app: example-provider}
      ports:
        - {port: 443, targetPort: 9443}
    ---
    apiVersion: cert-manager.io/v1
    kind: Issuer
    metadata: {name: example-provider, namespace: example-system}
    spec: {selfSigned: {}}
    ---
    apiVersion: cert-manager.io/v1
    kind: Certificate
    metadata: {name: example-provider, namespace: example-system}
    spec:
      secretName: example-provider-tls
      dnsNames: [example-provider.example-system.svc]
      issuerRef: {kind: Issuer, name: example-provider}
    ---
    apiVersion: admissionregistration.k8s.io/v1
    kind: ValidatingWebhookConfiguration
    metadata:
      name: example-provider
      annotations: {cert-manager.io/inject-ca-from: example-system/example-provider}
    webhooks:
      - name: validate.provider.example.com
        # Nothing answers it.
        failurePolicy: Ignore
        timeoutSeconds: 1
        sideEffects: None
        admissionReviewVersions: [v1]
        clientConfig:
          service: {name: example-provider, namespace: example-system}
        rules:
          - {apiGroups: [provider.example.com], apiVersions: [v1], resources: [exampleclusters], operations: [CREATE]}
    ---
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: example-provider, namespace: example-system}
    spec:
      selector:
        matchLabels: {app: example-provider}
      template:
        metadata:
          labels: {app: example-provider}
        spec:
          serviceAccountName: example-provider
          containers:
            - name: manager
              image: registry.k8s.io/pause:3.10
              env:
                - {name: REGION, value: "${EXAMPLE_REGION:=nowhere}"}
              volumeMounts:
                - {name: tls, mountPath: /tls, readOnly: true}
          volumes:
            - {name: tls, secret: {secretName: example-provider-tls}}
