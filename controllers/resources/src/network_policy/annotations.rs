//! What a Service's annotations ask for.

use fleetwright_apply::json;
use fleetwright_runtime::text::one_line;
use serde::Serialize;
use serde_json::Value;

use fleetwright_apply::selector::{LABEL_LIMIT, Labels, Selectors, is_dns_label, is_label_character};

/// Of the annotations on Services, and of the labels on policies and client pods.
pub(super) const PREFIX: &str = "networking.resources.gardener.cloud/";
const NAMESPACE_SELECTORS: &str = "namespace-selectors";
const ALIAS: &str = "pod-label-selector-namespace-alias";
const FROM_WORLD: &str = "from-world-to-ports";
const DEPRECATED_GROUP: &str = "from-policy-pod-label-selector";

/// A port of a pod, as a NetworkPolicy holds it.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Port {
    pub(super) protocol: String,
    /// A number or a name. Null is every port.
    #[serde(skip_serializing_if = "Value::is_null")]
    pub(super) port: Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) end_port: Option<u64>,
}

/// The readable annotations, and what is wrong with the others.
#[derive(Debug, Default, PartialEq)]
pub(super) struct Annotations {
    pub(super) client_namespaces: Selectors,
    pub(super) alias: Option<String>,
    /// More ports, each for the clients that have the label of a group.
    pub(super) groups: Vec<(String, Port)>,
    pub(super) from_world: Option<Vec<Port>>,
    pub(super) malformed: Vec<String>,
}

impl Annotations {
    pub(super) fn read(all: &Labels) -> Self {
        let mut read = Self::default();
        for (key, text) in all {
            let Some(name) = key.strip_prefix(PREFIX) else { continue };
            if let Err(why) = read.add(name, text) {
                read.malformed.push(format!("annotation {key} is malformed: {}", one_line(&why, 300)));
            }
        }
        let get = |name| all.get(&format!("{PREFIX}{name}"));
        if let Some(group) = get(DEPRECATED_GROUP).filter(|group| is_group(group)) {
            let ports = read.groups.iter().filter(|(group, _)| group == "policy");
            let renamed: Vec<_> = ports.map(|(_, port)| (group.clone(), port.clone())).collect();
            read.groups.extend(renamed);
        }
        // Without their label, the policies for other namespaces cannot be known.
        if get(ALIAS).is_some() && read.alias.is_none() {
            read.client_namespaces = Selectors::default();
        }
        read
    }

    fn add(&mut self, name: &str, text: &str) -> Result<(), String> {
        let parsed = || json::from_str::<Value>(text).map_err(|error| format!("it is not JSON: {error}"));
        match name {
            NAMESPACE_SELECTORS => self.client_namespaces = Selectors::read(&parsed()?)?,
            FROM_WORLD => self.from_world = Some(ports(&parsed()?)?),
            ALIAS if text.chars().all(is_label_character) => self.alias = Some(text.to_owned()),
            ALIAS => return Err("it goes into a label, so use letters, digits, '-', '_' and '.'".to_owned()),
            DEPRECATED_GROUP if !text.is_empty() && !is_group(text) => return Err(not_a_group(text)),
            _ => {
                let group = name.strip_prefix("from-").and_then(|rest| rest.strip_suffix("-allowed-ports"));
                let Some(group) = group else { return Ok(()) };
                if !is_group(group) {
                    return Err(not_a_group(group));
                }
                let ports = ports(&parsed()?)?;
                if ports.iter().any(|port| port.port.is_null()) {
                    return Err("each entry needs a port".to_owned());
                }
                self.groups.extend(ports.into_iter().map(|port| (group.to_owned(), port)));
            }
        }
        Ok(())
    }
}

fn is_group(text: &str) -> bool {
    text.len() <= LABEL_LIMIT && text.split('.').all(is_dns_label)
}

fn not_a_group(text: &str) -> String {
    let rule = "use up to 63 lower-case letters, digits, '-' and '.'";
    format!("{:?} goes into the names of policies, so {rule}", one_line(text, 100))
}

/// Null, which Go writes for an empty list, is one.
fn ports(list: &Value) -> Result<Vec<Port>, String> {
    if !list.is_array() && !list.is_null() {
        return Err(r#"expected a list such as [{"protocol":"TCP","port":8080}]"#.to_owned());
    }
    json::items(list).iter().map(port).collect()
}

fn port(entry: &Value) -> Result<Port, String> {
    // Go's reader, for which these annotations were written, ignores the case of keys.
    let field = |name: &str| {
        json::entries(entry).find(|(key, _)| key.eq_ignore_ascii_case(name)).map_or(&Value::Null, |it| it.1)
    };
    let number = |value: &Value| value.as_u64().filter(|number| (1..=65535).contains(number));
    let is_name = |name: &str| {
        name.len() <= 15
            && is_dns_label(name)
            && !name.contains("--")
            && name.contains(|c: char| c.is_ascii_lowercase())
    };

    let protocol = match field("protocol") {
        Value::Null => "TCP",
        protocol => json::text(protocol),
    };
    if !["TCP", "UDP", "SCTP"].contains(&protocol) {
        return Err("a protocol is TCP, UDP or SCTP".to_owned());
    }
    let port = field("port");
    // A misspelt key must not open every port.
    let means_all =
        entry.as_object().is_some_and(|fields| fields.keys().all(|key| key.eq_ignore_ascii_case("protocol")));
    if !means_all && number(port).is_none() && !is_name(json::text(port)) {
        return Err(
            "each entry needs a port: a number from 1 to 65535, or a container port's name".to_owned()
        );
    }
    let end_port = number(field("endPort")).filter(|end| number(port).is_some_and(|first| first <= *end));
    if end_port.is_none() && !field("endPort").is_null() {
        return Err("an endPort is a number, no lower than a port that is a number too".to_owned());
    }
    Ok(Port { protocol: protocol.to_owned(), port: port.clone(), end_port })
}
