//! Conversion between API versions, with its annotations. One failure there would fail every list of a kind.

use fleetwright_apis::{addon, rke2};
use fleetwright_apply::json::{self, text};
use fleetwright_runtime::fuzzing::{Harness, parts};
use serde_json::Value;

pub const HARNESSES: &[Harness] = &[RKE2, ADDONS];

type Convert = fn(Value, &str) -> Result<Value, String>;

const RKE2: Harness = Harness {
    name: "rke2-conversion",
    seeds: &[br#"{"apiVersion":"controlplane.cluster.x-k8s.io/v1beta1","kind":"RKE2ControlPlane",
        "metadata":{"name":"a"},"status":{"ready":true,"conditions":[{"type":"Ready","status":"True"}]},
        "spec":{"version":"v1.30.8+rke2r1","registrationAddress":"[::1]","files":[{"path":"/a"},{"path":"/b"}],
        "machineTemplate":{"nodeDrainTimeout":"1h2m","infrastructureRef":{"apiVersion":"i/v1","kind":"B"}}}}
        @@{"spec":{"files":[{"path":"/b","contentFrom":{"configMap":{"name":"c","key":"k"}}}]}}"#],
    check: |input| {
        let object = annotated(input, "cluster.x-k8s.io/conversion-data")?;
        let convert: Convert = |object, to| rke2::convert(object, to, &|_| Some("v1".to_owned()));
        let mut object = through(&["v1alpha1", "v1beta2", "v1beta1", "v1beta2"], object, convert)?;
        rke2::set_defaults(&mut object);
        // What was admitted stays writable.
        assert_eq!(rke2::validate(&object, Some(&object)).errors, []);
        Some(())
    },
};

const ADDONS: Harness = Harness {
    name: "addon-conversion",
    seeds: &[
        br#"{"apiVersion":"addon.open-cluster-management.io/v1alpha1","kind":"ManagedClusterAddOn",
        "metadata":{"name":"a"},"spec":{"installNamespace":"n"},"status":{"kubeClientDriver":"token",
        "registrations":[{"signerName":"a/b","subject":{"organizationUnit":["o"]}}],
        "configReferences":[{"resource":"r","name":"c","desiredConfig":{"name":"c"}}]}}@@{}"#,
        br#"{"apiVersion":"addon.open-cluster-management.io/v1beta1","kind":"ClusterManagementAddOn",
        "metadata":{"name":"a"},"spec":{"defaultConfigs":[{"resource":"r","name":"c"}]}}
        @@{"addOnConfiguration":{}}"#,
    ],
    check: |input| {
        let object = annotated(input, addon::names::CARRIED_FIELDS)?;
        through(&["v1alpha1", "v1beta1", "v1alpha1"], object, addon::convert).map(drop)
    },
};

/// From an object and the text of its annotation.
fn annotated(input: &[u8], key: &str) -> Option<Value> {
    let [object, annotation] = parts(input)?;
    let mut object: Value = json::from_str(object).ok()?;
    json::set(&mut object, &["metadata", "annotations", key], &annotation.into());
    Some(object)
}

fn through(versions: &[&str], mut object: Value, convert: Convert) -> Option<Value> {
    let identity = |object: &Value| [object["kind"].clone(), object["metadata"]["name"].clone()];
    let (before, from) = (identity(&object), text(&object["apiVersion"]).to_owned());
    // Only the kind and the version can be refused.
    convert(object.clone(), &from).ok()?;
    for version in versions {
        let to = format!("{}/{version}", from.split_once('/')?.0);
        object = convert(object, &to).expect("no content is an error");
        assert_eq!((text(&object["apiVersion"]), &identity(&object)), (to.as_str(), &before));
    }
    Some(object)
}
