//! Where the operator lets templates bind roles and read CAs.

use clap::Args;
use fleetwright_apply::json::text;
use fleetwright_runtime::{Key, cluster::Namespaces, controller::Hub, options::allowed_namespace};
use serde_json::Value;

#[derive(Args, Clone)]
pub(crate) struct LimitFlags {
    /// Where a template may have roles bound, besides each cluster's own namespace [default: anywhere]
    #[arg(long, value_name = "NAMES", value_delimiter = ',', value_parser = allowed_namespace)]
    addon_permission_namespaces: Vec<String>,

    /// Where a template's signing CA may be [default: anywhere; with --cross-namespace-references=false, in --namespace]
    #[arg(long, value_name = "NAMES", value_delimiter = ',', value_parser = allowed_namespace)]
    addon_signer_namespaces: Vec<String>,
}

#[derive(Clone)]
pub(crate) struct Limits {
    permissions: Namespaces,
    signers: Namespaces,
    /// The manager's namespace.
    home: String,
}

impl Limits {
    pub(crate) fn new(flags: &LimitFlags, hub: &Hub) -> Self {
        let mut signers = Namespaces::only(&flags.addon_signer_namespaces);
        if signers == Namespaces::all() && !hub.guards.lets_references_cross() {
            signers = Namespaces::only([&hub.namespace]);
        }
        let permissions = Namespaces::only(&flags.addon_permission_namespaces);
        Self { permissions, signers, home: hub.namespace.clone() }
    }

    /// Whether `binding` may be written for the add-on `addon`.
    pub(super) fn check_binding(&self, addon: &Key, binding: &Key) -> Result<(), String> {
        let namespace = binding.namespace();
        if namespace == addon.namespace() || self.permissions.contains(namespace) {
            return Ok(());
        }
        Err(format!(
            "RoleBinding {binding} is not written, since its namespace is not in --addon-permission-namespaces; \
             add it there, or remove the permission from the AddOnTemplate"
        ))
    }

    /// The Secret that a `signingCA` names, if it may be read.
    pub(super) fn signing_ca(&self, named: &Value) -> Result<Key, String> {
        let namespace = Some(text(&named["namespace"])).filter(|namespace| !namespace.is_empty());
        let key = Key::new(namespace.unwrap_or(&self.home), text(&named["name"]));
        // Not the key's, which ends at the first slash.
        if self.signers.contains(namespace.unwrap_or(&self.home)) {
            return Ok(key);
        }
        Err(format!(
            "Secret {key} is not read, since a signingCA must be in {}; move it there, or add its namespace to \
             --addon-signer-namespaces",
            self.signers.scopes().join(" or ")
        ))
    }
}
