//! Reading and changing the Secret with a cluster's kubeconfig.

use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use fleetwright_testbed::{Authority, parse_yaml};

use super::*;

pub const DAY: Duration = Duration::from_secs(24 * 3600);

pub fn kubeconfig(secret: &Value) -> Value {
    parse_yaml(&secret_text(secret, "value")).unwrap().remove(0)
}

/// `config` with a patch to its only `cluster` or `user`.
pub fn changed(config: &Value, part: &str, patch: Value) -> Value {
    let mut config = config.clone();
    let entry = &mut config[format!("{part}s")][0][part];
    *entry = entry.with(patch);
    config
}

/// A patch to the Secret.
pub fn holding(config: &Value) -> Value {
    json!({"stringData": {"value": config.to_string()}})
}

/// `config` with a certificate that has only so long left, and no group.
pub fn expiring(config: &Value, client_ca: &Authority, left: Duration) -> Value {
    let issued = client_ca.issue_expiring_client("kubernetes-admin", left).unwrap();
    let [certificate, key] = [issued.certificate, issued.key].map(|pem| BASE64_STANDARD.encode(pem));
    changed(config, "user", json!({"client-certificate-data": certificate, "client-key-data": key}))
}
