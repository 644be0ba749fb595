//! Placements on one hub. Each test has a namespace, and a set for its own clusters.

mod decisions;
mod doubt;
mod selecting;
mod taints;
mod takeover;

use std::ops::Deref;
use std::sync::LazyLock;

use fleetwright_testbed::{AuditMark, AuditedRequest, Resource};

use super::harness::*;

const CONTROLLER: &str = "placement";
pub const SET_API: &str = "cluster.open-cluster-management.io/v1beta2";
pub const SET_LABEL: &str = "cluster.open-cluster-management.io/clusterset";
const PLACEMENT_LABEL: &str = "cluster.open-cluster-management.io/placement";
const INDEX_LABEL: &str = "cluster.open-cluster-management.io/decision-group-index";
pub const GROUP_LABEL: &str = "cluster.open-cluster-management.io/decision-group-name";
const OPT_OUT: &str = "cluster.open-cluster-management.io/experimental-scheduling-disable";

pub const SATISFIED: State = State("PlacementSatisfied", "True", "AllDecisionsScheduled");
const MISCONFIGURED: State = State("PlacementMisconfigured", "True", "Misconfigured");

const fn unsatisfied(reason: &'static str) -> State {
    State("PlacementSatisfied", "False", reason)
}

static FLEET: LazyLock<Fleet> = LazyLock::new(|| {
    Fleet::start(&[CONTROLLER], json!({"controllers": {CONTROLLER: {"outageGracePeriod": "1h"}}}), |_| ())
});

struct Team {
    turn: Turn,
    /// Also the name of its set.
    namespace: String,
    set: Live,
    binding: Live,
}

impl Deref for Team {
    type Target = Turn;

    fn deref(&self) -> &Turn {
        &self.turn
    }
}

fn labelled(key: &str, value: &str) -> Value {
    json!({"labelSelector": {"matchLabels": {key: value}}})
}

fn requiring(selector: Value) -> Value {
    json!({"predicates": [{"requiredClusterSelector": selector}]})
}

pub fn grouped(groups: &[&str]) -> Value {
    let group = |name: &&str| json!({"groupName": name, "groupClusterSelector": labelled("ring", name)});
    json!({"decisionStrategy": {"groupStrategy": {"decisionGroups": Value::from_iter(groups.iter().map(group))}}})
}

pub fn listed(decision: &Value) -> impl Iterator<Item = &str> {
    items(&decision["status"]["decisions"]).iter().map(|it| it["clusterName"].as_str().unwrap())
}

/// Makes a namespace, a set of its name, and their binding.
fn bind(turn: &Turn, namespace: &str) -> (Live, Live) {
    turn.hub.create_namespace(namespace).unwrap();
    let set = turn.create(&cluster_object(SET_API, "ManagedClusterSet", namespace));
    let binding = cluster_object(SET_API, "ManagedClusterSetBinding", namespace).in_namespace(namespace);
    (set, turn.create(&binding.with_spec(json!({"clusterSet": namespace}))))
}

impl Team {
    fn start() -> Self {
        Self::on(FLEET.shared())
    }

    fn on(turn: Turn) -> Self {
        let namespace = turn.name("team");
        let (set, binding) = bind(&turn, &namespace);
        Self { turn, namespace, set, binding }
    }

    fn cluster_manifest(&self, short: &str) -> Value {
        cluster_object(CLUSTER_API, "ManagedCluster", &self.name(short)).labelled(SET_LABEL, &self.namespace)
    }

    fn cluster(&self, short: &str, labels: Value) -> Live {
        self.create(&self.cluster_manifest(short).with(json!({"metadata": {"labels": labels}, "spec": {}})))
    }

    fn object(&self, kind: &str, name: &str) -> Value {
        cluster_object(PLACEMENT_API, kind, name).in_namespace(&self.namespace)
    }

    fn placement(&self, name: &str, spec: Value) -> Live {
        self.create(&self.object("Placement", name).with_spec(spec))
    }

    fn decision(&self, name: &str) -> Live {
        self.live(&self.object("PlacementDecision", name))
    }

    fn decisions(&self, placement: &str) -> Resource {
        let all = self.hub.client().resource(PLACEMENT_API, "PlacementDecision").within(&self.namespace);
        all.labelled(&format!("{PLACEMENT_LABEL}={placement}"))
    }

    /// Writes a decision's status as another controller would.
    fn list_in(&self, decision: &str, clusters: &[&str]) {
        let entry = |short: &&str| json!({"clusterName": self.name(short), "reason": ""});
        let status = json!({"decisions": Value::from_iter(clusters.iter().map(entry))});
        self.decisions("").patch_status(decision, &status).unwrap();
    }

    /// Its clusters by their short names, with `|` between decisions and each named group in front.
    fn selection(&self, placement: &str) -> String {
        let describe = |decision: &Value| {
            let group = decision.label(GROUP_LABEL).filter(|it| !it.is_empty()).map(|it| format!("{it}:"));
            let clusters = listed(decision).map(|name| name.replace(&self.prefix, ""));
            Vec::from_iter(group.into_iter().chain(clusters)).join(" ")
        };
        Vec::from_iter(self.decisions(placement).list().unwrap().iter().map(describe)).join(" | ")
    }

    #[track_caller]
    fn until_selection(&self, placement: &str, expected: &str) {
        eventually(&format!("{placement} selects {expected:?}"), || {
            let found = self.selection(placement);
            if found == expected { Ok(()) } else { Err(found) }
        });
    }

    /// The selection once the manager has nothing more to do.
    #[track_caller]
    fn assert_selection(&self, placement: &str, expected: &str) {
        self.settle();
        assert_eq!(self.selection(placement), expected);
    }

    fn passes(&self) -> f64 {
        let metrics = self.manager(CONTROLLER).metrics().unwrap();
        metrics.sum("controller_runtime_reconcile_total", &[("controller", CONTROLLER)]).unwrap()
    }
}

impl Audited for Team {
    fn mark(&self) -> AuditMark {
        self.hub.audit().mark()
    }

    fn requests(&self, mark: AuditMark) -> Vec<AuditedRequest> {
        self.own_requests(mark)
    }

    /// Each round passes through the watches of Placements, clusters, sets and bindings.
    fn settle(&self) {
        self.settle_behind(|round| {
            let name = self.name(&format!("sentinel-{round}"));
            bind(self, &name);
            self.create(&cluster_object(CLUSTER_API, "ManagedCluster", &name).labelled(SET_LABEL, &name));
            let placement = self.object("Placement", &name).in_namespace(&name).with_spec(json!({}));
            self.create(&placement).until_state(SATISFIED);
        });
    }
}
