//! A release's `metadata.yaml`, which says what contract each series of versions keeps.

use fleetwright_runtime::text::one_line;
use semver::Version;
use serde::Deserialize;

use crate::provider::Fault;

pub(super) const FILE: &str = "metadata.yaml";
const API_VERSION: &str = "clusterctl.cluster.x-k8s.io/v1alpha3";
const CURRENT_CONTRACT: &str = "v1beta2";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Metadata {
    api_version: Option<String>,
    kind: Option<String>,
    release_series: Vec<Series>,
}

/// Go leaves out a zero.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Series {
    major: u64,
    minor: u64,
    contract: String,
}

impl Metadata {
    pub(super) fn parse(text: &str) -> Result<Self, Fault> {
        let is_metadata = |it: &Self| {
            it.api_version.as_deref().is_none_or(|it| it == API_VERSION)
                && it.kind.as_deref().is_none_or(|it| it == "Metadata")
        };
        serde_saphyr::from_str(text).ok().filter(is_metadata).ok_or_else(|| {
            incompatible(format!(
                "the release's {FILE} is not a Metadata of {API_VERSION} with releaseSeries"
            ))
        })
    }

    pub(super) fn contract(&self, version: &Version) -> Result<&str, Fault> {
        let (major, minor) = (version.major, version.minor);
        let series = self.release_series.iter().find(|it| (it.major, it.minor) == (major, minor));
        match series.map(|series| series.contract.as_str()) {
            Some(contract @ ("v1beta1" | CURRENT_CONTRACT)) => Ok(contract),
            Some(other) => Err(incompatible(format!(
                "v{version} keeps contract {:?}; choose a version that keeps v1beta1 or {CURRENT_CONTRACT}",
                one_line(other, 30)
            ))),
            None => Err(incompatible(format!(
                "v{version} is in no release series of its {FILE}; choose another version, or add {major}.{minor} there"
            ))),
        }
    }

    /// The major and minor of the newest series that keeps the current contract.
    pub(super) fn current_series(&self) -> Option<(u64, u64)> {
        let current = self.release_series.iter().filter(|series| series.contract == CURRENT_CONTRACT);
        current.map(|series| (series.major, series.minor)).max()
    }
}

fn incompatible(message: String) -> Fault {
    Fault::new("CAPIVersionIncompatibility", message)
}

#[cfg(test)]
mod tests {
    use super::*;

    const SERIES: &str = "releaseSeries:
- {minor: 3, contract: v1alpha4}
- {major: 1, minor: 10, contract: v1beta2}
- {major: 1, minor: 9, contract: v1beta2}
- {major: 1, contract: v1beta1}
- {major: 2, minor: 0, contract: v1}";

    #[test]
    fn a_version_has_the_contract_of_its_series() {
        let metadata = Metadata::parse(SERIES).unwrap();
        let contract = |version: &str| metadata.contract(&version.parse().unwrap()).map_err(|it| it.message);
        assert_eq!(contract("1.0.7"), Ok("v1beta1"));
        assert_eq!(contract("1.10.0-rc.1"), Ok("v1beta2"));
        assert!(contract("0.3.1").unwrap_err().contains("v1alpha4"));
        assert!(contract("1.1.0").unwrap_err().contains("in no release series"));
        assert_eq!(metadata.current_series(), Some((1, 10)));
    }

    #[test]
    fn other_documents_are_refused() {
        let (kind, api) = (format!("kind: Pod\n{SERIES}"), format!("apiVersion: v1\n{SERIES}"));
        for text in ["", "<html>", "a: [", "releaseSeries: 1", "releaseSeries: [{major: -1}]", &kind, &api] {
            assert_eq!(Metadata::parse(text).err().map(|it| it.reason), Some("CAPIVersionIncompatibility"));
        }
    }
}
