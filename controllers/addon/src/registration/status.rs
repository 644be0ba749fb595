//! `status.registrations`, which tells the klusterlet what to ask for.

use fleetwright_apply::json::{items, text};
use fleetwright_runtime::Key;
use serde_json::{Value, json};

use super::template::{Credential, Template};

fn kube_client(stored: &Value) -> &Value {
    let entries = items(stored).iter().filter(|entry| entry["type"] == "kubeClient");
    entries.map(|entry| &entry["kubeClient"]).find(|body| body.is_object()).unwrap_or(&Value::Null)
}

/// How the klusterlet has chosen to get the agent's login, or empty if it has not.
pub(super) fn driver(stored: &Value) -> &str {
    text(&kube_client(stored)["driver"])
}

/// The list to store, or `None` if `stored` already says the same.
pub(super) fn next(addon: &Key, template: &Template<'_>, stored: &Value) -> Option<Value> {
    let entry = |credential: &Credential<'_>| {
        let subject = credential.subject(addon);
        let mut subject =
            json!({"user": subject.user, "groups": subject.groups, "organizationUnits": subject.units});
        if *credential != Credential::KubeClient {
            let body = json!({"signerName": credential.signer(), "subject": subject});
            return json!({"type": "customSigner", "customSigner": body});
        }
        if driver(stored) == "token" {
            subject = kube_client(stored)["subject"].clone();
        }
        json!({"type": "kubeClient", "kubeClient": {"driver": driver(stored), "subject": subject}})
    };
    let wanted = without_blanks(&template.credentials.iter().map(entry).collect());
    if wanted == without_blanks(stored) {
        return None;
    }
    let mut wanted = items(&wanted).to_vec();
    for entry in &mut wanted {
        let kind = text(&entry["type"]).to_owned();
        // The schema requires a user in each subject, and the klusterlet a body in each entry.
        if !entry[&kind]["subject"]["user"].is_string() {
            entry[&kind]["subject"]["user"] = json!("");
        }
    }
    Some(wanted.into())
}

/// Writers and conversions differ in whether they spell out what is empty. Null if nothing is left.
fn without_blanks(value: &Value) -> Value {
    let kept: Value = match value {
        Value::Array(items) => items
            .iter()
            .map(|item| if item.is_object() { without_blanks(item) } else { item.clone() })
            .collect(),
        Value::Object(fields) => fields
            .iter()
            .map(|(name, field)| (name.clone(), without_blanks(field)))
            .filter(|(_, field)| !field.is_null())
            .collect(),
        other => other.clone(),
    };
    if kept == "" || kept == json!([]) || kept == json!({}) { Value::Null } else { kept }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn next_for(registration: Value, stored: &Value) -> Option<Value> {
        next(&Key::new("c1", "a"), &Template::read(&json!({"registration": registration})), stored)
    }

    fn own_subject() -> Value {
        let group = "system:open-cluster-management:cluster:c1:addon:a";
        json!({"user": format!("{group}:agent:a-agent"), "groups": [group, "system:open-cluster-management:addon:a"]})
    }

    #[test]
    fn the_driver_is_kept_and_only_a_token_keeps_its_subject() {
        let list = |body| json!([{"type": "kubeClient", "kubeClient": body}]);
        let claimed = json!({"user": "somebody"});
        for (stored, expected) in [
            (Value::Null, Some(list(json!({"subject": own_subject()})))),
            (list(json!({"driver": "", "subject": own_subject()})), None),
            (list(json!({"driver": "csr", "subject": own_subject()})), None),
            (
                list(json!({"driver": "csr", "subject": claimed})),
                Some(list(json!({"driver": "csr", "subject": own_subject()}))),
            ),
            (list(json!({"driver": "token", "subject": claimed})), None),
            (list(json!({"driver": "token", "subject": {"user": ""}})), None),
            (list(json!({"driver": "token"})), None),
        ] {
            assert_eq!(next_for(json!([{"type": "KubeClient"}]), &stored), expected, "{stored}");
        }
    }

    #[test]
    fn a_custom_signer_has_the_agents_subject_or_its_own_and_settles_at_once() {
        for (subject, expected) in [
            (Value::Null, own_subject()),
            (json!({"groups": ["g"]}), json!({"user": "", "groups": ["g"]})),
            (
                json!({"user": "u", "organizationUnit": ["o"]}),
                json!({"user": "u", "organizationUnits": ["o"]}),
            ),
        ] {
            let signer = |subject| json!({"signerName": "example.com/s", "subject": subject});
            let registration = json!([{"type": "CustomSigner", "customSigner": signer(subject)}]);
            let expected = json!([{"type": "customSigner", "customSigner": signer(expected)}]);
            assert_eq!(next_for(registration.clone(), &Value::Null).as_ref(), Some(&expected));
            assert_eq!(next_for(registration, &expected), None);
        }
    }

    #[test]
    fn a_template_without_registration_writes_only_to_empty_the_list() {
        assert_eq!(next_for(Value::Null, &Value::Null), None);
        assert_eq!(next_for(Value::Null, &json!([])), None);
        assert_eq!(next_for(Value::Null, &json!([{"type": "kubeClient"}])), Some(json!([])));
    }
}
