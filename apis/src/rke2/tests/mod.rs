mod admission;
mod annotation;
mod generated;
mod status;
mod versions;

use serde_json::{Value, json};

use super::{
    fields::{entries, get, items, put, take},
    kind::{
        Kind,
        Version::{self, V1Alpha1, V1Beta1, V1Beta2},
    },
    *,
};

const NEWEST: &str = "cluster.x-k8s.io/conversion-data";
const RELEASE: &str = "v1.30.8+rke2r1";
const REFERENCE: &str = "spec.machineTemplate.spec.infrastructureRef";
const DRAIN: &str = "spec.machineTemplate.spec.deletion.nodeDrainTimeoutSeconds";

fn object(kind: Kind, version: Version, spec: Value) -> Value {
    let mut object = json!({
        "apiVersion": kind.api_version(version),
        "kind": kind.name(),
        "metadata": {"name": "edge", "namespace": "fleet"},
    });
    put(&mut object, kind.spec_path(), spec);
    object
}

/// A valid one in v1beta2.
fn control_plane() -> Value {
    let reference = json!({"apiGroup": "infra.example", "kind": "BoxTemplate", "name": "small"});
    let machines =
        json!({"spec": {"infrastructureRef": reference, "deletion": {"nodeDrainTimeoutSeconds": 120}}});
    object(Kind::ControlPlane, V1Beta2, json!({"version": RELEASE, "machineTemplate": machines}))
}

fn old_reference(name: &str) -> Value {
    json!({"apiVersion": "infra.example/v1alpha7", "kind": "BoxTemplate", "name": name})
}

/// Null removes the field.
fn with(object: &Value, path: &str, value: impl Into<Value>) -> Value {
    let mut object = object.clone();
    match value.into() {
        Value::Null => drop(take(&mut object, path)),
        value => put(&mut object, path, value),
    }
    object
}

/// On a hub that has the CRD of BoxTemplate.
fn to(version: Version, object: &Value) -> Value {
    let version_of = |crd: &str| (crd == "boxtemplates.infra.example").then(|| "v1beta7".to_owned());
    convert(object.clone(), &Kind::of(object).unwrap().api_version(version), &version_of).unwrap()
}
