//! The spec of an RKE2ControlPlane, and of its template.

use serde_json::json;

use super::{REPLICAS_RULE, config, count, duration, metadata, one_of, reference, server};
use crate::{
    rke2::kind::{Kind, Version},
    shape::{Shape, object, string},
};

const INFRASTRUCTURE: &str = "The infrastructure provider's machine template, in our namespace.";
const DRAIN: &str = "How long a Node may drain. Two minutes by default, and 0 is no limit.";
const DETACH: &str = "How long its volumes may take to detach. Five minutes by default, and 0 is no limit.";
const DELETION: &str = "How long to try to delete the Node. Ten seconds by default, and 0 is no limit.";

pub(super) fn spec(kind: Kind, version: Version) -> Shape {
    let (is_alpha, is_old) = (version == Version::V1Alpha1, version < Version::V1Beta2);
    // A Cluster's topology decides these two.
    let has_size = is_old || !kind.is_template();
    let replicas = count().rules([(REPLICAS_RULE, "must be at least 1")]);
    let own = object([
        ("serverConfig", server::config(version), "Settings for the servers."),
        ("manifestsConfigMapReference", reference(), "A ConfigMap of manifests for RKE2 to apply."),
        ("registrationMethod", registration_method(version), "Which address new nodes join at. Set once."),
        ("registrationAddress", string(), "The address, for the method `address`."),
        ("rolloutStrategy", rollout(kind), "How outdated Machines are replaced."),
    ]);
    let newer = object([
        ("machineTemplate", machine_template(version), "The Machines to make."),
        ("remediationStrategy", remediation(), "Limits on replacing unhealthy Machines."),
    ]);
    let older =
        object([("infrastructureRef", reference(), INFRASTRUCTURE), ("nodeDrainTimeout", duration(), DRAIN)]);
    config::spec(version, is_alpha)
        .and(own)
        .and_if(!is_alpha, newer)
        .and_if(is_old, older)
        .and_if(has_size, object([("replicas", replicas, "How many servers. 1 by default.")]))
        .and_if(
            has_size && !is_alpha,
            object([("version", string(), "The RKE2 release, such as v1.30.8+rke2r1.")]),
        )
}

fn registration_method(version: Version) -> Shape {
    let method = one_of([
        "control-plane-endpoint",
        "internal-first",
        "internal-only-ips",
        "external-only-ips",
        "address",
        "",
    ]);
    if version == Version::V1Alpha1 { method.with("default", "internal-first") } else { method }
}

fn rollout(kind: Kind) -> Shape {
    let surge = Shape(json!({"x-kubernetes-int-or-string": true}));
    let update = object([("maxSurge", surge, "1 adds a Machine before it removes one, 0 removes first.")]);
    let strategy = object([
        ("type", string(), "RollingUpdate, the only one."),
        ("rollingUpdate", update, "Settings for a rolling update."),
    ]);
    if kind.is_template() {
        return strategy;
    }
    strategy.with("default", json!({"type": "RollingUpdate", "rollingUpdate": {"maxSurge": 1}}))
}

fn remediation() -> Shape {
    object([
        ("maxRetry", count(), "How often a failed replacement is replaced again. No limit by default."),
        ("retryPeriod", duration(), "The least time between such retries."),
        ("minHealthyPeriod", duration(), "A replacement that fails sooner counts as a retry. 1h by default."),
    ])
}

fn machine_template(version: Version) -> Shape {
    let labelled = object([("metadata", metadata(), "For each Machine, its config and its infrastructure.")]);
    if version < Version::V1Beta2 {
        return labelled.and(object([
            ("infrastructureRef", reference(), INFRASTRUCTURE),
            ("nodeDrainTimeout", duration(), DRAIN),
            ("nodeVolumeDetachTimeout", duration(), DETACH),
            ("nodeDeletionTimeout", duration(), DELETION),
        ]));
    }
    let infrastructure = object([
        ("apiGroup", string(), "Its group."),
        ("kind", string(), "Its kind."),
        ("name", string(), "Its name."),
    ]);
    let deletion = object([
        ("nodeDrainTimeoutSeconds", count(), DRAIN),
        ("nodeVolumeDetachTimeoutSeconds", count(), DETACH),
        ("nodeDeletionTimeoutSeconds", count(), DELETION),
    ]);
    let spec = object([
        ("infrastructureRef", infrastructure, INFRASTRUCTURE),
        ("deletion", deletion, "Limits on the steps of deleting a Machine."),
    ]);
    labelled.and(object([("spec", spec, "For each Machine.")]))
}
