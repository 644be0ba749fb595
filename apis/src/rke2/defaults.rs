//! What admission fills in.

use serde_json::Value;

use super::{
    fields::{get, get_mut, put},
    kind::Kind,
};

/// Fills in what a `v1beta2` object of any of the four kinds leaves unset.
pub fn set_defaults(object: &mut Value) {
    let Some(kind) = Kind::of(object) else { return };
    let Some(spec) = get_mut(object, kind.spec_path()) else { return };
    let mut default = |path, value: Value| {
        if get(spec, path).is_null() || get(spec, path) == "" {
            put(spec, path, value);
        }
    };
    default("agentConfig.format", "cloud-config".into());
    if kind == Kind::ControlPlane {
        default("replicas", 1.into());
        default("rolloutStrategy.type", "RollingUpdate".into());
        default("rolloutStrategy.rollingUpdate.maxSurge", 1.into());
        default("machineTemplate.spec.deletion.nodeDrainTimeoutSeconds", 120.into());
        default("machineTemplate.spec.deletion.nodeVolumeDetachTimeoutSeconds", 300.into());
        default("machineTemplate.spec.deletion.nodeDeletionTimeoutSeconds", 10.into());
    }
}
