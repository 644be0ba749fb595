//! Points images at mirrors.

use fleetwright_apply::json::{at_mut, items_mut};
use serde::Deserialize;
use serde_json::Value;

use super::{Budget, Part};
use crate::delivery::manifest::Identity;

#[derive(Default, Deserialize)]
pub(super) struct Mirrors {
    registries: Option<Vec<Mirror>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Mirror {
    source: String,
    mirror: String,
}

impl Mirrors {
    /// The config's list, or else that in the cluster's annotation.
    pub(super) fn new(config: &Value, annotation: Option<&str>) -> Result<Self, String> {
        if config["registries"].is_array() {
            return Self::deserialize(config).map_err(|error| format!("registries is invalid: {error}"));
        }
        let Some(annotation) = annotation.filter(|annotation| !annotation.is_empty()) else {
            return Ok(Self::default());
        };
        serde_json::from_str(annotation).map_err(|error| {
            format!(
                "annotation open-cluster-management.io/image-registries of the ManagedCluster is invalid \
                 ({error}); write it as {{\"registries\":[{{\"source\":\"…\",\"mirror\":\"…\"}}]}}"
            )
        })
    }

    pub(super) fn apply(&self, manifest: &mut Value, part: Part, budget: &mut Budget) -> Result<(), String> {
        let identity @ Identity { group, kind, .. } = Identity::of(manifest);
        let lists: &[&str] = match part {
            Part::AsTakenOver if identity.is_agent() => &["containers"],
            Part::AsTakenOver => &[],
            Part::All | Part::Hooks => &["initContainers", "containers"],
        };
        let path: &[&str] = match (group, kind) {
            ("", "Pod") => &["spec"],
            ("", "PodTemplate") => &["template", "spec"],
            ("", "ReplicationController")
            | ("apps", "Deployment" | "DaemonSet" | "StatefulSet" | "ReplicaSet")
            | ("batch", "Job") => &["spec", "template", "spec"],
            ("batch", "CronJob") => &["spec", "jobTemplate", "spec", "template", "spec"],
            _ => return Ok(()),
        };
        let Some(pod) = at_mut(manifest, path) else { return Ok(()) };
        for list in lists {
            for container in items_mut(pod, &[list]) {
                let Some(Value::String(image)) = container.get_mut("image") else { continue };
                let mut mirrored = self.registries.iter().flatten().rev().filter_map(|rule| rule.of(image));
                if let Some(mirrored) = mirrored.find(|mirrored| mirrored != image) {
                    budget.spend(mirrored.len())?;
                    *image = mirrored;
                }
            }
        }
        Ok(())
    }
}

impl Mirror {
    fn of(&self, image: &str) -> Option<String> {
        let last_segment = image.rsplit('/').next()?;
        match (self.source.trim_end_matches('/'), self.mirror.trim_end_matches('/')) {
            ("", "") => Some(last_segment.to_owned()),
            ("", mirror) => Some(format!("{mirror}/{last_segment}")),
            (source, mirror) => image.strip_prefix(source).map(|rest| format!("{mirror}{rest}")),
        }
    }
}
