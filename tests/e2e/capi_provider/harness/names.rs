//! The API's fixed strings, spelled out here rather than taken from the product.

use super::State;

pub const TURTLES_API: &str = "turtles-capi.cattle.io/v1alpha1";
pub const RBAC_API: &str = "rbac.authorization.k8s.io/v1";
pub const ADMISSION_API: &str = "admissionregistration.k8s.io/v1";
pub const CERT_MANAGER_API: &str = "cert-manager.io/v1";

pub const CRD: &str = "CustomResourceDefinition";
pub const MUTATING: &str = "MutatingWebhookConfiguration";
pub const VALIDATING: &str = "ValidatingWebhookConfiguration";

pub const FINALIZER: &str = "provider.cluster.x-k8s.io";
pub const PROVIDER_LABEL: &str = "cluster.x-k8s.io/provider";
pub const CLUSTERCTL_LABEL: &str = "clusterctl.cluster.x-k8s.io";
pub const VERSION_LABEL: &str = "provider.cluster.x-k8s.io/version";
pub const INJECT_CA: &str = "cert-manager.io/inject-ca-from";
pub const NEED_A_CERT: &str = "need-a-cert.cattle.io/secret-name";
pub const HOLDER: &str = "fleetwright.dev/provider";
pub const RECORD: &str = "fleetwright.dev/applied";
pub const SECRETS_CHECKSUM: &str = "fleetwright.dev/secrets-checksum";

pub const PREFLIGHT_PASSED: State = State("PreflightCheckPassed", "True", "PreflightChecksPassed");
pub const WAITING_FOR_CORE: State = refused("WaitingForCoreProviderReady");
pub const INSTALLED: State = State("ProviderInstalled", "True", "ProviderInstalled");
pub const MANAGED_BY_RANCHER: State = State("WranglerManagedCertificates", "True", "CertificatesManaged");
pub const UPGRADED: State = State("ProviderUpgraded", "True", "ProviderUpgraded");
pub const NOT_UPGRADED: State = State("ProviderUpgraded", "False", "ComponentsUpgradeError");

pub const fn refused(reason: &'static str) -> State {
    State("PreflightCheckPassed", "False", reason)
}

pub const fn not_installed(reason: &'static str) -> State {
    State("ProviderInstalled", "False", reason)
}
