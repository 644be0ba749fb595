//! Which product a cluster is, and where it runs.

use fleetwright_apply::json::text;

use super::{facts::Facts, reader::Read};

pub(super) const OTHER: &str = "Other";
const OPENSHIFT: &str = "OpenShift";
const DEDICATED: &str = "OpenShiftDedicated";

/// A mark in the version, which is also the product, and its cloud.
const HOSTED: [(&str, &str); 4] = [("IKS", "IBM"), ("ICP", "IBM"), ("EKS", "Amazon"), ("GKE", "Google")];
const SELF_MANAGED: [&str; 3] = ["+RKE2", "+K3S", "+K0S"];
/// OpenShift's names for clouds, and ours.
const PLATFORMS: [(&str, &str); 10] = [
    ("AWS", "Amazon"),
    ("AlibabaCloud", "AlibabaCloud"),
    ("Azure", "Azure"),
    ("BareMetal", "BareMetal"),
    ("GCP", "Google"),
    ("KubeVirt", OTHER),
    ("Nutanix", "Nutanix"),
    ("OpenStack", "OpenStack"),
    ("VSphere", "VSphere"),
    ("oVirt", "RHV"),
];
/// How a node's providerID starts.
const PROVIDERS: [(&str, &str); 6] = [
    ("ibm", "IBM"),
    ("azure", "Azure"),
    ("aws", "Amazon"),
    ("gce", "Google"),
    ("vsphere", "VSphere"),
    ("openstack", "OpenStack"),
];

#[derive(Debug, PartialEq)]
pub(super) struct Vendors {
    pub(super) kube: &'static str,
    pub(super) cloud: &'static str,
    /// The cloud is `Other` only because no node names a provider.
    pub(super) lacks_evidence: bool,
}

impl Vendors {
    pub(super) fn is_ocp(&self) -> bool {
        [OPENSHIFT, DEDICATED].contains(&self.kube)
    }
}

/// The first sign of a cloud decides. It fails only if a fact that comes before that sign is unread.
pub(super) fn vendors(facts: &Facts<'_>) -> Read<Vendors> {
    let found = |kube, cloud| Ok(Vendors { kube, cloud, lacks_evidence: false });
    let version = facts.version.to_uppercase();
    if let Some((product, cloud)) = HOSTED.iter().find(|(mark, _)| version.contains(mark)) {
        return found(product, cloud);
    }
    if facts.is_rosa? {
        return found(OPENSHIFT, "Amazon");
    }
    if facts.is_aro? {
        return found(OPENSHIFT, "Azure");
    }
    let mut product = match (facts.is_dedicated?, facts.is_openshift?) {
        (true, _) => DEDICATED,
        (_, true) => OPENSHIFT,
        _ => OTHER,
    };
    if facts.is_openshift? {
        let platform =
            text(&facts.infrastructure.as_ref().map_err(|it| *it)?["status"]["platformStatus"]["type"]);
        match PLATFORMS.iter().find(|(name, _)| *name == platform) {
            Some((_, cloud)) => return found(product, cloud),
            None if platform == "IBMCloud" => return found(OPENSHIFT, "IBM"),
            None => {}
        }
    }
    if !facts.microshift.as_ref().map_err(|it| *it)?.is_empty() {
        product = "MicroShift";
    }
    let nodes = facts.nodes.as_ref().map_err(|it| *it)?;
    // AKS shows no node of its control plane.
    let is_self_managed = nodes.run_control_plane || SELF_MANAGED.iter().any(|mark| version.contains(mark));
    match (nodes.architecture.as_str(), PROVIDERS.iter().find(|(start, _)| nodes.provider.starts_with(start)))
    {
        ("s390x", _) => found(product, "IBMZPlatform"),
        ("ppc64le", _) => found(product, "IBMPowerPlatform"),
        (_, Some((_, "Azure"))) if product == OTHER && !is_self_managed => found("AKS", "Azure"),
        (_, Some((_, cloud))) => found(product, cloud),
        (_, None) => Ok(Vendors { kube: product, cloud: OTHER, lacks_evidence: nodes.provider.is_empty() }),
    }
}
