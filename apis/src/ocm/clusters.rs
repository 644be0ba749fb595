//! ManagedCluster, and the sets that group them.

use serde_json::json;

use super::fields::*;
use crate::{
    schema,
    shape::{Crd, Kind, Shape, boolean, list, object, string},
};

pub fn cluster() -> Crd {
    let address = object([
        ("url", string(), "Its URL, with https."),
        ("caBundle", string().with("format", "byte"), "The CA to trust there, as PEM. Empty: the system's."),
    ]);
    let taint = object([
        ("key", taint_key(), "What tolerations name."),
        ("value", text_up_to(1024), "What tolerations may compare."),
        ("effect", taint_effect(), "Keeps placements off, discourages them, or keeps only new ones off."),
        ("timeAdded", time().with("nullable", true), "Where a toleration's seconds start."),
    ]);
    let spec = object([
        ("hubAcceptsClient", boolean(), "Whether the cluster may join."),
        ("leaseDurationSeconds", int32().with("default", 60), "How often its Lease on the hub is renewed."),
        ("managedClusterClientConfigs", list(address.with("required", ["url"])), "Its API servers."),
        ("taints", list(taint.with("required", ["effect", "key"])), "Reasons not to select it."),
    ]);
    let columns = vec![
        json!({"name": "Hub Accepted", "type": "boolean", "jsonPath": ".spec.hubAcceptsClient"}),
        column("Managed Cluster URLs", ".spec.managedClusterClientConfigs[*].url"),
        condition_column("Joined", "ManagedClusterJoined", "status"),
        condition_column("Available", "ManagedClusterConditionAvailable", "status"),
        column("Version", ".status.version.kubernetes"),
        age_column(),
    ];
    let schema =
        object([("spec", spec, "How it joins."), ("status", cluster_status(), "What is known of it.")]);
    Kind {
        short_names: &["mcl", "mcls"],
        columns,
        ..Kind::cluster_scoped(CLUSTER_GROUP, "v1", "ManagedCluster")
    }
    .crd(schema.with("description", "A cluster of the fleet. The namespace of its name holds its works."))
}

fn cluster_status() -> Shape {
    let claim = object([
        ("name", text_up_to(253).with("minLength", 1), "Which fact."),
        ("value", text_up_to(1024).with("minLength", 1), "Its value."),
    ]);
    let namespace = object([
        ("name", namespace_name(), "The namespace."),
        ("clusterSet", string(), "The set that asks for it."),
        ("conditions", shared(schema::conditions), "Whether it exists."),
    ]);
    let namespaces = keyed(namespace.with("required", ["clusterSet", "name"]), ["clusterSet", "name"]);
    object([
        ("conditions", shared(schema::conditions), "Whether it is accepted and available."),
        ("version", object([("kubernetes", string(), "As its API server gives it.")]), "What it runs."),
        ("capacity", shared(schema::quantities), "The sum over its nodes."),
        ("allocatable", shared(schema::quantities), "What its nodes that are not cordoned offer to pods."),
        ("clusterClaims", list(claim), "Facts that placements can select by."),
        ("managedNamespaces", namespaces, "Namespaces that its sets ask for. Only a klusterlet makes them."),
    ])
}

fn namespace_name() -> Shape {
    text_up_to(63).with("pattern", "^[a-z0-9]([-a-z0-9]*[a-z0-9])?$")
}

pub fn set() -> Crd {
    const BY_NAME: &str = "ExclusiveClusterSetLabel";
    let selector = object([
        (
            "selectorType",
            one_of([BY_NAME, "LabelSelector"]).with("default", BY_NAME),
            "By default, those whose label cluster.open-cluster-management.io/clusterset has the set's name.",
        ),
        ("labelSelector", label_selector(), "For the type LabelSelector. An empty one selects all."),
    ]);
    let selector =
        selector.with("required", ["selectorType"]).with("default", json!({"selectorType": BY_NAME}));
    let namespace = object([("name", namespace_name(), "The namespace.")]).with("required", ["name"]);
    let spec = object([
        ("clusterSelector", selector, "Which clusters belong to it."),
        ("managedNamespaces", keyed(namespace, ["name"]), "Namespaces for a klusterlet to make on each."),
    ]);
    let spec = spec.with("default", json!({"clusterSelector": {"selectorType": BY_NAME}}));
    let status = object([("conditions", shared(schema::atomic_conditions), "Whether it is empty.")]);
    let schema = object([("spec", spec, "Its members."), ("status", status, "What is known of it.")]);
    Kind {
        short_names: &["mclset", "mclsets"],
        columns: vec![condition_column("Empty", "ClusterSetEmpty", "status"), age_column()],
        ..Kind::cluster_scoped(CLUSTER_GROUP, "v1beta2", "ManagedClusterSet")
    }
    .crd(schema.with("description", "A group of ManagedClusters that can be bound to a namespace."))
}

pub fn binding() -> Crd {
    let spec = object([("clusterSet", string().with("minLength", 1), "The set. Give the binding its name.")]);
    let status = object([("conditions", shared(schema::atomic_conditions), "Whether the set exists.")]);
    let schema = object([("spec", spec, "What is bound."), ("status", status, "What is known of it.")]);
    Kind {
        short_names: &["mclsetbinding", "mclsetbindings"],
        columns: vec![condition_column("Bound", "Bound", "status"), age_column()],
        ..Kind::namespaced(CLUSTER_GROUP, "v1beta2", "ManagedClusterSetBinding")
    }
    .crd(schema.with("description", "Lets the Placements of this namespace select the clusters of a set."))
}
