//! The status of an RKE2ControlPlane and of an RKE2Config.

use schemars::SchemaGenerator;

use super::count;
use crate::{
    rke2::kind::Version,
    schema,
    shape::{Shape, boolean, integer, list, object, string},
};

const INITIALIZED: &str = "Whether the first server has come up. It never turns false again.";
const CREATED: &str = "Whether the bootstrap data exists.";
const NEWER: &str = "Fields that v1beta2 has in place of the older ones.";

pub(super) fn control_plane(version: Version) -> Shape {
    let common = generation().and(object([
        ("replicas", count(), "How many Machines there are."),
        ("selector", string(), "The label selector of the Machines."),
        ("availableServerIPs", list(string()), "The addresses that nodes can join at. They use the first."),
    ]));
    let remediation = object([
        ("machine", string(), "The Machine that was deleted."),
        ("timestamp", time(), "When."),
        ("retryCount", integer(), "How many replacements had failed in a row."),
    ]);
    let beta = object([
        ("version", string(), "The lowest version among the Machines."),
        ("lastRemediation", remediation, "The last replacement of an unhealthy Machine."),
    ]);
    let old = old().and(object([
        ("ready", boolean(), "Whether it is initialized and a Machine is ready."),
        ("readyReplicas", count(), "How many Machines are ready."),
        ("updatedReplicas", count(), "How many Machines match the spec."),
        ("unavailableReplicas", count(), "How many Machines are not ready."),
        ("dataSecretName", string(), "Unused."),
    ]));
    let conditions = Shape(schema::atomic_conditions(&mut SchemaGenerator::default()).into());
    let counts = object([
        ("readyReplicas", count(), "How many Machines are ready."),
        ("availableReplicas", count(), "How many Machines are available."),
        ("upToDateReplicas", count(), "How many Machines match the spec."),
    ]);
    if version < Version::V1Beta2 {
        let beta = beta.and(object([("v1beta2", counts.and(keyed_conditions()), NEWER)]));
        let initialized = object([("initialized", boolean(), INITIALIZED)]);
        return common.and(old).and(initialized).and_if(version == Version::V1Beta1, beta);
    }
    let release =
        object([("version", string(), "A version."), ("replicas", count(), "How many Machines have it.")]);
    common.and(beta).and(counts).and(deprecated(old)).and(object([
        ("conditions", conditions, "What holds, and why."),
        ("initialization", object([("controlPlaneInitialized", boolean(), INITIALIZED)]), "The first steps."),
        ("versions", list(release), "The Machines' versions, oldest first."),
    ]))
}

pub(super) fn config(version: Version) -> Shape {
    let common =
        generation().and(object([("dataSecretName", string(), "The Secret with the bootstrap data.")]));
    if version < Version::V1Beta2 {
        return (common.and(old()).and(object([("ready", boolean(), CREATED)])))
            .and_if(version == Version::V1Beta1, object([("v1beta2", keyed_conditions(), NEWER)]));
    }
    let initialization = object([("dataSecretCreated", boolean(), CREATED)]);
    let newer = keyed_conditions().and(object([("initialization", initialization, "The first steps.")]));
    common.and(newer).and(deprecated(old()))
}

fn generation() -> Shape {
    object([("observedGeneration", integer().with("format", "int64"), "The generation that this describes.")])
}

fn keyed_conditions() -> Shape {
    let conditions = Shape(schema::conditions(&mut SchemaGenerator::default()).into());
    object([("conditions", conditions, "What holds, and why.")])
}

fn deprecated(old: Shape) -> Shape {
    let versions = object([("v1beta1", old, "What v1beta1 and v1alpha1 show.")]);
    object([("deprecated", versions, "Fields that only older versions have.")])
}

fn old() -> Shape {
    let condition = object([
        ("type", string(), "What the condition is about."),
        ("status", string(), "Whether it holds."),
        ("severity", string(), "Error, Warning or Info, if it does not."),
        ("reason", string(), "Why, in one word for programs."),
        ("message", string(), "Why, for people."),
        ("lastTransitionTime", time(), "When the status last changed."),
    ]);
    object([
        ("conditions", list(condition.with("required", ["status", "type"])), "What holds, and why."),
        ("failureReason", string(), "Unused."),
        ("failureMessage", string(), "Unused."),
    ])
}

fn time() -> Shape {
    string().with("format", "date-time")
}
