//! `token-requestor` and `token-invalidator`. Every token is tried on the API server.

mod bad_input;
mod invalidating;
mod issuing;
mod renewing;

use std::sync::LazyLock;

use base64::prelude::{BASE64_STANDARD, Engine};
use fleetwright_testbed::{Access, ApiError, parse_yaml};
use jiff::Timestamp;
use serde_json::{Value, json};

use super::harness::Extras;
use crate::support::*;

pub const REQUESTOR: &str = "token-requestor";
pub const PURPOSE: &str = "resources.gardener.cloud/purpose";
pub const NAME: &str = "serviceaccount.resources.gardener.cloud/name";
pub const NAMESPACE: &str = "serviceaccount.resources.gardener.cloud/namespace";
pub const LIFETIME: &str = "serviceaccount.resources.gardener.cloud/token-expiration-duration";
const LABELS: &str = "serviceaccount.resources.gardener.cloud/labels";
pub const INJECT_CA: &str = "serviceaccount.resources.gardener.cloud/inject-ca-bundle";
pub const RENEW_AT: &str = "serviceaccount.resources.gardener.cloud/token-renew-timestamp";
pub const TARGET_NAME: &str = "token-requestor.resources.gardener.cloud/target-secret-name";
pub const TARGET_NAMESPACE: &str = "token-requestor.resources.gardener.cloud/target-secret-namespace";

/// A token-requestor that tests share, each with names of its own.
fn shared() -> &'static Extras {
    static SHARED: LazyLock<Extras> = LazyLock::new(|| Extras::new(&[REQUESTOR]).run());
    &SHARED
}

/// A Secret that asks for a token of the account with the same name.
fn source(site: &Site) -> Value {
    let name = unique_name();
    let secret = site.object("v1", "Secret", &name).labelled(PURPOSE, REQUESTOR);
    secret.annotated(NAME, &name).annotated(NAMESPACE, &site.namespace)
}

/// The same with a target Secret, and that.
fn source_with_target(site: &Site) -> (Value, Live) {
    let name = unique_name();
    let source = source(site).annotated(TARGET_NAME, &name).annotated(TARGET_NAMESPACE, &site.namespace);
    (source, site.live(&site.secret(&name)))
}

fn account_of(site: &Site, source: &Value) -> Value {
    site.object("v1", "ServiceAccount", source.annotation(NAME).unwrap())
}

pub fn with_key(secret: &Value, key: &str, text: &str) -> Value {
    secret.with(json!({"data": {key: BASE64_STANDARD.encode(text)}}))
}

/// Empty if the Secret lacks it.
pub fn key(secret: &Value, key: &str) -> String {
    String::from_utf8(BASE64_STANDARD.decode(secret["data"][key].as_str().unwrap_or("")).unwrap()).unwrap()
}

#[track_caller]
fn until_token(secret: &Live) -> String {
    until_new_token(secret, "")
}

#[track_caller]
fn until_new_token(secret: &Live, old: &str) -> String {
    key(&secret.until("has a new token", |it| !["", old].contains(&key(it, "token").as_str())), "token")
}

#[track_caller]
fn until_scheduled(source: &Live) -> Value {
    source.until("has a time of renewal", |it| it.annotation(RENEW_AT).is_some())
}

/// Who the server takes the holder for.
pub fn identify(access: &Access) -> Result<Value, ApiError> {
    let review = json!({"apiVersion": "authentication.k8s.io/v1", "kind": "SelfSubjectReview"});
    let path = "/apis/authentication.k8s.io/v1/selfsubjectreviews";
    Ok(access.client().unwrap().request("POST", path, "application/json", &review)?["status"]["userInfo"]
        .take())
}

/// The target cluster takes `token` for the present `account`.
#[track_caller]
fn assert_authenticates(site: &Site, token: &str, account: &Value) {
    let user = identify(&site.target.admin().with_token(token)).unwrap();
    assert_eq!(user["username"], format!("system:serviceaccount:{}:{}", site.namespace, account.name()));
    assert_eq!(user["uid"], site.live(account).get().uid());
}

/// Waits until the manager has seen all earlier changes to sources, by sending another behind them.
#[track_caller]
fn settle(site: &Site) {
    until_token(&site.create(&source(site)));
    site.until_idle(REQUESTOR);
}

/// The objects of an example, moved to the site's namespace.
fn example(site: &Site, name: &str) -> Vec<Value> {
    let text = std::fs::read_to_string(repository("examples/tokens").join(name)).unwrap();
    parse_yaml(&text.replace("namespace: default", &format!("namespace: {}", site.namespace))).unwrap()
}

fn renew_at(source: &Value) -> Timestamp {
    source.annotation(RENEW_AT).unwrap().parse().unwrap()
}
