//! What a work's rules make of a live object: values for the hub, and conditions. Pure.

use fleetwright_apis::addon::v1alpha1::work::{ConditionRule, FeedbackRule};
use fleetwright_apply::{
    ObjectRef,
    json::{items, text},
};
use fleetwright_runtime::client::split_api_version;
use serde_json::{Value, json};

use super::{
    path::Path,
    spec::Settings,
    status::{COMPLETE, RESERVED, SYNCED, Said},
};

/// The CRD's limit.
const LONGEST_JSON: usize = 1024;
/// So that no value makes the status too large to store.
const LONGEST_STRING: usize = 16 * 1024;

/// Any other part of a Secret may hold its values.
const PUBLIC_PARTS: [&[&str]; 6] = [
    &["type"],
    &["metadata", "creationTimestamp"],
    &["metadata", "labels"],
    &["metadata", "name"],
    &["metadata", "resourceVersion"],
    &["metadata", "uid"],
];

#[derive(Clone, Default)]
pub(super) struct Findings {
    pub(super) values: Vec<Value>,
    pub(super) conditions: Vec<Said>,
}

impl Findings {
    /// `live` is `None` if the object does not exist, or cannot be read.
    pub(super) fn of(object: &ObjectRef<'_>, settings: &Settings<'_>, live: Option<&Value>) -> Self {
        let (mut values, mut mistakes) = (Vec::<Value>::new(), Vec::new());
        for field in settings.feedback.iter().flat_map(|rule| fields(rule, object)) {
            match field.and_then(|(name, path)| value(name, path, object, live)) {
                Ok(Some(new)) if values.iter().all(|known| known["name"] != new["name"]) => values.push(new),
                Ok(_) => {}
                Err(mistake) => mistakes.push(mistake),
            }
        }
        let (usable, misnamed): (Vec<_>, Vec<_>) =
            settings.conditions.iter().partition(|rule| is_condition_type(&rule.condition));
        mistakes
            .extend(misnamed.iter().map(|rule| format!("a rule cannot set condition {:?}", rule.condition)));
        let synced = match (mistakes.is_empty(), settings.feedback.is_empty()) {
            (false, _) => {
                Some(Said::new(SYNCED, Some(false), "StatusFeedbackSyncFailed", mistakes.join("; ")))
            }
            (true, true) => Some(Said::new(SYNCED, Some(true), "NoStatusFeedbackSynced", "")),
            (true, false) => live.map(|_| Said::new(SYNCED, Some(true), "StatusFeedbackSynced", "")),
        };
        let by_rules = usable.into_iter().map(|rule| evaluate(rule, object, live));
        Self { values, conditions: synced.into_iter().chain(by_rules).collect() }
    }
}

/// The name and path of each field that `rule` asks for.
fn fields<'a>(rule: &'a FeedbackRule, object: &ObjectRef<'_>) -> Vec<Result<(&'a str, &'a str), String>> {
    let version = split_api_version(object.api_version).1;
    match (rule.type_.as_str(), well_known(object)) {
        ("WellKnownStatus", []) => {
            vec![Err(format!("kind {} has no well-known status; use JSONPaths", object.kind))]
        }
        ("WellKnownStatus", known) => known.iter().copied().map(Ok).collect(),
        ("JSONPaths", _) => {
            Vec::from_iter(rule.json_paths.iter().map(|field| match field.version.as_str() {
                asked if asked.is_empty() || asked == version => {
                    Ok((field.name.as_str(), field.path.as_str()))
                }
                asked => {
                    Err(format!("{:?} is for version {asked:?}, but the manifest has {version}", field.name))
                }
            }))
        }
        (other, _) => vec![Err(format!("feedback of type {other:?} is not supported"))],
    }
}

fn well_known(object: &ObjectRef<'_>) -> &'static [(&'static str, &'static str)] {
    match (object.group(), object.kind) {
        ("apps", "Deployment") => &[
            ("ReadyReplicas", ".status.readyReplicas"),
            ("Replicas", ".status.replicas"),
            ("AvailableReplicas", ".status.availableReplicas"),
        ],
        ("apps", "DaemonSet") => &[
            ("NumberReady", ".status.numberReady"),
            ("DesiredNumberScheduled", ".status.desiredNumberScheduled"),
            ("NumberAvailable", ".status.numberAvailable"),
        ],
        ("batch", "Job") => &[
            ("JobComplete", ".status.conditions[?(@.type=='Complete')].status"),
            ("JobSucceeded", ".status.succeeded"),
        ],
        ("", "Pod") => {
            &[("PodReady", ".status.conditions[?(@.type=='Ready')].status"), ("PodPhase", ".status.phase")]
        }
        _ => &[],
    }
}

fn value(
    name: &str,
    path: &str,
    object: &ObjectRef<'_>,
    live: Option<&Value>,
) -> Result<Option<Value>, String> {
    let path = Path::parse(path)?;
    if (object.group(), object.kind) == ("", "Secret")
        && !PUBLIC_PARTS.iter().any(|part| path.starts_with(part))
    {
        let public = PUBLIC_PARTS.map(|part| part.join(".")).join(", ");
        return Err(format!("{name:?} could reveal a Secret, of which only these are reported: {public}"));
    }
    let found = match live.map(|live| path.select(live)).unwrap_or_default().as_slice() {
        [] => return Ok(None),
        [one] => (*one).clone(),
        many => json!(many),
    };
    let too_long = |limit| Err(format!("{name:?} is longer than {limit} bytes; select less"));
    let field = match &found {
        Value::Bool(_) => json!({"type": "Boolean", "boolean": found}),
        Value::Number(number) if number.is_i64() => json!({"type": "Integer", "integer": found}),
        Value::String(text) if text.len() > LONGEST_STRING => return too_long(LONGEST_STRING),
        Value::String(_) => json!({"type": "String", "string": found}),
        _ => match found.to_string() {
            raw if raw.len() > LONGEST_JSON => return too_long(LONGEST_JSON),
            raw => json!({"type": "JsonRaw", "jsonRaw": raw}),
        },
    };
    Ok(Some(json!({"name": name, "fieldValue": field})))
}

fn evaluate(rule: &ConditionRule, object: &ObjectRef<'_>, live: Option<&Value>) -> Said {
    let invalid = |why: &str| Said::new(&rule.condition, None, "ConditionRuleInvalid", why);
    let status = live.map_or(&Value::Null, |live| &live["status"]);
    let is_end = |it: &Value| matches!(text(&it["type"]), "Complete" | "Failed") && it["status"] == "True";
    let holds = match (rule.type_.as_str(), rule.condition.as_str(), object.group(), object.kind) {
        ("WellKnownConditions", COMPLETE, "batch", "Job") => items(&status["conditions"]).iter().any(is_end),
        ("WellKnownConditions", COMPLETE, "", "Pod") => {
            matches!(text(&status["phase"]), "Succeeded" | "Failed")
        }
        ("WellKnownConditions", ..) => {
            return invalid("the only well-known condition is Complete, of a Job or Pod");
        }
        (other, ..) => {
            return invalid(&format!("rules of type {other} are not supported; use a feedback rule"));
        }
    };
    let usual = if holds { "it has finished" } else { "it has not finished" };
    let message = if rule.message.is_empty() { usual } else { &rule.message };
    let caveat =
        if rule.message_expression.is_empty() { "" } else { " (messageExpression is not supported)" };
    Said::new(&rule.condition, Some(holds), "ConditionRuleEvaluated", format!("{message}{caveat}"))
}

/// With any other, the server would refuse the whole status.
fn is_condition_type(kind: &str) -> bool {
    let is_word = |word: &str, inner: &str| {
        let is_plain = |c: char| c.is_ascii_alphanumeric();
        word.starts_with(is_plain)
            && word.ends_with(is_plain)
            && word.chars().all(|c| is_plain(c) || inner.contains(c))
    };
    let (domain, name) = kind.split_once('/').unwrap_or(("a", kind));
    let is_domain = domain == domain.to_lowercase() && domain.split('.').all(|label| is_word(label, "-"));
    kind.len() <= 316 && is_domain && is_word(name, "-_.") && !RESERVED.contains(&kind)
}

#[cfg(test)]
mod tests {
    use super::{
        super::spec::{Strategy, as_written},
        *,
    };

    fn findings(live: &Value, feedback: Value, conditions: Value) -> Findings {
        let feedback: Vec<FeedbackRule> = serde_json::from_value(feedback).unwrap();
        let conditions: Vec<ConditionRule> = serde_json::from_value(conditions).unwrap();
        let settings = Settings { strategy: Strategy::Update, feedback: &feedback, conditions: &conditions };
        Findings::of(&as_written(live), &settings, Some(live))
    }

    fn by_path(live: &Value, path: &str) -> Result<Value, String> {
        let rule = json!([{"type": "JSONPaths", "jsonPaths": [{"name": "n", "path": path}]}]);
        let Findings { values, conditions } = findings(live, rule, json!([]));
        let value = values.first().map(|value| value["fieldValue"].clone()).unwrap_or_default();
        if conditions[0].holds == Some(true) {
            Ok(value)
        } else {
            Err(format!("{} {value}", conditions[0].message))
        }
    }

    #[test]
    fn each_value_has_its_type() {
        let live = json!({"n": 1, "f": 0.5, "s": "x", "b": false, "l": [1, 2], "long": ["x".repeat(1024)]});
        for (path, expected) in [
            (".n", json!({"type": "Integer", "integer": 1})),
            (".s", json!({"type": "String", "string": "x"})),
            (".b", json!({"type": "Boolean", "boolean": false})),
            (".f", json!({"type": "JsonRaw", "jsonRaw": "0.5"})),
            (".l[*]", json!({"type": "JsonRaw", "jsonRaw": "[1,2]"})),
            (".missing", Value::Null),
        ] {
            assert_eq!(by_path(&live, path), Ok(expected));
        }
        assert!(by_path(&live, ".long").unwrap_err().contains("longer than 1024"));
    }

    #[test]
    fn no_path_leads_to_a_secrets_value() {
        let metadata = json!({"name": "s", "annotations": {"copy": "hunter2"}});
        let live =
            json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "data": {"k": "hunter2"}});
        for path in [".data.k", ".*", ".metadata", ".metadata.*", ".metadata.annotations.copy", "['data']"] {
            let said = by_path(&live, path).unwrap_err();
            assert!(said.contains("could reveal") && !said.contains("hunter2"), "{said}");
        }
        assert_eq!(by_path(&live, ".metadata.name").unwrap()["string"], "s");
    }

    #[test]
    fn a_job_or_pod_is_complete_once_it_has_ended_either_way() {
        let job = |kind| json!({"apiVersion": "batch/v1", "kind": "Job", "status": {"conditions": [{"type": kind, "status": "True"}]}});
        let pod = |phase| json!({"apiVersion": "v1", "kind": "Pod", "status": {"phase": phase}});
        for (live, expected) in [
            (job("Complete"), Some(true)),
            (job("Failed"), Some(true)),
            (job("Suspended"), Some(false)),
            (pod("Failed"), Some(true)),
            (pod("Running"), Some(false)),
            (json!({"apiVersion": "v1", "kind": "Service"}), None),
        ] {
            let rule = json!([{"type": "WellKnownConditions", "condition": "Complete"}]);
            assert_eq!(findings(&live, json!([]), rule).conditions[1].holds, expected, "{live}");
        }
    }

    #[test]
    fn a_rule_cannot_set_a_condition_that_is_ours_or_that_the_server_refuses() {
        for (kind, expected) in [
            ("Ready", true),
            ("a.b/C_d", true),
            ("", false),
            ("a b", false),
            ("A/b", false),
            ("Applied", false),
        ] {
            let found =
                findings(&json!({}), json!([]), json!([{"type": "CEL", "condition": kind}])).conditions;
            assert_eq!((found[0].holds, found.len() == 2), (Some(expected), expected), "{kind}");
        }
    }
}
