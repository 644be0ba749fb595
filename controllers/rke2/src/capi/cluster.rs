//! A Cluster.

use fleetwright_apply::json::{entries, items, text};
use fleetwright_runtime::client::RawObject;
use serde_json::Value;

use super::{Meta, Reference};

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Cluster {
    /// Without labels and annotations.
    pub(crate) meta: Meta,
    pub(crate) is_paused: bool,
    pub(crate) has_infrastructure: bool,
    /// Whether core has seen its control plane initialized.
    pub(crate) is_initialized: bool,
    /// Host and port.
    pub(crate) endpoint: Option<(String, u16)>,
    pub(crate) control_plane: Option<Reference>,
    /// The failure domains that may hold servers, by name.
    pub(crate) domains: Vec<String>,
    pub(crate) pod_cidrs: Vec<String>,
    pub(crate) service_cidrs: Vec<String>,
}

impl Cluster {
    pub(crate) fn read(raw: &RawObject) -> Option<Self> {
        let object: Value = raw.parse().ok()?;
        let (spec, status) = (&object["spec"], &object["status"]);
        let endpoint = &spec["controlPlaneEndpoint"];
        let host = endpoint["host"].as_str().filter(|host| !host.is_empty());
        let port = endpoint["port"].as_u64().and_then(|port| u16::try_from(port).ok()).filter(|it| *it != 0);
        // A map under v1beta1, a list under v1beta2.
        let mapped = entries(&status["failureDomains"]).map(|(name, domain)| (name.as_str(), domain));
        let listed = items(&status["failureDomains"]).iter().map(|domain| (text(&domain["name"]), domain));
        let usable = mapped.chain(listed).filter(|(_, domain)| domain["controlPlane"] == true);
        let mut domains: Vec<String> = usable.map(|(name, _)| name.to_owned()).collect();
        domains.sort();
        let cidrs = |of: &str| {
            items(&spec["clusterNetwork"][of]["cidrBlocks"]).iter().map(|it| text(it).to_owned()).collect()
        };
        let says_initialized = |it: &Value| it["type"] == "ControlPlaneInitialized" && it["status"] == "True";
        Some(Self {
            meta: Meta { labels: [].into(), annotations: [].into(), ..Meta::of(&object) },
            is_paused: spec["paused"] == true,
            has_infrastructure: status["infrastructureReady"] == true
                || status["initialization"]["infrastructureProvisioned"] == true,
            is_initialized: status["initialization"]["controlPlaneInitialized"] == true
                || items(&status["conditions"]).iter().any(says_initialized),
            endpoint: host.map(str::to_owned).zip(port),
            control_plane: Reference::of(&spec["controlPlaneRef"]),
            pod_cidrs: cidrs("pods"),
            service_cidrs: cidrs("services"),
            domains,
        })
    }
}
