//! A hub whose CRDs are somebody else's: Open Cluster Management's own, if they lie beside the repository.

use fleetwright_testbed::ControlPlane;
use fleetwright_testbed::fleet::{DecisionGroup, decide};

use super::*;

const PART_OF: &str = "app.kubernetes.io/part-of";

static FOREIGN: LazyLock<Fleet> = LazyLock::new(|| {
    Fleet::start(&[CONTROLLER], json!({"controllers": {CONTROLLER: {"takeOver": true}}}), |hub| {
        let real = repository("../shared/upstream/ocm/v1.3.0").read_dir().into_iter().flatten();
        for file in real.map(|entry| entry.unwrap().path()) {
            if file.file_name().unwrap().to_string_lossy().contains("_clusters.") {
                hub.install_crds(&file).unwrap();
            }
        }
        for plural in ["placements", "placementdecisions", "managedclustersets"] {
            crd(hub, plural).label(PART_OF, Value::Null);
        }
    })
});

fn crd(hub: &ControlPlane, plural: &str) -> Live {
    let name = format!("{plural}.cluster.open-cluster-management.io");
    Live::new(hub.client(), &cluster_object("apiextensions.k8s.io/v1", "CustomResourceDefinition", &name))
}

fn said(State(kind, status, reason): State) -> Value {
    let since = "2026-01-01T00:00:00Z";
    json!({"type": kind, "status": status, "reason": reason, "message": "Fine", "lastTransitionTime": since})
}

#[test]
fn a_takeover_a_restart_and_heartbeats_write_nothing() {
    let team = Team::on(FOREIGN.alone());
    let mark = team.mark();
    let clusters = ["a", "b", "c"].map(|name| team.cluster(name, json!({})));
    let manifest = team.object("Placement", "web").with_spec(json!({"numberOfClusters": 2}));
    let placement = team.create(&manifest.annotated(OPT_OUT, "true"));

    // What another placement controller leaves: other clusters than the first, and other words.
    let group = DecisionGroup { name: String::new(), clusters: vec![team.name("b"), team.name("c")] };
    decide(team.hub.client(), &team.namespace, "web", &[group]).unwrap();
    let conditions = [State("PlacementMisconfigured", "False", "Succeedconfigured"), SATISFIED].map(said);
    placement.report(json!({"conditions": conditions}));
    team.settle();
    placement.annotate(OPT_OUT, Value::Null);
    team.assert_no_writes_since(mark);

    team.restart(CONTROLLER, &[]);
    team.assert_no_writes_since(mark);

    let before = team.passes();
    for round in 0..60 {
        let room = json!({"cpu": round + 1});
        clusters[round % 3]
            .report(json!({"conditions": [said(SATISFIED)], "capacity": room, "allocatable": room}));
    }
    team.assert_no_writes_since(mark);
    // The sentinel has a few.
    assert!(team.passes() - before < 20.0, "{} passes", team.passes() - before);

    clusters[1].delete();
    team.until_selection("web", "a c");
}

#[test]
fn sets_and_bindings_get_conditions_only_once_their_crd_is_ours() {
    let team = Team::on(FOREIGN.alone());
    team.settle();
    assert_eq!([&team.set.get()["status"], &team.binding.get()["status"]], [&Value::Null; 2]);

    let sets = crd(team.hub, "managedclustersets");
    sets.label(PART_OF, "fleetwright");
    team.set.until_state(State("ClusterSetEmpty", "True", "NoClusterMatched"));
    team.binding.until_state(State("Bound", "True", "ClusterSetBound"));
    sets.label(PART_OF, Value::Null);
    // The next test must not begin before the manager has seen that.
    team.restart(CONTROLLER, &[]);
}
