//! The webhook, which makes a Secret's token follow its label.

use std::future::ready;

use fleetwright_apis::resources::names;
use fleetwright_runtime::admission::{Answer, Operation, Request, Rule, Webhook};
use serde_json::Value;

use super::{CONSIDER, TOKEN_INVALIDATOR};
use crate::{
    target_cluster::TargetCluster,
    webhooks::{Narrow, webhook},
};

/// Three zero bytes. Kubernetes would refill an empty token.
const VOID: &str = "AAAA";

pub(super) fn invalidating(target: &TargetCluster) -> Webhook {
    let operations = &[Operation::Create, Operation::Update];
    let rules = vec![Rule { group: "", versions: &["v1"], resource: "secrets".to_owned(), operations }];
    let handler = |Request { mut object, .. }: Request| {
        ready(if mutate(&mut object) { Answer::change(object) } else { Answer::allow() })
    };
    webhook(TOKEN_INVALIDATOR.name, "invalidate-service-account-token-secret", rules, target, handler)
        .only_labelled(names::PURPOSE, TOKEN_INVALIDATOR.name)
}

/// Says whether it changed anything.
pub(super) fn mutate(secret: &mut Value) -> bool {
    let is_considered = !secret["metadata"]["labels"][CONSIDER].is_null();
    let Some(data) = secret.get_mut("data").and_then(Value::as_object_mut) else { return false };
    match (is_considered, data.get("token").is_some_and(|token| token == VOID)) {
        (true, false) => drop(data.insert("token".to_owned(), VOID.into())),
        (false, true) => drop(data.remove("token")),
        _ => return false,
    }
    true
}

#[cfg(test)]
mod tests {
    use fleetwright_apply::json;
    use serde_json::json;

    use super::*;

    #[test]
    fn only_the_token_changes_and_a_second_call_changes_nothing() {
        let all_labels = [json!(null), json!({}), json!({CONSIDER: "true"}), json!({CONSIDER: ""}), json!(7)];
        let tokens =
            [json!(VOID), json!("c2VjcmV0"), json!(7)].map(|token| json!({"token": token, "a": "Yg=="}));
        for labels in all_labels {
            for data in tokens.iter().chain(&[json!(null), json!({"a": "Yg=="}), json!([])]) {
                let before = json!({"metadata": {"labels": labels}, "data": data, "future": [{"a": null}]});
                let mut secret = before.clone();
                assert_eq!(mutate(&mut secret), secret != before);
                let is_void = secret["data"]["token"] == VOID;
                assert_eq!(is_void, data.is_object() && labels.get(CONSIDER).is_some(), "{before}");
                assert!(!mutate(&mut secret), "{before}");
                json::set(&mut secret, &["data", "token"], &data["token"]);
                assert_eq!(secret, before);
            }
        }
    }
}
