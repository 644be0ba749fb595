//! Placement, and the decisions that answer it.

use serde_json::json;

use super::fields::*;
use crate::{
    schema,
    shape::{Crd, Kind, Shape, list, object, string},
};

pub fn placement() -> Crd {
    let cel = object([("celExpressions", list(string()), "All must be true.")]);
    let required = cluster_selector().and(object([("celSelector", cel, "Tests written in CEL.")]));
    let predicate = object([("requiredClusterSelector", required, "A cluster must pass all its parts.")]);
    let toleration = object([
        ("key", taint_key(), "The taint. Empty with Exists: any."),
        ("operator", string().with("default", "Equal"), "Equal compares the value; Exists does not."),
        ("value", text_up_to(1024), "For Equal."),
        ("effect", taint_effect(), "Empty: any."),
        ("tolerationSeconds", int64(), "For how long after the taint was added. Unset: for ever."),
    ]);
    let sort_by = one_of(["ClusterName", "Score"]).with("default", "ClusterName");
    let rate = string().with("default", "1m").with("pattern", "^[0-9]+[hms]$");
    let spec = object([
        ("clusterSets", list(string()), "Limits the choice to these of the namespace's bound sets."),
        ("numberOfClusters", int32(), "How many to select. Unset: all that match."),
        ("predicates", list(predicate), "A cluster must pass one of them. None: all pass."),
        ("tolerations", list(toleration), "Taints to overlook."),
        ("prioritizerPolicy", prioritizers(), "Which clusters come first when too many match."),
        ("spreadPolicy", spread(), "How to spread the choice over regions or the like."),
        ("decisionStrategy", object([("groupStrategy", groups(), "The groups.")]), "The order of rollouts."),
        ("sortBy", sort_by, "The order of clusters in the decisions."),
        ("scoreRateLimit", rate, "The least time between writes that change only scores."),
    ]);
    let columns = vec![
        condition_column("Succeeded", "PlacementSatisfied", "status"),
        condition_column("Reason", "PlacementSatisfied", "reason"),
        json!({"name": "SelectedClusters", "type": "integer", "jsonPath": ".status.numberOfSelectedClusters"}),
    ];
    let schema = object([("spec", spec, "What to select."), ("status", status(), "What was selected.")]);
    Kind { columns, ..Kind::namespaced(CLUSTER_GROUP, "v1beta1", "Placement") }.crd(
        schema.with("required", ["spec"]).with("description", "A rule that selects clusters of the fleet."),
    )
}

fn cluster_selector() -> Shape {
    let claims = object([("matchExpressions", requirements(), "Tests that must all pass.")]);
    object([
        ("labelSelector", label_selector(), "Tests the ManagedCluster's labels."),
        ("claimSelector", claims, "Tests its claims as if they were labels."),
    ])
}

fn prioritizers() -> Shape {
    let addon = object([
        ("resourceName", string(), "An AddOnPlacementScore in each cluster's namespace."),
        ("scoreName", string(), "One of its scores."),
    ]);
    let coordinate = object([
        ("type", one_of(["BuiltIn", "AddOn"]).with("default", "BuiltIn"), "Who gives the score."),
        ("builtIn", string(), "Such as Steady or Balance."),
        ("addOn", addon.with("required", ["resourceName", "scoreName"]), "For the type AddOn."),
    ]);
    let weight = int32().with("default", 1).with("minimum", -10).with("maximum", 10);
    let configuration = object([
        ("scoreCoordinate", coordinate.with("required", ["type"]), "Which score."),
        ("weight", weight, "Multiplies it. 0 turns it off."),
    ]);
    object([
        ("mode", string().with("default", "Additive"), "Additive keeps Steady and Balance; Exact does not."),
        (
            "configurations",
            list(configuration.with("required", ["scoreCoordinate"])),
            "The scores to add up.",
        ),
    ])
}

fn spread() -> Shape {
    let key =
        text_up_to(316).with("pattern", format!("^{KEY_PREFIX}([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9]$"));
    let otherwise = one_of(["DoNotSchedule", "ScheduleAnyway"]).with("default", "ScheduleAnyway");
    let constraint = object([
        ("topologyKey", key, "Clusters with the same value of this are together."),
        ("topologyKeyType", one_of(["Label", "Claim"]), "Where that key is."),
        ("maxSkew", int32().with("default", 1).with("minimum", 1), "How uneven the spread may be."),
        ("whenUnsatisfiable", otherwise, "What to do if it cannot be that even."),
    ]);
    let constraints =
        list(constraint.with("required", ["topologyKey", "topologyKeyType"])).with("maxItems", 8);
    object([("spreadConstraints", constraints, "The most important first.")])
}

fn groups() -> Shape {
    let name = string().with("pattern", "^[a-zA-Z0-9][-A-Za-z0-9_.]{0,61}[a-zA-Z0-9]$");
    let group = object([
        ("groupName", name, "Becomes a label of its decisions."),
        ("groupClusterSelector", cluster_selector(), "Its clusters, unless an earlier group has them."),
    ]);
    let size = Shape(json!({
        "x-kubernetes-int-or-string": true,
        "default": "100%",
        "pattern": "^((100|[1-9][0-9]{0,1})%|[1-9][0-9]*)$",
    }));
    let named = list(group.with("required", ["groupClusterSelector", "groupName"]));
    object([
        ("decisionGroups", named, "These come first, in order. The other clusters follow."),
        ("clustersPerDecisionGroup", size, "Splits larger groups: a number, or a share of all selected."),
    ])
}

fn status() -> Shape {
    let group = object([
        ("decisionGroupIndex", int32(), "Its position, from 0."),
        ("decisionGroupName", string(), "Empty for the clusters of no named group."),
        ("decisions", list(string()), "The PlacementDecisions that list its clusters."),
        ("clusterCount", int32().with("default", 0), "How many clusters it has."),
    ]);
    object([
        ("numberOfSelectedClusters", int32(), "In all groups together."),
        ("decisionGroups", list(group), "In the order of rollouts."),
        ("lastScoreUpdateTime", time(), "When scores were last written."),
        ("conditions", shared(schema::conditions), "Whether it is valid, and satisfied."),
    ])
}

pub fn decision() -> Crd {
    let cluster = object([
        ("clusterName", string(), "The ManagedCluster."),
        ("reason", string(), "A remark on its selection; usually empty."),
        ("score", int64(), "Its total score."),
    ]);
    let clusters = list(cluster.with("required", ["clusterName", "reason"]));
    let status = object([("decisions", clusters, "At most 100.")]).with("required", ["decisions"]);
    Kind::namespaced(CLUSTER_GROUP, "v1beta1", "PlacementDecision").crd(
        object([("status", status, "The clusters.")])
            .with("description", "Some of the clusters that the Placement in its labels has selected."),
    )
}
