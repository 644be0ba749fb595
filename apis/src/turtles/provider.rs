//! The schema of CAPIProvider.

use serde_json::{Value, json};

use super::workload::{deployment, manager};
use crate::shape::{Shape, boolean, integer, list, map, object, string};

pub fn schema() -> Shape {
    object([
        ("spec", spec(), "Which provider to install, and how."),
        ("status", status().with("default", json!({})), "What is installed."),
    ])
    .with("description", "A Cluster API provider, installed in this object's namespace.")
    .rules([("has(self.spec.type)", "spec.type is required")])
}

pub fn columns() -> Vec<Value> {
    let column = |name, path| json!({"name": name, "type": "string", "jsonPath": path});
    let mut message = column("Message", r#".status.conditions[?(@.status=="False")].message"#);
    message["priority"] = 1.into();
    vec![
        column("Type", ".spec.type"),
        column("ProviderName", ".status.name"),
        column("InstalledVersion", ".status.installedVersion"),
        column("Phase", ".status.phase"),
        column("Ready", r#".status.conditions[?(@.type=="Ready")].status"#),
        message,
    ]
}

fn spec() -> Shape {
    let features = object([
        ("machinePool", boolean(), "Sets EXP_MACHINE_POOL."),
        ("clusterResourceSet", boolean(), "Sets EXP_CLUSTER_RESOURCE_SET."),
        ("clusterTopology", boolean(), "Sets CLUSTER_TOPOLOGY."),
    ]);
    let other_deployment = object([
        ("deployment", deployment(), "Changes to its pods."),
        ("manager", manager(), "Flags of its container `manager`, else of its first."),
    ]);
    object([
        ("type", string(), "core, bootstrap, controlPlane, infrastructure, addon, ipam or runtimeextension."),
        ("name", string(), "The provider, such as aws. Unset: this object's name."),
        ("version", string(), "The release, such as v1.2.3. Unset: the newest, which is then written here."),
        ("enableAutomaticUpdate", boolean(), "Raise the version to the one that ClusterctlConfig pins."),
        ("fetchConfig", source(), "Where releases are. Unset: as in ClusterctlConfig, else a known project."),
        ("variables", map(string()), "Values for the release's ${NAME}s. They show in the status."),
        ("features", features, "Three common variables. Without this all are true; in it, false if left out."),
        ("credentials", credentials(), "A Rancher cloud credential to turn into variables."),
        (
            "configSecret",
            reference("Ignored: the Secret is always in this object's namespace."),
            "The Secret that holds the variables, created if missing. Unset: named like this object.",
        ),
        (
            "additionalManifests",
            reference("Its namespace. Unset: this object's."),
            "A ConfigMap whose key `manifests` is added to the release.",
        ),
        ("deployment", deployment(), "Changes to the provider's main Deployment."),
        ("manager", manager(), "Flags of the main Deployment's container `manager`, else of its first."),
        ("additionalDeployments", map(other_deployment), "Changes to the other Deployments, by name."),
        ("manifestPatches", list(string()), "Merge patches in YAML, each for the kind and name that it holds."),
        ("patches", list(patch()), "Patches with a target, applied in order."),
    ])
    .with("required", ["type"])
    .rules([
        (
            r#"!has(self.version) || self.version.matches(r"""^v([0-9]+)\.([0-9]+)\.([0-9]+)(?:-([0-9A-Za-z-]+(?:\.[0-9A-Za-z-]+)*))?(?:\+[0-9A-Za-z-]+)?$""")"#,
            "version must look like v1.2.3 or v1.2.3-rc.1; leave it out for the newest",
        ),
        ("!(has(self.manifestPatches) && has(self.patches))", "use patches or manifestPatches, not both"),
    ])
}

fn reference(about_namespace: &str) -> Shape {
    object([("name", string(), "Its name."), ("namespace", string(), about_namespace)])
        .with("required", ["name"])
}

fn source() -> Shape {
    let requirement = object([
        ("key", string(), "The label."),
        ("operator", string(), "In, NotIn, Exists or DoesNotExist."),
        ("values", list(string()), "For In and NotIn."),
    ]);
    let selector = object([
        ("matchLabels", map(string()), "Labels that they must have."),
        ("matchExpressions", list(requirement.with("required", ["key", "operator"])), "All must hold."),
    ]);
    object([
        ("url", string(), "The components file of a release on GitHub, GitLab or a web server."),
        ("oci", string(), "An OCI artifact. Without a tag, the version is the tag."),
        (
            "selector",
            selector.with("x-kubernetes-map-type", "atomic"),
            "ConfigMaps in this object's namespace, one for each version.",
        ),
    ])
    .rules([(
        "[has(self.oci), has(self.url), has(self.selector)].exists_one(x,x)",
        "fetchConfig needs exactly one of url, oci and selector",
    )])
}

fn credentials() -> Shape {
    object([
        ("rancherCloudCredential", string(), "The name that Rancher shows for it."),
        ("rancherCloudCredentialNamespaceName", string(), "Its Secret, as NAMESPACE:NAME."),
    ])
    .with("minProperties", 1)
    .with("maxProperties", 1)
    .with("x-kubernetes-map-type", "atomic")
    .rules([(
        "!has(self.rancherCloudCredentialNamespaceName) || self.rancherCloudCredentialNamespaceName.matches('^.+:.+$')",
        "write rancherCloudCredentialNamespaceName as NAMESPACE:NAME",
    )])
}

fn patch() -> Shape {
    let target = object([
        ("group", string(), "Their API group."),
        ("version", string(), "Their API version, without the group."),
        ("kind", string(), "Their kind."),
        ("name", string(), "Their name."),
        ("namespace", string(), "Their namespace."),
        ("labelSelector", string(), "Their labels, as for kubectl --selector."),
    ]);
    object([
        ("patch", string(), "YAML or JSON: a list is a JSON patch, and a map is a merge patch."),
        ("target", target, "The objects to patch. What is left out matches all."),
    ])
}

fn status() -> Shape {
    let variables =
        json!({"CLUSTER_TOPOLOGY": "true", "EXP_CLUSTER_RESOURCE_SET": "true", "EXP_MACHINE_POOL": "true"});
    object([
        ("phase", string().with("default", "Pending"), "Pending, Provisioning, Ready or Failed."),
        ("name", string(), "The provider."),
        ("installedVersion", string(), "The release that was last applied in full."),
        ("contract", string(), "The Cluster API contract of that release."),
        ("variables", map(string()).with("default", variables), "Those in force, except for credentials."),
        ("observedGeneration", integer().with("format", "int64"), "The generation that this describes."),
        ("conditions", list(condition()), "The outcome of each step."),
    ])
}

/// Cluster API's older conditions fit, and so do Kubernetes' standard ones.
fn condition() -> Shape {
    object([
        ("type", string(), "What the condition is about."),
        ("status", string(), "True, False or Unknown."),
        ("reason", string(), "Why, in one word for programs."),
        ("message", string(), "Why, for people."),
        ("severity", string(), "How bad a False is. Only older controllers set it."),
        ("lastTransitionTime", string().with("format", "date-time"), "When the status last changed."),
        ("observedGeneration", integer().with("format", "int64"), "The generation that it describes."),
    ])
    .with("required", ["lastTransitionTime", "status", "type"])
}
