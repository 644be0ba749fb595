//! Requests that are no write to an object: tokens, reviews, evictions.

use std::time::Duration;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use jiff::Timestamp;
use kube::{Client, Config};
use secrecy::ExposeSecret;
use serde_json::{Value, json};

use super::{Overlay, call::Call, edit, overlay::not_found, write::get};
use crate::{
    client::{ApiError, Rest},
    clock,
};

const DEFAULT_LIFETIME_SECONDS: u64 = 3600;

impl Overlay {
    /// No server takes a stand-in token, so its bearer gets the connection that asked for it.
    pub(crate) fn issuer_for(&self, config: &Config) -> Option<Client> {
        self.state.lock().issuers.get(config.auth_info.token.as_ref()?.expose_secret()).cloned()
    }

    /// A post to a subresource is never sent.
    pub(super) async fn pretend(&self, rest: &Rest, call: &Call) -> Result<Value, ApiError> {
        let (address, key) = (&call.address, call.address.key());
        match address.subresource.as_str() {
            "token" => return self.stand_in_token(rest, call).await,
            "eviction" => self.act(format!("evict Pod {key}")),
            other => self.act(format!("post to {other} of {} {key}", address.kind())),
        }
        Ok(call.body.clone())
    }

    /// It has the claims of a real one, which controllers read, and no signature.
    async fn stand_in_token(&self, rest: &Rest, call: &Call) -> Result<Value, ApiError> {
        let address = &call.address;
        let account = match self.entry(&address.id()) {
            Some(entry) if entry.after.is_null() => return Err(not_found(address)),
            Some(entry) => Value::clone(&entry.after),
            None => match self.try_asking(rest, get(&address.object)?).await {
                // The right to ask for a token is enough for a manager.
                Err(error) if error.code() == Some(403) => Value::Null,
                answer => fleetwright_json::from_str(&answer?)?,
            },
        };
        let seconds = call.body["spec"]["expirationSeconds"].as_u64().unwrap_or(DEFAULT_LIFETIME_SECONDS);
        let now = Timestamp::now();
        let expiry = clock::after(now, Duration::from_secs(seconds));
        let identity = json!({"name": address.name, "uid": account["metadata"]["uid"]});
        let claims = json!({
            "sub": format!("system:serviceaccount:{}:{}", address.namespace, address.name),
            "iat": now.as_second(),
            "exp": expiry.as_second(),
            "kubernetes.io": {"namespace": address.namespace, "serviceaccount": identity},
        });
        let token = format!("planned.{}.unsigned", BASE64_URL_SAFE_NO_PAD.encode(claims.to_string()));
        self.state.lock().issuers.insert(token.clone(), rest.client.clone());
        self.act(format!("request a token for ServiceAccount {}", address.key()));
        let status = json!({"token": token, "expirationTimestamp": format!("{expiry:.0}")});
        Ok(edit::merged(&call.body, &json!({"spec": {"expirationSeconds": seconds}, "status": status})))
    }

    /// A review is a question, and stores nothing.
    pub(super) async fn review(&self, rest: &Rest, call: &Call) -> Result<Value, ApiError> {
        let token = call.body["spec"]["token"].as_str().unwrap_or("");
        if self.state.lock().issuers.contains_key(token) {
            return Ok(edit::merged(&call.body, &json!({"status": {"authenticated": true}})));
        }
        self.rehearse(rest, call, call.verb, &call.body).await
    }
}
