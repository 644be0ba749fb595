//! The Secret through which an add-on's agent logs in to the hub.

use aws_lc_rs::digest::{SHA256, digest};
use base64::prelude::{BASE64_STANDARD, Engine};
use fleetwright_apply::json::{annotation, text};
use fleetwright_runtime::{Key, client::RawObject, links, text::hex, watch::Aside};
use jiff::Timestamp;
use serde_json::{Value, json};

use super::address::Address;

/// Holds the UID of the ManagedCluster that the Secret is on, so that no hub removes another's.
pub(super) const ISSUED_BY: &str = "fleetwright.dev/hub-kubeconfig";
const ADDON: &str = "fleetwright.dev/add-on";
const ACCOUNT: &str = "fleetwright.dev/account-uid";
const RENEW_AT: &str = "fleetwright.dev/renew-at";
const CHECKSUM: &str = "fleetwright.dev/checksum";
const KEYS: [&str; 4] = ["kubeconfig", "token", "cluster-name", "agent-name"];

/// One of ours, without its values.
#[derive(Clone, PartialEq)]
pub(super) struct Held {
    pub(super) addon: Key,
    /// A digest of its account and its kubeconfig. `None` if somebody has edited it.
    purpose: Option<u64>,
    renew_at: Timestamp,
    pub(super) uid: String,
    pub(super) version: Aside<String>,
}

/// All that one is to hold, but for its token.
pub(super) struct Wanted<'a> {
    pub(super) addon: &'a Key,
    pub(super) account_uid: &'a str,
    pub(super) hub: &'a Address,
}

impl Held {
    pub(super) fn of(raw: &RawObject) -> Option<Self> {
        let secret: Value = raw.parse().ok()?;
        let (cluster, name) = annotation(&secret, ADDON).split_once('/')?;
        let is_intact = annotation(&secret, CHECKSUM) == checksum(&secret["data"]);
        Some(Self {
            addon: Key::new(cluster, name),
            purpose: is_intact
                .then(|| purpose(annotation(&secret, ACCOUNT), text(&secret["data"]["kubeconfig"]))),
            renew_at: annotation(&secret, RENEW_AT).parse().unwrap_or_default(),
            uid: raw.uid().to_owned(),
            version: Aside(raw.version().to_owned()),
        })
    }

    /// Until when it will do, if it is what is wanted.
    pub(super) fn serves(&self, wanted: &Wanted<'_>) -> Option<Timestamp> {
        let is_wanted = self.purpose == Some(purpose(wanted.account_uid, &wanted.kubeconfig()));
        (is_wanted && self.addon == *wanted.addon).then_some(self.renew_at)
    }
}

impl Wanted<'_> {
    /// In base64. The token is a file beside it, which clients read again when it changes.
    fn kubeconfig(&self) -> String {
        let mut cluster = json!({"server": self.hub.url});
        if !self.hub.authority.is_empty() {
            cluster["certificate-authority-data"] = self.hub.authority.as_str().into();
        }
        let context = json!({"cluster": "hub", "user": "agent", "namespace": self.addon.namespace()});
        let kubeconfig = json!({
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "hub", "cluster": cluster}],
            "users": [{"name": "agent", "user": {"tokenFile": "token"}}],
            "contexts": [{"name": "hub", "context": context}],
            "current-context": "hub",
        });
        BASE64_STANDARD.encode(format!("{kubeconfig:#}\n"))
    }

    /// Serves as a new object, and as a merge patch.
    pub(super) fn secret(&self, key: &Key, site_uid: &str, token: &str, renew_at: Timestamp) -> Value {
        let data = json!({
            "kubeconfig": self.kubeconfig(),
            "token": BASE64_STANDARD.encode(token),
            "cluster-name": BASE64_STANDARD.encode(self.addon.namespace()),
            "agent-name": BASE64_STANDARD.encode(self.addon.name()),
        });
        let annotations = json!({
            ADDON: self.addon.to_string(),
            ACCOUNT: self.account_uid,
            RENEW_AT: format!("{renew_at:.0}"),
            CHECKSUM: checksum(&data),
        });
        json!({
            "apiVersion": "v1",
            "kind": "Secret",
            "metadata": {"name": key.name(), "labels": {ISSUED_BY: site_uid}, "annotations": annotations},
            "data": data,
        })
    }

    /// Whether we, or the cluster's former klusterlet, wrote `secret` for this add-on.
    pub(super) fn may_replace(&self, secret: &Value) -> bool {
        match annotation(secret, ADDON) {
            "" => secret["data"]["cluster-name"] == BASE64_STANDARD.encode(self.addon.namespace()),
            addon => addon == self.addon.to_string(),
        }
    }
}

fn purpose(account_uid: &str, kubeconfig: &str) -> u64 {
    links::digest((account_uid, kubeconfig))
}

fn checksum(data: &Value) -> String {
    hex(digest(&SHA256, KEYS.map(|key| text(&data[key])).join("\n").as_bytes()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hub(url: &str) -> Address {
        Address { url: url.to_owned(), authority: String::new() }
    }

    #[test]
    fn a_secret_serves_until_its_content_its_account_or_the_hub_changes() {
        let (addon, here, moved) = (Key::new("c", "a"), hub("https://one"), hub("https://two"));
        let wanted = Wanted { addon: &addon, account_uid: "1", hub: &here };
        let due: Timestamp = "2030-01-01T00:00:00Z".parse().unwrap();
        let secret = wanted.secret(&Key::new("n", "s"), "site", "token", due);
        let held = |secret: &Value| Held::of(&RawObject::new(secret.to_string()).unwrap()).unwrap();

        assert_eq!(held(&secret).serves(&wanted), Some(due));
        assert_eq!(held(&secret).serves(&Wanted { account_uid: "2", ..wanted }), None);
        assert_eq!(held(&secret).serves(&Wanted { hub: &moved, ..wanted }), None);
        for key in KEYS {
            let mut edited = secret.clone();
            edited["data"][key] = json!("eA==");
            assert_eq!(held(&edited).serves(&wanted), None, "{key}");
        }
    }

    #[test]
    fn only_a_secret_that_was_written_for_the_add_on_may_be_replaced() {
        let (addon, hub) = (Key::new("c", "a"), hub("https://one"));
        let wanted = Wanted { addon: &addon, account_uid: "1", hub: &hub };
        for (owner, cluster, expected) in
            [("c/a", "", true), ("", "c", true), ("", "", false), ("", "d", false), ("d/a", "c", false)]
        {
            let data = json!({"cluster-name": BASE64_STANDARD.encode(cluster)});
            let secret = json!({"metadata": {"annotations": {ADDON: owner}}, "data": data});
            assert_eq!(wanted.may_replace(&secret), expected, "{secret}");
        }
    }
}
