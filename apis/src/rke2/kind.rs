//! The four kinds and their three versions.

use serde_json::Value;

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(super) enum Kind {
    ControlPlane,
    ControlPlaneTemplate,
    Config,
    ConfigTemplate,
}

impl Kind {
    pub const ALL: [Self; 4] =
        [Self::ControlPlane, Self::ControlPlaneTemplate, Self::Config, Self::ConfigTemplate];

    pub fn of(object: &Value) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| object["kind"] == kind.name())
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::ControlPlane => "RKE2ControlPlane",
            Self::ControlPlaneTemplate => "RKE2ControlPlaneTemplate",
            Self::Config => "RKE2Config",
            Self::ConfigTemplate => "RKE2ConfigTemplate",
        }
    }

    pub fn group(self) -> &'static str {
        if self.has_servers() { "controlplane.cluster.x-k8s.io" } else { "bootstrap.cluster.x-k8s.io" }
    }

    pub fn api_version(self, version: Version) -> String {
        format!("{}/{}", self.group(), version.name())
    }

    pub fn has_servers(self) -> bool {
        matches!(self, Self::ControlPlane | Self::ControlPlaneTemplate)
    }

    pub fn is_template(self) -> bool {
        matches!(self, Self::ControlPlaneTemplate | Self::ConfigTemplate)
    }

    /// Where the settings are.
    pub fn spec_path(self) -> &'static str {
        if self.is_template() { "spec.template.spec" } else { "spec" }
    }
}

#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub(super) enum Version {
    V1Alpha1,
    V1Beta1,
    V1Beta2,
}

impl Version {
    pub const ALL: [Self; 3] = [Self::V1Alpha1, Self::V1Beta1, Self::V1Beta2];

    pub fn name(self) -> &'static str {
        match self {
            Self::V1Alpha1 => "v1alpha1",
            Self::V1Beta1 => "v1beta1",
            Self::V1Beta2 => "v1beta2",
        }
    }
}
