//! An RKE2ControlPlane, as a pass reads it.

use std::{collections::BTreeMap, time::Duration};

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use fleetwright_apis::rke2::CONFIG_FIELDS;
use fleetwright_apply::json::{entries, text};
use fleetwright_runtime::duration;
use serde_json::Value;

use super::{
    names,
    plan::{Remediation, Retries},
};
use crate::{
    capi::{self, Meta, Reference},
    datastore, kinds,
};

const MIN_HEALTHY_PERIOD: Duration = Duration::from_secs(3600);

pub(super) struct ControlPlane {
    pub(super) meta: Meta,
    pub(super) spec: Value,
    pub(super) status: Value,
}

/// Labels, then annotations.
pub(super) type Marks = [BTreeMap<String, String>; 2];
pub(super) const MARK_FIELDS: [&str; 2] = ["labels", "annotations"];

impl ControlPlane {
    pub(super) fn of(mut object: Value) -> Self {
        let mut take = |field| object.get_mut(field).map(Value::take).unwrap_or_default();
        let (spec, status) = (take("spec"), take("status"));
        Self { meta: Meta::of(&object), spec, status }
    }

    pub(super) fn annotation(&self, key: &str) -> Option<&str> {
        self.meta.annotations.get(key).map(String::as_str)
    }

    pub(super) fn is_owned(&self) -> bool {
        self.meta.owner(capi::GROUP, "Cluster").is_some()
    }

    /// Empty if nothing says which Cluster it belongs to.
    pub(super) fn cluster_name(&self) -> &str {
        let owner = self.meta.owner(capi::GROUP, "Cluster").map(|owner| &owner.name);
        owner.or_else(|| self.meta.labels.get(capi::CLUSTER_NAME)).map_or("", String::as_str)
    }

    /// Never 0, which admission refuses but an older provider may have stored.
    pub(super) fn replicas(&self) -> usize {
        self.spec["replicas"].as_u64().and_then(|it| it.try_into().ok()).unwrap_or(1).max(1)
    }

    pub(super) fn surge(&self) -> usize {
        let surge = &self.spec["rolloutStrategy"]["rollingUpdate"]["maxSurge"];
        usize::from(*surge != 0 && *surge != "0" && *surge != "0%")
    }

    pub(super) fn version(&self) -> &str {
        text(&self.spec["version"])
    }

    pub(super) fn template(&self) -> Option<Reference> {
        Reference::of(&self.spec["machineTemplate"]["spec"]["infrastructureRef"])
    }

    pub(super) fn is_initialized(&self) -> bool {
        self.status["initialization"]["controlPlaneInitialized"] == true
    }

    pub(super) fn has_external_datastore(&self) -> bool {
        datastore::is_external(&self.spec["serverConfig"])
    }

    pub(super) fn is_legacy(&self) -> bool {
        self.annotation(kinds::LEGACY).is_some()
    }

    pub(super) fn excludes_from_balancers(&self) -> bool {
        self.annotation(names::EXCLUDES_FROM_BALANCERS) == Some("true")
    }

    pub(super) fn remediation(&self) -> Option<Remediation> {
        Remediation::parse(self.annotation(names::REMEDIATION_IN_PROGRESS)?)
    }

    pub(super) fn retries(&self) -> Retries {
        let strategy = &self.spec["remediationStrategy"];
        let period = |field| duration::parse(text(&strategy[field])).ok();
        Retries {
            limit: strategy["maxRetry"].as_i64().map(|limit| limit.try_into().unwrap_or(0)),
            period: period("retryPeriod").unwrap_or_default(),
            min_healthy_period: period("minHealthyPeriod").unwrap_or(MIN_HEALTHY_PERIOD),
        }
    }

    /// The spec of its Machines' RKE2Configs.
    pub(super) fn config_spec(&self) -> Value {
        let shared = entries(&self.spec).filter(|(field, _)| CONFIG_FIELDS.contains(&field.as_str()));
        shared.map(|(field, value)| (field, value.clone())).collect()
    }

    /// What the user wants on each Machine and its two objects.
    pub(super) fn template_marks(&self) -> Marks {
        marks_of(&self.spec["machineTemplate"]["metadata"])
    }

    /// Those, with the labels that say whose they are.
    pub(super) fn marks(&self) -> Marks {
        let [mut labels, annotations] = self.template_marks();
        labels.insert(capi::CLUSTER_NAME.to_owned(), self.cluster_name().to_owned());
        labels.insert(capi::CONTROL_PLANE.to_owned(), String::new());
        labels.insert(names::CONTROL_PLANE_NAME.to_owned(), label_value(&self.meta.name));
        [labels, annotations]
    }
}

pub(super) fn marks_of(metadata: &Value) -> Marks {
    MARK_FIELDS
        .map(|field| entries(&metadata[field]).map(|(key, it)| (key.clone(), text(it).to_owned())).collect())
}

/// An object's name is a valid label value unless it is too long.
fn label_value(name: &str) -> String {
    if name.len() <= 63 {
        return name.to_owned();
    }
    let fnv1a =
        name.bytes().fold(0x811c_9dc5_u32, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193));
    format!("hash_{}_z", URL_SAFE_NO_PAD.encode(fnv1a.to_be_bytes()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_too_long_for_a_label_is_hashed_as_cluster_api_does() {
        assert_eq!(label_value(&"a".repeat(63)), "a".repeat(63));
        assert_eq!(label_value(&"a".repeat(64)), "hash_2W8PhQ_z");
    }
}
