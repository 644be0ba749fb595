//! Writes the administrator's kubeconfig, and judges a stored one. No I/O and no clock.

use base64::{Engine, prelude::BASE64_STANDARD};
use fleetwright_apply::json::{self, items, text};
use fleetwright_runtime::pem::{bundle, pem};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use time::OffsetDateTime;

use super::{
    authority::{CLIENT_LIFETIME, Chain, Signer, is_key_of, read_key},
    keys::RsaKey,
};

/// What a kubeconfig says, less its key.
#[derive(Deserialize, Serialize)]
pub(super) struct Facts {
    server: String,
    /// The digest of the CA that it trusts.
    trusts: Option<String>,
    /// In PEM. `None` unless the key is there and fits.
    certificate: Option<String>,
}

impl Facts {
    /// `None` if it is not a kubeconfig at all.
    pub(super) fn of(kubeconfig: &[u8]) -> Option<Self> {
        let config = json::from_yaml(str::from_utf8(kubeconfig).ok()?).ok()?;
        let named = |list: &str, name: &Value| items(&config[list]).iter().find(|it| it["name"] == *name);
        let context = named("contexts", &config["current-context"]).or(items(&config["contexts"]).first());
        let context = &context?["context"];
        let cluster = &named("clusters", &context["cluster"])?["cluster"];
        let user = &named("users", &context["user"])?["user"];
        let data = |field: &Value| BASE64_STANDARD.decode(text(field)).unwrap_or_default();
        let certificate = || {
            let chain = Chain::read(&data(&user["client-certificate-data"])).ok()?;
            let fits = is_key_of(&read_key(&data(&user["client-key-data"]))?, &chain.parsed().next()?);
            chain.0.first().filter(|_| fits).map(|der| pem("CERTIFICATE", der))
        };
        Some(Self {
            server: cluster["server"].as_str()?.to_owned(),
            trusts: Chain::read(&data(&cluster["certificate-authority-data"])).ok().map(|it| it.digest()),
            certificate: certificate(),
        })
    }

    /// The time until it is due, or why it must be reissued now.
    pub(super) fn judge(
        &self,
        server: &str,
        server_ca_digest: &str,
        client_ca: &Chain,
        now: OffsetDateTime,
    ) -> Result<std::time::Duration, &'static str> {
        const BROKEN: &str = "its client certificate or key is broken";
        if self.server != server {
            return Err("the endpoint has changed");
        }
        if self.trusts.as_deref() != Some(server_ca_digest) {
            return Err("the server CA has changed");
        }
        let chain = Chain::read(self.certificate.as_ref().ok_or(BROKEN)?.as_bytes()).map_err(|_| BROKEN)?;
        let leaf = chain.parsed().next().ok_or(BROKEN)?;
        if !client_ca.has_signed(&leaf) {
            return Err("the client CA has changed");
        }
        let left = leaf.validity().not_after.to_datetime() - now - CLIENT_LIFETIME / 2_i32;
        if left.is_positive() { Ok(left.unsigned_abs()) } else { Err("its certificate is due") }
    }
}

pub(super) fn server(host: &str, port: u16) -> String {
    if host.contains(':') && !host.starts_with('[') {
        format!("https://[{host}]:{port}")
    } else {
        format!("https://{host}:{port}")
    }
}

pub(super) fn issue(
    cluster: &str,
    server: &str,
    server_ca: &Chain,
    client_ca: &Signer,
    key: &RsaKey,
    now: OffsetDateTime,
) -> Result<String, &'static str> {
    let certificate = client_ca.issue("kubernetes-admin", Some("system:masters"), &key.pair, now)?;
    let trusted = bundle(&server_ca.0);
    let [trusted, certificate, key] =
        [&trusted, &pem("CERTIFICATE", &certificate), &key.pem].map(|pem| BASE64_STANDARD.encode(pem));
    let (user, context) = (format!("{cluster}-admin"), format!("{cluster}-admin@{cluster}"));
    // A JSON string is a YAML string.
    let [cluster, server, user, context] = [cluster, server, &user, &context].map(Value::from);
    Ok(format!(
        "\
apiVersion: v1
kind: Config
clusters:
- name: {cluster}
  cluster:
    server: {server}
    certificate-authority-data: {trusted}
users:
- name: {user}
  user:
    client-certificate-data: {certificate}
    client-key-data: {key}
contexts:
- name: {context}
  context:
    cluster: {cluster}
    user: {user}
current-context: {context}
"
    ))
}
