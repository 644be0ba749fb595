//! The objects that registration keeps on the hub, and how to recognise them.

use fleetwright_apis::addon::names::TOKEN_LABEL;
use fleetwright_apply::json::{items, label, text};
use fleetwright_runtime::{Key, client::Resource};
use serde_json::{Value, json};

use super::{identity, template::Grant};
use crate::subject::Installation;

pub(super) const ADDON_LABEL: &str = "open-cluster-management.io/addon-name";
const CLUSTER_LABEL: &str = "fleetwright.dev/cluster";
const UPSTREAM_LABEL: &str = "open-cluster-management.io/addon-template-name";
const TOKEN_ADDON_LABEL: &str = "addon.open-cluster-management.io/name";
const RBAC: &str = "rbac.authorization.k8s.io";

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(super) enum Kind {
    /// The RoleBinding for one hub permission on one cluster.
    Grant,
    Account,
    TokenRole,
    TokenBinding,
}

/// How the agent logs in to the hub.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(super) enum Holder {
    Certificate,
    Account,
}

/// An object as it should be.
pub(super) struct Wanted {
    pub(super) addon: Key,
    pub(super) key: Key,
    pub(super) object: Value,
}

impl Kind {
    pub(super) fn resource(self) -> Resource {
        let rbac = "rbac.authorization.k8s.io/v1";
        match self {
            Self::Grant | Self::TokenBinding => Resource::namespaced(rbac, "RoleBinding", "rolebindings"),
            Self::TokenRole => Resource::namespaced(rbac, "Role", "roles"),
            Self::Account => Resource::service_accounts(),
        }
    }

    pub(super) fn selector(self) -> String {
        if self == Self::Grant { ADDON_LABEL.to_owned() } else { format!("{TOKEN_LABEL}=true") }
    }

    /// The add-on that `object` is kept for. Its labels and its name must agree, so a copy is nobody's.
    pub(super) fn addon_of(self, key: &Key, object: &Value) -> Option<Key> {
        if self != Self::Grant {
            let addon = Key::new(key.namespace(), label(object, TOKEN_ADDON_LABEL));
            let own = if self == Self::Account { identity::account(&addon) } else { token_role_key(&addon) };
            return (label(object, TOKEN_LABEL) == "true" && own == *key).then_some(addon);
        }
        let ours = Key::new(label(object, CLUSTER_LABEL), label(object, ADDON_LABEL));
        if is_our_grant(&ours, key) {
            return Some(ours);
        }
        // Upstream's binding for one cluster. The one that it shares between clusters has no owner.
        let (name, metadata) = (label(object, ADDON_LABEL), &object["metadata"]);
        let is_owner = |owner: &Value| owner["kind"] == "ManagedClusterAddOn" && text(&owner["name"]) == name;
        let is_upstreams = key.name() == format!("open-cluster-management:{name}:clusterrole:agent")
            && metadata["labels"][UPSTREAM_LABEL].is_string()
            && items(&metadata["ownerReferences"]).iter().any(is_owner);
        is_upstreams.then(|| Key::new(key.namespace(), name))
    }

    fn wanted(self, installation: &Installation<'_>, key: Key, mut object: Value) -> Wanted {
        let (addon, resource) = (installation.key, self.resource());
        let labels = match self {
            Self::Grant => json!({ADDON_LABEL: addon.name(), CLUSTER_LABEL: addon.namespace()}),
            _ => json!({TOKEN_ADDON_LABEL: addon.name(), TOKEN_LABEL: "true"}),
        };
        object["apiVersion"] = resource.api_version().into();
        object["kind"] = resource.kind().into();
        object["metadata"] = json!({"namespace": key.namespace(), "name": key.name(), "labels": labels});
        // During a foreground deletion, the garbage collector would take an owned one away again.
        if key.namespace() == addon.namespace() && !installation.is_deleted {
            object["metadata"]["ownerReferences"] =
                json!([Resource::managed_cluster_addons().owner_reference(addon.name(), installation.uid)]);
        }
        Wanted { addon: addon.clone(), key, object }
    }
}

fn grant_prefix(addon: &Key) -> String {
    format!("fleetwright:addon:{}:{}:", addon.name(), addon.namespace())
}

/// Whether `binding` has a name that we give, rather than upstream's.
pub(super) fn is_our_grant(addon: &Key, binding: &Key) -> bool {
    !addon.namespace().is_empty() && binding.name().starts_with(&grant_prefix(addon))
}

/// The role is part of the name, since a binding cannot be pointed at another.
pub(super) fn grant_key(addon: &Key, Grant { namespace, kind, role }: &Grant<'_>) -> Key {
    let name = format!("{}{}:{role}", grant_prefix(addon), kind.to_lowercase());
    Key::new(namespace.unwrap_or(addon.namespace()), &name)
}

pub(super) fn grant(installation: &Installation<'_>, grant: &Grant<'_>, holder: Holder) -> Wanted {
    let (addon, Grant { kind, role, .. }) = (installation.key, grant);
    let subjects = match holder {
        // Not the group that the add-on's agents on all clusters share.
        Holder::Certificate => {
            json!([named("User", &identity::user(addon)), named("Group", &identity::group(addon))])
        }
        Holder::Account => {
            let account = identity::account(addon);
            json!([{"kind": "ServiceAccount", "namespace": account.namespace(), "name": account.name()}])
        }
    };
    let key = grant_key(addon, grant);
    Kind::Grant.wanted(installation, key, json!({"roleRef": named(kind, role), "subjects": subjects}))
}

pub(super) fn account(installation: &Installation<'_>) -> Wanted {
    Kind::Account.wanted(installation, identity::account(installation.key), json!({}))
}

pub(super) fn token_role(installation: &Installation<'_>) -> Wanted {
    let rule = |verb| json!({"apiGroups": [""], "resources": ["serviceaccounts/token"], "verbs": [verb]});
    let mut create = rule("create");
    create["resourceNames"] = json!([identity::account(installation.key).name()]);
    // Only the hub's gRPC server knows the verb "subscribe".
    let rules = json!({"rules": [create, rule("subscribe")]});
    Kind::TokenRole.wanted(installation, token_role_key(installation.key), rules)
}

pub(super) fn token_binding(installation: &Installation<'_>) -> Wanted {
    let key = token_role_key(installation.key);
    let subjects = identity::klusterlet_groups(key.namespace()).map(|group| named("Group", &group));
    let binding = json!({"roleRef": named("Role", key.name()), "subjects": subjects});
    Kind::TokenBinding.wanted(installation, key, binding)
}

fn token_role_key(addon: &Key) -> Key {
    Key::new(addon.namespace(), &format!("{}-token-role", addon.name()))
}

fn named(kind: &str, name: &str) -> Value {
    json!({"apiGroup": RBAC, "kind": kind, "name": name})
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_object_belongs_to_an_add_on_only_if_its_name_and_labels_agree() {
        let ours = json!({"labels": {ADDON_LABEL: "a", CLUSTER_LABEL: "c1"}});
        let shared = json!({"labels": {ADDON_LABEL: "a", UPSTREAM_LABEL: ""}});
        let mut per_cluster = shared.clone();
        per_cluster["ownerReferences"] = json!([{"kind": "ManagedClusterAddOn", "name": "a"}]);
        let token = json!({"labels": {TOKEN_ADDON_LABEL: "a", TOKEN_LABEL: "true"}});
        let upstreams = "open-cluster-management:a:clusterrole:agent";
        for (kind, name, metadata, expected) in [
            (Kind::Grant, "fleetwright:addon:a:c1:role:r", &ours, Some("c1/a")),
            (Kind::Grant, "fleetwright:addon:a:c10:role:r", &ours, None),
            (Kind::Grant, "fleetwright:addon:a:c1:role:r", &json!({}), None),
            (Kind::Grant, "a-copy", &ours, None),
            (Kind::Grant, upstreams, &per_cluster, Some("n/a")),
            (Kind::Grant, upstreams, &shared, None),
            (Kind::Grant, "of-the-add-ons-own-controller", &per_cluster, None),
            (Kind::Account, "a-agent", &token, Some("n/a")),
            (Kind::Account, "a-agent", &json!({"labels": {TOKEN_ADDON_LABEL: "a"}}), None),
            (Kind::Account, "b-agent", &token, None),
            (Kind::TokenRole, "a-token-role", &token, Some("n/a")),
        ] {
            let addon = kind.addon_of(&Key::new("n", name), &json!({"metadata": metadata}));
            assert_eq!(addon.map(|addon| addon.to_string()).as_deref(), expected, "{name} {metadata}");
        }
    }
}
