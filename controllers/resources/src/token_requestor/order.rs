//! What the annotations of a source Secret ask for. No message quotes a value that was not understood.

use std::{collections::BTreeMap, time::Duration};

use fleetwright_apis::resources::names::is_truthy;
use fleetwright_runtime::{Key, cluster::Namespaces, duration, token::SHORTEST_LIFETIME};
use jiff::Timestamp;

use crate::label_value;

const NAME: &str = "serviceaccount.resources.gardener.cloud/name";
const NAMESPACE: &str = "serviceaccount.resources.gardener.cloud/namespace";
const LIFETIME: &str = "serviceaccount.resources.gardener.cloud/token-expiration-duration";
const LABELS: &str = "serviceaccount.resources.gardener.cloud/labels";
pub(super) const INJECT_CA: &str = "serviceaccount.resources.gardener.cloud/inject-ca-bundle";
pub(super) const RENEW_AT: &str = "serviceaccount.resources.gardener.cloud/token-renew-timestamp";
const TARGET_NAME: &str = "token-requestor.resources.gardener.cloud/target-secret-name";
const TARGET_NAMESPACE: &str = "token-requestor.resources.gardener.cloud/target-secret-namespace";

const DEFAULT_LIFETIME: Duration = Duration::from_hours(12);

#[derive(Debug, PartialEq)]
pub(super) struct Order {
    pub(super) account: Key,
    /// All the labels that the account is to have, if the source says.
    pub(super) labels: Option<BTreeMap<String, String>>,
    pub(super) lifetime: Duration,
    pub(super) target: Option<Key>,
    pub(super) injects_ca: bool,
    /// `None` is due at once.
    pub(super) renew_at: Option<Timestamp>,
    /// Mistakes that are no reason to withhold a token.
    pub(super) warnings: Vec<String>,
}

impl Order {
    pub(super) fn read(annotations: &BTreeMap<String, String>, allowed: &Namespaces) -> Result<Self, String> {
        let get = |key: &str| annotations.get(key).map(String::as_str).filter(|value| !value.is_empty());
        let object = |namespace_key: &str, name_key: &str| {
            let name = get(name_key).filter(|name| is_name(name));
            let name = name.ok_or_else(|| format!("annotation {name_key} must be an object's name"))?;
            let namespace = get(namespace_key)
                .filter(|name| is_name(name) && name.len() <= 63 && !name.contains('.'))
                .ok_or_else(|| format!("annotation {namespace_key} must be a namespace's name"))?;
            if !allowed.contains(namespace) {
                return Err(format!(
                    "annotation {namespace_key} names {namespace:?}, which is not a target namespace; name one \
                     that is, or add it to --managed-resource-target-namespaces"
                ));
            }
            Ok(Key::new(namespace, name))
        };

        let mut warnings = Vec::new();
        let target = match (get(TARGET_NAMESPACE), get(TARGET_NAME)) {
            (Some(_), Some(_)) => Some(object(TARGET_NAMESPACE, TARGET_NAME)?),
            (None, None) => None,
            _ => {
                warnings.push(format!(
                    "annotations {TARGET_NAME} and {TARGET_NAMESPACE} work only together, so the token goes \
                     into this Secret; set both or neither"
                ));
                None
            }
        };
        let is_falsy = |value| matches!(value, "0" | "f" | "F" | "false" | "FALSE" | "False");
        if get(INJECT_CA).is_some_and(|value| !is_truthy(value) && !is_falsy(value)) {
            warnings.push(format!("annotation {INJECT_CA} must be true or false, and counts as false"));
        }
        let renew_at = get(RENEW_AT).map(str::parse::<Timestamp>);
        if matches!(renew_at, Some(Err(_))) {
            warnings.push(format!("annotation {RENEW_AT} is not an RFC 3339 time, so the token is due"));
        }
        Ok(Self {
            account: object(NAMESPACE, NAME)?,
            labels: get(LABELS).map(labels).transpose()?,
            lifetime: get(LIFETIME).map_or(Ok(DEFAULT_LIFETIME), lifetime)?,
            target,
            injects_ca: get(INJECT_CA).is_some_and(is_truthy),
            renew_at: renew_at.and_then(Result::ok),
            warnings,
        })
    }
}

fn labels(text: &str) -> Result<BTreeMap<String, String>, String> {
    let is_label = |(key, value): (&String, &String)| {
        let (prefix, name) = key.split_once('/').unwrap_or(("none", key));
        is_name(prefix) && label_value(name).is_ok() && (value.is_empty() || label_value(value).is_ok())
    };
    (serde_json::from_str::<Option<BTreeMap<String, String>>>(text).ok().map(Option::unwrap_or_default))
        .filter(|labels| labels.iter().all(is_label))
        .ok_or_else(|| {
            format!(r#"annotation {LABELS} must be a JSON map of valid labels, such as {{"a":"b"}}"#)
        })
}

fn lifetime(text: &str) -> Result<Duration, String> {
    (duration::parse(text).ok().filter(|lifetime| *lifetime >= SHORTEST_LIFETIME))
        .ok_or_else(|| format!("annotation {LIFETIME} must be a duration from 10m to 100 years, such as 12h"))
}

fn is_name(text: &str) -> bool {
    let is_allowed = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-';
    let is_part =
        |part: &str| !part.is_empty() && part.trim_matches('-') == part && part.bytes().all(is_allowed);
    text.len() <= 253 && text.split('.').all(is_part)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(more: &[(&str, &str)]) -> Result<Order, String> {
        let all = [(NAME, "robot"), (NAMESPACE, "a")].iter().chain(more);
        let annotations = all.map(|(key, value)| (key.to_string(), value.to_string()));
        let mut map = BTreeMap::new();
        map.extend(annotations);
        Order::read(&map, &Namespaces::only(["a", "b"]))
    }

    #[test]
    fn a_malformed_annotation_is_named_and_not_quoted() {
        for (key, value) in [
            (NAME, ""),
            (NAME, "robot/token"),
            (NAME, "Robot"),
            (NAMESPACE, "a/b"),
            (NAMESPACE, "a.b"),
            (LIFETIME, "1d"),
            (LIFETIME, "9m59s"),
            (LIFETIME, "-1h"),
            (LABELS, "[1]"),
            (LABELS, r#"{"a b":"c"}"#),
            (LABELS, r#"{"a":"c d"}"#),
            (LABELS, r#"{"a":1}"#),
        ] {
            let message = read(&[(key, value)]).unwrap_err();
            assert!(message.contains(key) && (value.is_empty() || !message.contains(value)), "{message}");
        }
    }

    #[test]
    fn neither_account_nor_target_may_be_outside_the_target_namespaces() {
        assert!(read(&[(NAMESPACE, "c")]).unwrap_err().contains(NAMESPACE));
        let target = |namespace| read(&[(TARGET_NAME, "t"), (TARGET_NAMESPACE, namespace)]);
        assert!(target("c").unwrap_err().contains(TARGET_NAMESPACE));
        assert_eq!(target("b").unwrap().target, Some(Key::new("b", "t")));
    }

    #[test]
    fn a_harmless_mistake_is_a_warning_and_is_otherwise_ignored() {
        for (key, value) in
            [(TARGET_NAME, "t"), (TARGET_NAMESPACE, "a"), (INJECT_CA, "yes"), (RENEW_AT, "soon")]
        {
            let order = read(&[(key, value)]).unwrap();
            assert!(matches!(&order.warnings[..], [only] if only.contains(key)), "{order:?}");
            assert_eq!(Order { warnings: Vec::new(), ..order }, read(&[]).unwrap());
        }
    }
}
