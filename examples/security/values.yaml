# For a hub with tenants; docs/security.md explains each guard. The namespaces named here must exist.
#
#   helm upgrade --install fleetwright charts/fleetwright --namespace fleetwright-system \
#     --values my-values.yaml --values examples/security/values.yaml
#
# my-values.yaml holds your others, such as image.repository. An upgrade forgets those that it is not given.

crossNamespaceReferences: false
# Only administrators may write there. With none, the role of managed-resource only lists and watches what bundles hold.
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
