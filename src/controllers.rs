//! The list of controllers, and choosing from it.

use clap::{ArgAction, Args};
use fleetwright_runtime::controller::{Definition, labelled};
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;

/// To add a controller, add it here.
pub static ALL: &[Definition] = &[
    fleetwright_resources::MANAGED_RESOURCE,
    fleetwright_addon::ADDON,
    fleetwright_cluster_info::CLUSTER_INFO,
    fleetwright_capi_provider::CAPI_PROVIDER,
    fleetwright_rke2::RKE2_CONTROL_PLANE,
    fleetwright_rke2::RKE2_BOOTSTRAP,
    fleetwright_resources::GARBAGE_COLLECTOR,
    fleetwright_resources::TOKEN_REQUESTOR,
    fleetwright_resources::TOKEN_INVALIDATOR,
    fleetwright_resources::NETWORK_POLICY,
    fleetwright_resources::PROJECTED_TOKEN_MOUNT,
    fleetwright_resources::HIGH_AVAILABILITY_CONFIG,
    fleetwright_resources::SECCOMP_PROFILE,
    fleetwright_resources::KUBERNETES_SERVICE_HOST,
    fleetwright_resources::SYSTEM_COMPONENTS_CONFIG,
    fleetwright_resources::POD_TOPOLOGY_SPREAD_CONSTRAINTS,
    fleetwright_resources::ENDPOINT_SLICE_HINTS,
    fleetwright_clusters::CLUSTER_IMPORT,
    fleetwright_placement::PLACEMENT,
    fleetwright_work::WORK,
];

/// What a hub without Open Cluster Management needs besides the defaults.
const STANDALONE: [&str; 3] = [
    fleetwright_clusters::CLUSTER_IMPORT.name,
    fleetwright_placement::PLACEMENT.name,
    fleetwright_work::WORK.name,
];

#[derive(Args)]
pub struct Selection {
    #[arg(
        long, value_name = "LIST", default_value = "*", value_delimiter = ',', allow_hyphen_values = true,
        value_parser = toggle, help = help()
    )]
    controllers: Vec<String>,

    /// For a hub that runs no Open Cluster Management: also turns on cluster-import, placement and work, and
    /// adds the CRDs that they use to those of `fleetwright crds`
    #[arg(
        long, value_name = "BOOL", default_value = "false", default_missing_value = "true", num_args = 0..=1,
        require_equals = true, action = ArgAction::Set
    )]
    standalone: bool,
}

impl Selection {
    pub fn enabled(&self) -> Vec<&'static Definition> {
        let is_on = |controller: &&Definition| match self
            .controllers
            .iter()
            .find(|toggle| toggle.trim_start_matches('-') == controller.name)
        {
            Some(toggle) => !toggle.starts_with('-'),
            None if self.standalone && STANDALONE.contains(&controller.name) => true,
            None => controller.on_by_default && self.controllers.iter().any(|toggle| toggle == "*"),
        };
        ALL.iter().filter(is_on).collect()
    }

    /// Whether `--controllers` asks for that one by name.
    pub fn names(&self, controller: &str) -> bool {
        self.controllers.iter().any(|toggle| toggle == controller)
    }

    /// What must be installed, as we ship it.
    pub fn crds(&self) -> Vec<CustomResourceDefinition> {
        let used = self.standalone.then(fleetwright_apis::ocm::hub_crds).map(labelled).unwrap_or_default();
        self.enabled().into_iter().flat_map(Definition::labelled_crds).chain(used).collect()
    }

    #[cfg(test)]
    pub fn everything() -> Self {
        Self {
            controllers: ALL.iter().map(|controller| controller.name.to_owned()).collect(),
            standalone: true,
        }
    }
}

fn names(filter: impl Fn(&Definition) -> bool) -> String {
    ALL.iter()
        .filter(|controller| filter(controller))
        .map(|controller| controller.name)
        .collect::<Vec<_>>()
        .join(", ")
}

fn help() -> String {
    format!(
        "Controllers to enable: NAME turns one on, -NAME off, and the first mention wins. * stands for {}. \
         Off until named: {}",
        names(|controller| controller.on_by_default),
        names(|controller| !controller.on_by_default)
    )
}

/// One item of a list of controllers, which people write with spaces or a trailing comma.
pub fn name(text: &str) -> Result<String, String> {
    let text = text.trim();
    if text.is_empty() || ALL.iter().any(|controller| controller.name == text) {
        return Ok(text.to_owned());
    }
    Err(format!("no such controller; the names are {}", names(|_| true)))
}

fn toggle(text: &str) -> Result<String, String> {
    let text = text.trim();
    if text != "*" {
        name(text.strip_prefix('-').unwrap_or(text))?;
    }
    Ok(text.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_mention_wins_and_star_means_the_defaults() {
        for (list, expected) in [
            ("*", "managed-resource addon cluster-info capi-provider rke2-control-plane rke2-bootstrap"),
            (
                "*, garbage-collector,",
                "managed-resource addon cluster-info capi-provider rke2-control-plane rke2-bootstrap garbage-collector",
            ),
            ("garbage-collector", "garbage-collector"),
            ("*,-managed-resource", "addon cluster-info capi-provider rke2-control-plane rke2-bootstrap"),
            (
                "-managed-resource,managed-resource,*",
                "addon cluster-info capi-provider rke2-control-plane rke2-bootstrap",
            ),
            ("managed-resource,-managed-resource", "managed-resource"),
        ] {
            assert_eq!(enabled(list, false), expected, "{list}");
        }
    }

    #[test]
    fn standalone_adds_its_three_controllers_unless_they_are_turned_off() {
        assert_eq!(enabled("addon", true), "addon cluster-import placement work");
        assert_eq!(enabled("addon,-placement", true), "addon cluster-import work");
    }

    fn enabled(list: &str, standalone: bool) -> String {
        let controllers = list.split(',').map(|item| toggle(item).unwrap()).collect();
        let enabled = Selection { controllers, standalone }.enabled();
        Vec::from_iter(enabled.iter().map(|controller| controller.name)).join(" ")
    }
}
