//! What a ManagedClusterAddOn asks of its cluster's agent.

use fleetwright_apis::addon::names::{DEFAULT_INSTALL_NAMESPACE, HOSTING_CLUSTER, INSTALL_NAMESPACE};
use fleetwright_apply::json::{annotation, items, text};
use fleetwright_runtime::{
    Key,
    client::RawObject,
    verdict::{Verdict, conforming},
};
use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use serde_json::{Value, json};

pub(super) const AVAILABLE: &str = "Available";
pub(super) const TOKEN_REFRESHED: &str = "TokenRefreshed";
const CERTIFICATE_ROTATED: &str = "ClusterCertificateRotated";
const SIGNER_UNSUPPORTED: &str = "CustomSignerUnsupported";

#[derive(Debug, PartialEq)]
pub(super) struct Addon {
    pub(super) uid: String,
    /// The cluster on which its agent runs: its own, unless it is hosted.
    pub(super) site: String,
    /// Of its agent there.
    pub(super) namespace: String,
    pub(super) health: Health,
    /// Present if its agent logs in to the hub.
    pub(super) login: Option<Login>,
    signers: Vec<String>,
    /// Only those that we write.
    pub(super) conditions: Vec<Condition>,
}

/// Who says whether it is available.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Health {
    Lease,
    /// Its Lease too, unless its controller is about to say otherwise.
    Undeclared {
        created: Timestamp,
    },
    ItsController,
}

#[derive(Debug, PartialEq)]
pub(super) struct Login {
    /// Whether its registration names the token driver, and the account.
    pub(super) is_by_token: bool,
    /// Of the account that the `addon` controller has made for it.
    pub(super) account_uid: Option<String>,
}

impl Addon {
    /// `None` for the many that need nothing.
    pub(super) fn if_demanding(raw: &RawObject) -> Option<Self> {
        let addon = Self::read(&raw.key(), &raw.parse().ok()?);
        let is_content = addon.health == Health::ItsController
            && addon.login.is_none()
            && addon.signers.is_empty()
            && addon.conditions.is_empty();
        (!is_content).then_some(addon)
    }

    pub(super) fn read(key: &Key, object: &Value) -> Self {
        let status = &object["status"];
        let first = |choices: &[&str]| choices.iter().find(|it| !it.is_empty()).unwrap_or(&"").to_string();
        let of_type = |kind: &'static str| {
            let registrations = items(&status["registrations"]).iter();
            registrations.filter(move |it| it["type"] == kind).map(move |it| &it[kind])
        };
        let health = health(object);
        let is_ours = |condition: &&Value| match text(&condition["type"]) {
            AVAILABLE => health != Health::ItsController,
            CERTIFICATE_ROTATED => condition["reason"] == SIGNER_UNSUPPORTED,
            other => other == TOKEN_REFRESHED,
        };
        Self {
            uid: text(&object["metadata"]["uid"]).to_owned(),
            site: first(&[annotation(object, HOSTING_CLUSTER), key.namespace()]),
            namespace: first(&[
                text(&status["namespace"]),
                annotation(object, INSTALL_NAMESPACE),
                DEFAULT_INSTALL_NAMESPACE,
            ]),
            health,
            login: of_type("kubeClient").next().map(|client| Login {
                is_by_token: client["driver"] == "token" && client["subject"]["user"] == user(key),
                account_uid: account_uid(&status["conditions"]),
            }),
            signers: of_type("customSigner").map(|it| text(&it["signerName"]).to_owned()).collect(),
            conditions: items(&status["conditions"]).iter().filter(is_ours).map(conforming).collect(),
        }
    }

    /// Where on its site it wants a kubeconfig for the hub, if it does.
    pub(super) fn secret(&self, key: &Key) -> Option<Key> {
        self.login.as_ref().map(|_| Key::new(&self.namespace, &format!("{}-hub-kubeconfig", key.name())))
    }

    /// Certificates need a key that never leaves the cluster, and so an agent there.
    pub(super) fn signer_verdict(&self) -> Verdict {
        if self.signers.is_empty() {
            return Verdict::remove(CERTIFICATE_ROTATED);
        }
        let message = format!(
            "no certificate is requested from {}: that takes a klusterlet on the cluster",
            self.signers.join(", ")
        );
        Verdict::new(CERTIFICATE_ROTATED, "False", SIGNER_UNSUPPORTED, message)
    }
}

fn health(object: &Value) -> Health {
    let status = &object["status"];
    let has_template = items(&status["configReferences"]).iter().any(|it| it["resource"] == "addontemplates");
    match text(&status["healthCheck"]["mode"]) {
        _ if has_template => Health::ItsController,
        "" => Health::Undeclared {
            created: text(&object["metadata"]["creationTimestamp"]).parse().unwrap_or_default(),
        },
        "Lease" => Health::Lease,
        _ => Health::ItsController,
    }
}

/// The message is the only place in which this API states it.
fn account_uid(conditions: &Value) -> Option<String> {
    let is_ready = |it: &&Value| it["type"] == "TokenInfrastructureReady" && it["status"] == "True";
    let message = text(&items(conditions).iter().find(is_ready)?["message"]);
    Some(message.split_once("(UID: ")?.1.split_once(')')?.0.to_owned())
}

/// The ServiceAccount on the hub as which the add-on's agent logs in.
pub(super) fn account(addon: &Key) -> Key {
    Key::new(addon.namespace(), &format!("{}-agent", addon.name()))
}

fn user(addon: &Key) -> String {
    format!("system:serviceaccount:{}:{}", addon.namespace(), account(addon).name())
}

/// `registrations`, with the token driver for the hub.
pub(super) fn by_token(addon: &Key, registrations: &Value) -> Value {
    let claimed =
        json!({"type": "kubeClient", "kubeClient": {"driver": "token", "subject": {"user": user(addon)}}});
    let claim = |entry: &Value| if entry["type"] == "kubeClient" { &claimed } else { entry }.clone();
    items(registrations).iter().map(claim).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(annotations: Value, status: Value) -> Addon {
        Addon::read(&Key::new("c", "a"), &json!({"metadata": {"annotations": annotations}, "status": status}))
    }

    #[test]
    fn the_agent_is_where_the_status_says_or_else_the_spec_or_else_in_the_default_namespace() {
        let wish = json!({INSTALL_NAMESPACE: "wished", HOSTING_CLUSTER: "host"});
        for (addon, site, namespace) in [
            (read(json!({}), json!({})), "c", DEFAULT_INSTALL_NAMESPACE),
            (read(wish.clone(), json!({"namespace": ""})), "host", "wished"),
            (read(wish, json!({"namespace": "stated"})), "host", "stated"),
        ] {
            assert_eq!((addon.site.as_str(), addon.namespace.as_str()), (site, namespace));
        }
    }

    #[test]
    fn the_lease_of_a_template_add_on_is_never_judged() {
        for (status, expected) in [
            (json!({}), Health::Undeclared { created: Timestamp::default() }),
            (json!({"healthCheck": {"mode": "Lease"}}), Health::Lease),
            (json!({"healthCheck": {"mode": "Customized"}}), Health::ItsController),
            (json!({"configReferences": [{"resource": "addontemplates"}]}), Health::ItsController),
        ] {
            assert_eq!(read(json!({}), status).health, expected);
        }
    }

    #[test]
    fn choosing_the_token_driver_settles_and_keeps_other_registrations() {
        let signer = json!({"type": "customSigner", "customSigner": {"signerName": "example.com/s"}});
        let before = json!([signer, {"type": "kubeClient", "kubeClient": {"driver": "csr"}}]);
        let after = by_token(&Key::new("c", "a"), &before);
        let is_by_token =
            |list: &Value| read(json!({}), json!({"registrations": list})).login.unwrap().is_by_token;
        assert_eq!((is_by_token(&before), is_by_token(&after), &after[0]), (false, true, &signer));
    }

    #[test]
    fn the_account_is_known_only_from_a_true_condition_that_names_it() {
        for (status, message, expected) in [
            ("True", "ServiceAccount c/a-agent (UID: 1-2) is ready", Some("1-2")),
            ("False", "ServiceAccount c/a-agent (UID: 1-2) is ready", None),
            ("True", "(UID: 1-2", None),
        ] {
            let conditions =
                json!([{"type": "TokenInfrastructureReady", "status": status, "message": message}]);
            assert_eq!(account_uid(&conditions).as_deref(), expected);
        }
    }
}
