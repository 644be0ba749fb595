//! The status fields that a collector owns. Each is compared by digest, and written by itself.

use fleetwright_runtime::links::digest;
use serde_json::Value;

#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub(crate) enum Field {
    Version,
    KubeVendor,
    CloudVendor,
    ClusterId,
    ConsoleUrl,
    NodeList,
    LoggingEndpoint,
    LoggingPort,
    Distribution,
    OcpVersion,
    Channel,
    Desired,
    DesiredVersion,
    VersionUpdates,
    Updates,
    History,
    UpgradeFailed,
    ClientConfig,
}

/// Where each is under `status`.
pub(crate) const PATHS: [(Field, &[&str]); 18] = [
    (Field::Version, &["version"]),
    (Field::KubeVendor, &["kubeVendor"]),
    (Field::CloudVendor, &["cloudVendor"]),
    (Field::ClusterId, &["clusterID"]),
    (Field::ConsoleUrl, &["consoleURL"]),
    (Field::NodeList, &["nodeList"]),
    (Field::LoggingEndpoint, &["loggingEndpoint"]),
    (Field::LoggingPort, &["loggingPort"]),
    (Field::Distribution, &["distributionInfo", "type"]),
    (Field::OcpVersion, &["distributionInfo", "ocp", "version"]),
    (Field::Channel, &["distributionInfo", "ocp", "channel"]),
    (Field::Desired, &["distributionInfo", "ocp", "desired"]),
    (Field::DesiredVersion, &["distributionInfo", "ocp", "desiredVersion"]),
    (Field::VersionUpdates, &["distributionInfo", "ocp", "versionAvailableUpdates"]),
    (Field::Updates, &["distributionInfo", "ocp", "availableUpdates"]),
    (Field::History, &["distributionInfo", "ocp", "versionHistory"]),
    (Field::UpgradeFailed, &["distributionInfo", "ocp", "upgradeFailed"]),
    (Field::ClientConfig, &["distributionInfo", "ocp", "managedClusterClientConfig"]),
];

impl Field {
    /// Zero for nothing. Go's writers spell out empty structs, which count as nothing too.
    pub(crate) fn digest(self, value: &Value) -> u64 {
        match value.as_array() {
            // An empty label, such as a node's role, means something.
            Some(nodes) if self == Self::NodeList && !nodes.is_empty() => digest(nodes),
            _ => digest_of_content(value),
        }
    }
}

fn digest_of_content(value: &Value) -> u64 {
    let combine = |parts: Vec<u64>| if parts.is_empty() { 0 } else { digest(parts) };
    match value {
        Value::Array(items) => combine(items.iter().map(digest_of_content).collect()),
        Value::Object(fields) => {
            let digests = fields.iter().map(|(name, field)| (name, digest_of_content(field)));
            combine(digests.filter(|(_, content)| *content != 0).map(digest).collect())
        }
        scalar if scalar.is_null() || *scalar == "" || *scalar == 0 || *scalar == false => 0,
        scalar => digest(scalar),
    }
}

/// What a field should hold, as compact JSON.
#[derive(Debug, PartialEq)]
pub(crate) struct Content {
    pub(crate) digest: u64,
    json: Box<str>,
}

impl Content {
    /// In an object, null removes a field that may be there.
    pub(crate) fn new(field: Field, value: &Value) -> Self {
        let digest = field.digest(value);
        Self { digest, json: if digest == 0 { Box::default() } else { value.to_string().as_str().into() } }
    }

    pub(crate) fn size(&self) -> usize {
        self.json.len()
    }

    /// For a merge patch: null if it is nothing.
    pub(crate) fn value(&self) -> Value {
        serde_json::from_str(&self.json).unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn empty_structs_are_nothing_but_an_empty_node_label_counts() {
        assert_eq!(Field::Desired.digest(&json!({"version": "", "channels": [], "port": 0})), 0);
        let release = |extra| Field::Desired.digest(&json!({"version": "4", "url": extra}));
        assert!(release(json!("")) == release(Value::Null) && release(json!("")) != release(json!("u")));
        let node = |labels| Field::NodeList.digest(&json!([{"name": "n", "labels": labels}]));
        assert_ne!(node(json!({"worker": ""})), node(json!({"infra": ""})));
    }
}
