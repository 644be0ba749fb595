//! The names that both versions of this API share.

/// The API group.
pub const GROUP: &str = "addon.open-cluster-management.io";
/// The `apiVersion` that controllers use.
pub const V1BETA1: &str = "addon.open-cluster-management.io/v1beta1";
/// The older `apiVersion`, and the only one of AddOnTemplate.
pub const V1ALPHA1: &str = "addon.open-cluster-management.io/v1alpha1";
/// The CRD of ManagedClusterAddOn.
pub const ADDON_CRD: &str = "managedclusteraddons.addon.open-cluster-management.io";

/// The name in a default config that only declares its kind as supported.
pub const NO_DEFAULT: &str = "__reserved_no_default__";
/// Annotation on a manifest of a template: its object outlives the add-on.
pub const ORPHAN: &str = "addon.open-cluster-management.io/deletion-orphan";
/// Annotation on a v1beta1 ManagedClusterAddOn: v1alpha1's `spec.installNamespace`.
pub const INSTALL_NAMESPACE: &str = "addon.open-cluster-management.io/v1alpha1-install-namespace";
/// Annotation on a ManagedClusterAddOn: the cluster that runs its agent in hosted mode.
pub const HOSTING_CLUSTER: &str = "addon.open-cluster-management.io/hosting-cluster-name";
/// Label on the hub objects that were made for an add-on's token.
pub const TOKEN_LABEL: &str = "addon.open-cluster-management.io/token-infrastructure";
/// Where agents go unless something says otherwise.
pub const DEFAULT_INSTALL_NAMESPACE: &str = "open-cluster-management-agent-addon";
/// The signer of a registration of type `kubeClient`.
pub const KUBE_CLIENT_SIGNER: &str = "kubernetes.io/kube-apiserver-client";
/// Annotation on a v1beta1 object: what v1alpha1 said and v1beta1 has no field for, as JSON.
pub const CARRIED_FIELDS: &str = "fleetwright.dev/v1alpha1-fields";
