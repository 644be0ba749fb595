# For a hub with tenants; docs/security.md explains each guard. The namespaces named here must exist.
#
#   helm upgrade --install fleetwright charts/fleetwright --namespace fleetwright-system \
#     --values examples/security/values.yaml

crossNamespaceReferences: false
# Only administrators may write there. With none, the manager keeps no right of its own to write for bundles.
trustedNamespaces: [platform]

controllers:
  managed-resource:
    ownNamespaceOnly: true
    # See tenant.yaml.
    defaultServiceAccount: deployer
  capi-provider:
    namespaces: [capi-system]
  addon:
    permissionNamespaces: [addon-shared]
