//! Which product a cluster is, and where it runs.

/// The product or platform of a cluster that shows no sign of one.
pub const OTHER: &str = "Other";
const OPENSHIFT: &str = "OpenShift";
const DEDICATED: &str = "OpenShiftDedicated";

/// A mark in the version, which is also the product, and its platform.
const HOSTED: [(&str, &str); 4] = [("IKS", "IBM"), ("ICP", "IBM"), ("EKS", "AWS"), ("GKE", "GCP")];
const SELF_MANAGED: [&str; 3] = ["+RKE2", "+K3S", "+K0S"];
/// The platforms that keep OpenShift's name for them.
const PLATFORMS: [&str; 9] =
    ["AWS", "AlibabaCloud", "Azure", "BareMetal", "GCP", "KubeVirt", "Nutanix", "OpenStack", "VSphere"];
/// How a node's providerID starts.
const PROVIDERS: [(&str, &str); 6] = [
    ("ibm", "IBM"),
    ("azure", "Azure"),
    ("aws", "AWS"),
    ("gce", "GCP"),
    ("vsphere", "VSphere"),
    ("openstack", "OpenStack"),
];

/// What was read from a cluster. `E` stands for a read that failed.
pub struct Signs<'a, E> {
    /// Its `gitVersion`.
    pub version: &'a str,
    /// It has ROSA's logo or brand.
    pub is_rosa: Result<bool, E>,
    /// It serves `aro.openshift.io`.
    pub is_aro: Result<bool, E>,
    /// It serves SubjectPermission.
    pub is_dedicated: Result<bool, E>,
    /// It serves `project.openshift.io`.
    pub is_openshift: Result<bool, E>,
    /// The type of platform in OpenShift's Infrastructure.
    pub platform: Result<&'a str, E>,
    /// It has MicroShift's version.
    pub is_microshift: Result<bool, E>,
    /// What its nodes show.
    pub nodes: Result<NodeSigns<'a>, E>,
}

/// What a cluster's nodes show, taken in the order of their names.
pub struct NodeSigns<'a> {
    /// Of the first.
    pub architecture: &'a str,
    /// The first `providerID`, or its beginning.
    pub provider: &'a str,
    /// One has a role of the control plane.
    pub run_control_plane: bool,
}

/// A cluster's product and platform, as claims name them.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Detected {
    /// Such as `EKS` or `ROSA`.
    pub product: &'static str,
    /// Such as `AWS`.
    pub platform: &'static str,
    /// The platform is `Other` only because no node names a provider.
    pub lacks_evidence: bool,
}

impl Detected {
    /// The product, as a ManagedClusterInfo names it.
    pub fn kube_vendor(&self) -> &'static str {
        if ["ROSA", "ARO", "ROKS"].contains(&self.product) { OPENSHIFT } else { self.product }
    }

    /// The platform, as a ManagedClusterInfo names it.
    pub fn cloud_vendor(&self) -> &'static str {
        match self.platform {
            "AWS" => "Amazon",
            "GCP" => "Google",
            "KubeVirt" => OTHER,
            platform => platform,
        }
    }

    /// Whether it is some kind of OpenShift, other than MicroShift.
    pub fn is_ocp(&self) -> bool {
        [OPENSHIFT, DEDICATED].contains(&self.kube_vendor())
    }
}

impl<E: Copy> Signs<'_, E> {
    /// The first sign of a platform decides. It fails only if a sign that comes before that one is unread.
    pub fn detect(self) -> Result<Detected, E> {
        let found = |product, platform| Ok(Detected { product, platform, lacks_evidence: false });
        let version = self.version.to_uppercase();
        if let Some((product, platform)) = HOSTED.into_iter().find(|(mark, _)| version.contains(mark)) {
            return found(product, platform);
        }
        if self.is_rosa? {
            return found("ROSA", "AWS");
        }
        if self.is_aro? {
            return found("ARO", "Azure");
        }
        let mut product = match (self.is_dedicated?, self.is_openshift?) {
            (true, _) => DEDICATED,
            (_, true) => OPENSHIFT,
            _ => OTHER,
        };
        if self.is_openshift? {
            let named = self.platform?;
            match PLATFORMS.into_iter().find(|platform| *platform == named) {
                Some(platform) => return found(product, platform),
                None if named == "oVirt" => return found(product, "RHV"),
                None if named == "IBMCloud" => return found("ROKS", "IBM"),
                None => {}
            }
        }
        if self.is_microshift? {
            product = "MicroShift";
        }
        let NodeSigns { architecture, provider, run_control_plane } = self.nodes?;
        // AKS shows no node of its control plane.
        let is_self_managed = run_control_plane || SELF_MANAGED.iter().any(|mark| version.contains(mark));
        match (architecture, PROVIDERS.into_iter().find(|(start, _)| provider.starts_with(start))) {
            ("s390x", _) => found(product, "IBMZPlatform"),
            ("ppc64le", _) => found(product, "IBMPowerPlatform"),
            (_, Some((_, "Azure"))) if product == OTHER && !is_self_managed => found("AKS", "Azure"),
            (_, Some((_, platform))) => found(product, platform),
            (_, None) => Ok(Detected { product, platform: OTHER, lacks_evidence: provider.is_empty() }),
        }
    }
}
