//! Tells edits from the differences that a server makes by itself.
//!
//! The premise is that the manifest has not changed since we applied it. Then a value that nobody
//! else has written since is what the server made of our own write: a default, a normalised
//! quantity, or a webhook's work. A removal leaves no trace of who made it, so it is always doubted.
//! A doubt is settled by a dry run.

use serde_json::Value;

use crate::{
    fingerprint::{DECIDED_METADATA, is_body},
    json,
    ownership::Owners,
};

/// A difference that may be an edit.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Doubt {
    /// The field manager who wrote it, if one did.
    pub(crate) rival: Option<String>,
}

/// Compares what a write would send with the live object.
pub(crate) fn find(wanted: &Value, live: &Value, our_managers: &[&str]) -> Result<(), Doubt> {
    let owners = Owners::of(live, our_managers).ok_or_else(Doubt::default)?;
    let body = fields(wanted, live).filter(|field| is_body(field));
    let metadata = DECIDED_METADATA.into_iter().map(|field| {
        compare(&wanted["metadata"][field], &live["metadata"][field], &owners.field("metadata").field(field))
    });
    worst(body.map(|field| compare(&wanted[field], &live[field], &owners.field(field))).chain(metadata))
}

/// Doubts a count that somebody else has set to the manifest's own. Scaling bypasses the webhooks of a
/// workload, which may make another count of that manifest.
pub(crate) fn rescaled(manifest: &Value, live: &Value, our_managers: &[&str]) -> Option<Doubt> {
    let wanted = &manifest["spec"]["replicas"];
    if wanted.is_null() || *wanted != live["spec"]["replicas"] {
        return None;
    }
    let rival = Owners::of(live, our_managers)?.field("spec").field("replicas").rival()?;
    Some(Doubt { rival: Some(rival.to_owned()) })
}

fn fields<'a>(wanted: &'a Value, live: &'a Value) -> impl Iterator<Item = &'a String> {
    let only_live = json::entries(live).filter(|(field, _)| wanted.get(field).is_none());
    json::entries(wanted).chain(only_live).map(|(field, _)| field)
}

/// The first doubt that names a rival, else any.
fn worst(verdicts: impl Iterator<Item = Result<(), Doubt>>) -> Result<(), Doubt> {
    let mut worst = Ok(());
    for doubt in verdicts.filter_map(Result::err) {
        if doubt.rival.is_some() {
            return Err(doubt);
        }
        worst = Err(doubt);
    }
    worst
}

fn compare(wanted: &Value, live: &Value, owners: &Owners<'_>) -> Result<(), Doubt> {
    let doubt = || Err(Doubt { rival: owners.rival().map(str::to_owned) });
    match (wanted, live) {
        _ if wanted == live => Ok(()),
        (Value::Object(_), Value::Object(_)) => worst(
            fields(wanted, live).map(|field| compare(&wanted[field], &live[field], &owners.field(field))),
        ),
        (Value::Array(wanted), Value::Array(live)) => compare_lists(wanted, live, owners),
        _ if owners.rival().is_some() => doubt(),
        (Value::Null, _) => Ok(()),
        (_, Value::Null) => doubt(),
        _ if owners.include_us() => Ok(()),
        _ => doubt(),
    }
}

/// The wanted items must all be there, in order. Admission may have put others between them.
fn compare_lists(wanted: &[Value], live: &[Value], owners: &Owners<'_>) -> Result<(), Doubt> {
    let mut pending = wanted.iter().peekable();
    let verdicts = live.iter().map(|item| {
        let is_counterpart = |wanted: &&Value| {
            *wanted == item
                || (wanted.is_object() && wanted["name"] == item["name"] && !owners.tells_apart(wanted, item))
        };
        match pending.next_if(is_counterpart) {
            Some(wanted) if wanted == item => Ok(()),
            wanted => compare(wanted.unwrap_or(&Value::Null), item, &owners.item(item)),
        }
    });
    worst(verdicts)?;
    pending.next().map_or(Ok(()), |_| Err(Doubt { rival: owners.rival().map(str::to_owned) }))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// `ours` and `theirs` are the managed fields below `spec`. The answer is `None` for no doubt.
    fn doubt(wanted: Value, live: Value, ours: Value, theirs: Value) -> Option<Option<String>> {
        let record = |manager, fields: Value| json!({"manager": manager, "fieldsV1": if fields.is_null() { json!({}) } else { json!({"f:spec": fields}) }});
        let live = json!({"metadata": {"managedFields": [record("us", ours), record("rival", theirs)]}, "spec": live});
        find(&json!({"spec": wanted}), &live, &["us"]).err().map(|doubt| doubt.rival)
    }

    fn by_rival() -> Option<Option<String>> {
        Some(Some("rival".to_owned()))
    }

    #[test]
    fn defaults_normalised_values_and_admission_are_explained() {
        let live = json!({"cpu": "500m", "defaulted": 1, "injected": true});
        assert_eq!(
            doubt(
                json!({"cpu": 0.5, "unset": null}),
                live,
                json!({"f:cpu": {}, "f:defaulted": {}}),
                Value::Null
            ),
            None
        );
    }

    #[test]
    fn a_changed_or_added_field_names_its_writer() {
        assert_eq!(doubt(json!({"a": 1}), json!({"a": 2}), Value::Null, json!({"f:a": {}})), by_rival());
        assert_eq!(
            doubt(
                json!({"a": 1}),
                json!({"a": 1, "b": {"c": 2}}),
                json!({"f:a": {}}),
                json!({"f:b": {"f:c": {}}})
            ),
            by_rival()
        );
        assert_eq!(
            doubt(json!({"a": [1]}), json!({"a": [1, 2]}), Value::Null, json!({"f:a": {}})),
            by_rival()
        );
    }

    #[test]
    fn a_removal_is_doubted_even_of_a_zero_value() {
        for removed in [json!(1), json!(false), json!(""), json!({}), json!([1])] {
            assert_eq!(
                doubt(json!({"a": removed, "b": 1}), json!({"b": 1}), json!({"f:b": {}}), Value::Null),
                Some(None)
            );
        }
    }

    #[test]
    fn an_injected_item_is_explained_but_an_added_removed_or_moved_one_is_not() {
        let (a, b, extra) = (json!({"name": "a"}), json!({"name": "b"}), json!({"name": "extra"}));
        let ours = json!({"f:list": {r#"k:{"name":"a"}"#: {".": {}}, r#"k:{"name":"b"}"#: {".": {}}}});
        let check =
            |live: Value, theirs| doubt(json!({"list": [a, b]}), json!({"list": live}), ours.clone(), theirs);
        assert_eq!(check(json!([extra, a, b]), Value::Null), None);
        assert_eq!(
            check(json!([a, b, extra]), json!({"f:list": {r#"k:{"name":"extra"}"#: {".": {}}}})),
            by_rival()
        );
        assert_eq!(check(json!([a, extra]), Value::Null), Some(None));
        assert_eq!(check(json!([b, a]), Value::Null), Some(None));
    }

    #[test]
    fn nameless_items_are_matched_by_the_servers_keys() {
        let fields = json!({".": {}, "f:port": {}, "f:protocol": {}});
        let ours = json!({"f:ports": {r#"k:{"port":1,"protocol":"TCP"}"#: fields, r#"k:{"port":2,"protocol":"TCP"}"#: fields}});
        let check = |order: [u8; 2]| {
            let live = json!({"ports": order.map(|port| json!({"port": port, "protocol": "TCP"}))});
            doubt(json!({"ports": [{"port": 1}, {"port": 2}]}), live, ours.clone(), Value::Null)
        };
        assert_eq!((check([1, 2]), check([2, 1])), (None, Some(None)));
    }

    #[test]
    fn without_managed_fields_nothing_is_explained() {
        assert!(find(&json!({"spec": {}}), &json!({"spec": {"a": 1}}), &["us"]).is_err());
    }
}
