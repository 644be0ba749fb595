//! Keeps a provider's config Secret.
//!
//! It gets no finalizer: nothing depends on it, and a finalizer could only hold up its namespace.

use base64::{Engine, prelude::BASE64_STANDARD};
use fleetwright_apply::json::{self, annotation, entries, items, text};
use fleetwright_runtime::{
    Key,
    client::{ApiError, Resource},
    verdict::Verdict,
};
use serde_json::{Map, Value, json};

use super::{
    Variables,
    sharing::{self, Claims, Data, Settled},
    variables::Wishes,
};
use crate::{
    inputs::Scope,
    provider::{self, Fault, Provider},
};

/// Holds the [`Claims`], as JSON.
const RECORD: &str = "fleetwright.dev/variables";
/// Present only while a part of the spec has no effect on the Secret.
const CONDITION: &str = "ConfigSecretSynced";
const FAILED: &str = "ConfigSecretError";

pub(super) fn name(provider: &Provider) -> &str {
    Some(text(&provider.spec()["configSecret"]["name"]))
        .filter(|name| !name.is_empty())
        .unwrap_or(provider.key.name())
}

pub(super) fn data(secret: &Value) -> Data {
    entries(&secret["data"])
        .filter_map(|(key, value)| Some((key.clone(), BASE64_STANDARD.decode(text(value)).ok()?)))
        .collect()
}

/// Writes `wishes` into the Secret, and returns all the provider's variables.
pub(super) async fn keep(
    scope: &Scope<'_>,
    provider: &Provider,
    wishes: &Wishes,
) -> Result<(Variables, Verdict), Fault> {
    let (secrets, key) = (Resource::secrets(), Key::new(provider.key.namespace(), name(provider)));
    let unreadable = |error| Fault::of_request(FAILED, &format!("read Secret {key}"), &error);
    let live = scope.inputs.object(&secrets, &key).await.map_err(unreadable)?.unwrap_or_default();
    let claims = living_claims(scope, provider, &live).await?;
    let settled = sharing::settle(provider.key.name(), wishes, data(&live), claims);

    // While the garbage collector takes a provider's objects, we must not make them again.
    let is_leaving = !provider.object["metadata"]["deletionTimestamp"].is_null();
    if let Some(change) = change(provider, &live, &settled).filter(|_| !is_leaving) {
        if live["immutable"] == true && !change["data"].is_null() {
            let message = format!(
                "Secret {key} is immutable, so it cannot take the variables; replace it with one that is not"
            );
            return Err(Fault::new(FAILED, message));
        }
        let written = if live.is_null() {
            scope.inputs.create(&secrets, &key, &change).await
        } else {
            scope.inputs.patch(&secrets, &live, change).await
        };
        written.map_err(|error| unwritable(&key, &error))?;
    }
    let verdict = verdict(provider, &settled);
    let variables =
        settled.own_view.into_iter().map(|(key, value)| (key, String::from_utf8_lossy(&value).into_owned()));
    Ok((variables.collect(), verdict))
}

/// The record, without the providers that are gone or use another Secret now.
async fn living_claims(scope: &Scope<'_>, provider: &Provider, secret: &Value) -> Result<Claims, Fault> {
    let mut claims: Claims = serde_json::from_str(annotation(secret, RECORD)).unwrap_or_default();
    let others: Vec<String> = claims.keys().filter(|other| *other != provider.key.name()).cloned().collect();
    for other in others {
        let key = Key::new(provider.key.namespace(), &other);
        let found = scope.inputs.object(&provider::resource(), &key).await;
        let found =
            found.map_err(|error| Fault::of_request(FAILED, &format!("read CAPIProvider {key}"), &error))?;
        if found.and_then(Provider::new).is_none_or(|found| name(&found) != name(provider)) {
            claims.remove(&other);
        }
    }
    Ok(claims)
}

/// The Secret to create if `live` is null, else a merge patch if it needs one.
fn change(provider: &Provider, live: &Value, settled: &Settled) -> Option<Value> {
    let before = data(live);
    let removed =
        before.keys().filter(|key| !settled.data.contains_key(*key)).map(|key| (key.clone(), Value::Null));
    let written = settled.data.iter().filter(|(key, value)| before.get(*key) != Some(value));
    let written = written.map(|(key, value)| (key.clone(), BASE64_STANDARD.encode(value).into()));
    let data: Map<String, Value> = removed.chain(written).collect();

    let mut change = Value::Null;
    if live.is_null() {
        let metadata = json!({"namespace": provider.key.namespace(), "name": name(provider)});
        change = json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata});
    }
    if !data.is_empty() {
        change["data"] = data.into();
    }
    let record = json!(settled.claims).to_string();
    if annotation(live, RECORD) != record {
        json::set(&mut change, &["metadata", "annotations", RECORD], &record.into());
    }
    let owners = owners(provider, live);
    if owners != items(&live["metadata"]["ownerReferences"]) {
        change["metadata"]["ownerReferences"] = owners.into();
    }
    let finalizers = items(&live["metadata"]["finalizers"]);
    let kept: Vec<_> = finalizers.iter().filter(|finalizer| *finalizer != "foregroundDeletion").collect();
    if is_from_turtles(provider, live) && kept.len() < finalizers.len() {
        change["metadata"]["finalizers"] = json!(kept);
    }
    Some(change).filter(|change| !change.is_null())
}

/// A Secret that was made for a provider goes with the last one that uses it. A user's stays.
fn owners(provider: &Provider, live: &Value) -> Vec<Value> {
    if live.is_null() {
        return vec![provider.controller_reference()];
    }
    let mut owners = items(&live["metadata"]["ownerReferences"]).to_vec();
    let [secret_made, provider_made] =
        [live, &provider.object].map(|it| text(&it["metadata"]["creationTimestamp"]));
    if is_from_turtles(provider, live) && secret_made < provider_made {
        // Turtles also owns Secrets that it only found, and this one was there before the provider.
        owners.retain(|owner| owner["uid"] != provider.uid());
    } else if owners.iter().any(|owner| owner["kind"] == "CAPIProvider")
        && owners.iter().all(|owner| owner["uid"] != provider.uid())
    {
        owners.push(provider.owner_reference());
    }
    owners
}

fn is_from_turtles(provider: &Provider, live: &Value) -> bool {
    annotation(live, RECORD).is_empty()
        && items(&live["metadata"]["ownerReferences"]).iter().any(|owner| owner["uid"] == provider.uid())
}

fn verdict(provider: &Provider, settled: &Settled) -> Verdict {
    let (namespace, name) = (provider.key.namespace(), name(provider));
    if !["", namespace].contains(&text(&provider.spec()["configSecret"]["namespace"])) {
        let message = format!(
            "spec.configSecret.namespace has no effect, and the config Secret is {namespace}/{name}; put the variables there and remove the field"
        );
        return Verdict::new(CONDITION, "False", "NamespaceIgnored", message);
    }
    if settled.lost.is_empty() {
        return Verdict::remove(CONDITION);
    }
    let lost: Vec<_> = settled.lost.iter().map(|(key, other)| format!("{key} from {other}")).collect();
    let message = format!(
        "Secret {name} is shared, and holds another provider's value for {}; make them agree, or give each its own spec.configSecret",
        lost.join(", ")
    );
    Verdict::new(CONDITION, "False", "VariableConflict", message)
}

/// The server and its webhooks may quote what we sent, so of their words only RBAC's are passed on.
fn unwritable(key: &Key, error: &ApiError) -> Fault {
    let fault = Fault::of_request(FAILED, &format!("write Secret {key}"), error);
    let Some(status) = error.status() else { return fault };
    let is_from_rbac =
        status.message.starts_with("secrets ") && status.message.contains(" is forbidden: User \"");
    if status.code == 403 && is_from_rbac {
        return fault;
    }
    let message = format!(
        "cannot write Secret {key}: the API server answered {} {}, in words that may quote a value; check its name and size, \
         and the namespace's quotas and admission policies",
        status.code, status.reason
    );
    Fault { message, ..fault }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::{example, variables};

    fn change_of(provider: &Provider, live: &Value) -> Option<Value> {
        let claims = serde_json::from_str(annotation(live, RECORD)).unwrap_or_default();
        let wishes = variables::of(provider).unwrap().1;
        change(provider, live, &sharing::settle(provider.key.name(), &wishes, data(live), claims))
    }

    #[test]
    fn only_a_secret_that_was_made_for_a_provider_is_owned_and_one_write_settles_it() {
        let (provider, other) = (example("p", json!({})), example("o", json!({})));
        let (ours, theirs) = (provider.controller_reference(), other.controller_reference());
        let secret = |year: u32, owners: Value, finalizers: Value| {
            let made = format!("{year}-01-01T00:00:00Z");
            json!({"metadata": {"creationTimestamp": made, "ownerReferences": owners, "finalizers": finalizers}})
        };
        for (mut live, owners, finalizers) in [
            (Value::Null, json!([ours]), Value::Null),
            (
                secret(2026, json!([]), json!(["foregroundDeletion"])),
                json!([]),
                json!(["foregroundDeletion"]),
            ),
            (
                secret(2026, json!([ours]), json!(["foregroundDeletion", "a/b"])),
                json!([ours]),
                json!(["a/b"]),
            ),
            (secret(2024, json!([ours]), json!(["foregroundDeletion"])), json!([]), json!([])),
            (
                secret(2024, json!([theirs]), json!([])),
                json!([theirs, provider.owner_reference()]),
                json!([]),
            ),
        ] {
            let change = change_of(&provider, &live).unwrap();
            json_patch::merge(&mut live, &change);
            assert_eq!(live["metadata"]["ownerReferences"], owners);
            assert_eq!(live["metadata"]["finalizers"], finalizers);
            assert_eq!(change_of(&provider, &live), None);
        }
    }

    #[test]
    fn a_refusal_is_quoted_only_if_it_is_about_permissions() {
        for (code, message, is_quoted) in [
            (403, r#"secrets "s" is forbidden: User "u" cannot patch resource "secrets""#, true),
            (403, r#"secrets "s" is forbidden: ValidatingAdmissionPolicy denied request: hunter2"#, false),
            (422, r#"patch: Invalid value: {"data": "hunter2"}"#, false),
        ] {
            let status = serde_json::from_value(json!({"code": code, "message": message})).unwrap();
            let fault = unwritable(&Key::new("n", "s"), &ApiError::Refused(Box::new(status)));
            assert_eq!(fault.message.contains(message), is_quoted, "{}", fault.message);
        }
    }
}
