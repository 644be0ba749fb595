# Chart values. Pods in the namespaces that opt in go to the Nodes of the pool `system`, whatever its taints.
controllers:
  system-components-config:
    enabled: true
    optIn: true
    nodeSelector:
      example.com/pool: system
    podNodeSelector:
      example.com/pool: system
    podTolerations:
      - key: CriticalAddonsOnly
        operator: Exists
