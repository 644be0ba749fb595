//! Clusters that are described by `cluster-info`, and that labels and taints move between a Placement's decisions.

use anyhow::{Result, ensure};
use fastrand::Rng;
use fleetwright_testbed::fleet::{CLUSTER_API, PLACEMENT_API};
use fleetwright_testbed::{Access, Client};

use super::handling::Handling;
use super::rig::{Rig, Scenario, World, withstands_faults};
use super::witness::{Change, Witness, is_alive, is_crd_intact};
use crate::cluster_info::harness::*;
use crate::standalone::placement::{GROUP_LABEL, SATISFIED, SET_API, SET_LABEL, grouped, listed};

/// Of the Placement, its namespace and its set.
const NAME: &str = "team";
/// The first is read by the hub, and only the last is ever deselected.
const CLUSTERS: [&str; 4] = ["a", "b", "c", "d"];
const RINGS: [&str; 2] = ["canary", "stable"];
const DECISION_CRD: &str = "placementdecisions.cluster.open-cluster-management.io";

#[test]
fn the_inventory_ends_the_same_under_every_fault() {
    withstands_faults::<Inventory>();
}

struct Inventory {
    hub: Client,
    /// To the first cluster, which is the hub itself.
    access: Access,
    witness: Witness,
}

#[derive(Clone, Debug)]
struct Spec {
    /// Each cluster's index into [`RINGS`].
    rings: [usize; 4],
    is_last_tainted: bool,
    nodes: usize,
}

fn managed_cluster(name: &str) -> Value {
    cluster_object(CLUSTER_API, "ManagedCluster", name).labelled(SET_LABEL, NAME).with_spec(json!({}))
}

fn info(name: &str) -> Value {
    cluster_object(INFO_API, "ManagedClusterInfo", name).in_namespace(name)
}

fn kubeconfig(text: &str) -> Value {
    secret(CLUSTERS[0], KUBECONFIG_SECRET, "kubeconfig", text)
}

fn nodes() -> [Value; 3] {
    ["one", "two", "three"].map(|name| node(name).provided_by(&format!("aws:///zone/{name}")))
}

fn set_and_binding() -> [Value; 2] {
    let binding = cluster_object(SET_API, "ManagedClusterSetBinding", NAME).in_namespace(NAME);
    [cluster_object(SET_API, "ManagedClusterSet", NAME), binding.with_spec(json!({"clusterSet": NAME}))]
}

fn placement() -> Value {
    // It names its set, since a broken binding rightly freezes every Placement that may use it.
    let spec = grouped(&RINGS).with(json!({"clusterSets": [NAME]}));
    cluster_object(PLACEMENT_API, "Placement", NAME).in_namespace(NAME).with_spec(spec)
}

/// A cluster that stays selected is in some decision after every write.
fn keeps_selected(hub: &Client, Change { before, after, others }: &Change<'_>) -> Result<()> {
    let Some(before) = before.filter(|it| it.name().starts_with(NAME)) else { return Ok(()) };
    let remaining = Vec::from_iter(others.values().chain(*after).filter(|it| it.name().starts_with(NAME)));
    let is_lost = |name: &&str| remaining.iter().all(|it| listed(it).all(|other| other != *name));
    for lost in listed(before).filter(|name| CLUSTERS[..3].contains(name)).filter(is_lost) {
        let owner = json!({"metadata": {"uid": before["metadata"]["ownerReferences"][0]["uid"]}});
        let mut grounds =
            set_and_binding().into_iter().chain([managed_cluster(lost), placement().with(owner)]);
        let is_selected = is_crd_intact(hub, DECISION_CRD) && grounds.all(|it| is_alive(hub, &it));
        ensure!(!is_selected, "{lost} is in no decision after a write to {}", before.name());
    }
    Ok(())
}

impl Inventory {
    /// Each listing, as `cluster ring`.
    fn selection(&self) -> Result<Vec<String>> {
        let decisions = self.hub.resource(PLACEMENT_API, "PlacementDecision").labelled(GROUP_LABEL).list()?;
        let mut all = Vec::new();
        for decision in &decisions {
            all.extend(
                listed(decision).map(|name| format!("{name} {}", decision.label(GROUP_LABEL).unwrap())),
            );
        }
        all.sort();
        Ok(all)
    }
}

impl Scenario for Inventory {
    type Spec = Spec;

    const CONTROLLERS: &[&str] = &["cluster-info", "placement"];
    const CRDS: &[&str] = &[
        "managedclusters.cluster.open-cluster-management.io",
        "placements.cluster.open-cluster-management.io",
        DECISION_CRD,
        "managedclusterinfos.internal.open-cluster-management.io",
        "managedclustersets.cluster.open-cluster-management.io",
        "managedclustersetbindings.cluster.open-cluster-management.io",
    ];

    fn set_up(world: &mut World) -> Self {
        CLUSTERS.iter().chain([&NAME]).for_each(|name| world.hub.create_namespace(name).unwrap());
        let (hub, entrance) = (world.hub.client(), world.proxy.entrance("member", world.hub).unwrap());
        let decisions = hub.resource(PLACEMENT_API, "PlacementDecision");
        Self {
            hub: hub.clone(),
            access: world.hub.admin().via(entrance),
            witness: Witness::start(hub, decisions, move |change| keeps_selected(hub, change)),
        }
    }

    /// The rings trade their clusters.
    fn specs(&self) -> [Spec; 2] {
        [
            Spec { rings: [0, 1, 1, 0], is_last_tainted: false, nodes: 1 },
            Spec { rings: [1, 0, 0, 0], is_last_tainted: true, nodes: 2 },
        ]
    }

    fn random_spec(&self, random: &mut Rng) -> Spec {
        let rings = CLUSTERS.map(|_| random.usize(..RINGS.len()));
        Spec { rings, is_last_tainted: random.bool(), nodes: random.usize(1..=3) }
    }

    fn ask(&self, goal: Option<&Spec>) -> Result<()> {
        let kubeconfig = kubeconfig(&self.access.kubeconfig_text());
        let Some(spec) = goal else {
            let all = [
                &[placement()][..],
                &CLUSTERS.map(managed_cluster),
                &set_and_binding(),
                &nodes(),
                &[kubeconfig],
            ];
            return all.concat().iter().try_for_each(|it| self.hub.remove(it));
        };
        for (index, node) in nodes().iter().enumerate() {
            if index < spec.nodes { self.hub.create_if_absent(node)? } else { self.hub.remove(node)? }
        }
        for (name, ring) in CLUSTERS.into_iter().zip(spec.rings) {
            let taint = json!({"key": "repair", "effect": "NoSelect", "timeAdded": "2026-01-01T00:00:00Z"});
            let taints = (name == CLUSTERS[3] && spec.is_last_tainted).then_some([taint]);
            let patch = json!({"metadata": {"labels": {"ring": RINGS[ring]}}, "spec": {"taints": taints}});
            let cluster = managed_cluster(name).labelled("cloud", "auto-detect").with(patch.clone());
            self.hub.create_if_absent(&cluster)?;
            self.hub.resource_of(&cluster).patch(name, &patch)?;
        }
        for manifest in set_and_binding().into_iter().chain([kubeconfig, placement()]) {
            self.hub.apply(&manifest)?;
        }
        Ok(())
    }

    fn spoil(&self, random: &mut Rng) -> Result<()> {
        let unknown =
            json!({"configurations": [{"scoreCoordinate": {"type": "BuiltIn", "builtIn": "Misspelt"}}]});
        self.hub.apply(&match random.u8(..3) {
            0 => placement().with_spec(json!({"prioritizerPolicy": unknown})),
            1 => placement().with_spec(grouped(&["misspelt", RINGS[0]])),
            _ => kubeconfig("clusters: [unclosed"),
        })?;
        Ok(())
    }

    fn reached(&self, goal: Option<&Spec>) -> Result<()> {
        let Some(spec) = goal else {
            for (api_version, kind) in [
                (CLUSTER_API, "ManagedCluster"),
                (INFO_API, "ManagedClusterInfo"),
                (PLACEMENT_API, "PlacementDecision"),
            ] {
                let left = self.hub.resource(api_version, kind).list()?;
                ensure!(left.is_empty(), "{left:?}");
            }
            return Ok(());
        };
        let mut wanted = Vec::new();
        for (name, ring) in CLUSTERS.into_iter().zip(spec.rings) {
            let info = self.hub.read(&info(name))?;
            ensure!(info.label("ring") == Some(RINGS[ring]), "{info}");
            wanted.push(format!("{name} {}", RINGS[ring]));
        }
        wanted.truncate(CLUSTERS.len() - usize::from(spec.is_last_tainted));
        let (selection, placement) = (self.selection()?, self.hub.read(&placement())?);
        ensure!(
            selection == wanted && shows(&placement, SATISFIED),
            "{selection:?}: {}",
            placement["status"]
        );
        let read = self.hub.read(&info(CLUSTERS[0]))?;
        let is_current = read["status"]["nodeCount"] == spec.nodes && read.label("cloud") == Some("Amazon");
        ensure!(is_current && shows(&read, SYNCED), "{read}");
        Ok(())
    }

    fn check(&self) {
        self.witness.assert_content();
    }

    /// The collector's token runs out, and its owner replaces it.
    fn own_mishaps(rig: &mut Rig<Self>) {
        rig.pass_stage(0);
        let (mark, expired) = (rig.world.proxy.mark(), rig.scenario.access.with_token("expired"));
        rig.scenario.hub.apply(&kubeconfig(&expired.kubeconfig_text())).unwrap();
        rig.until("the failure shows beside what was read", |rig| {
            let read = rig.scenario.hub.read(&info(CLUSTERS[0]))?;
            ensure!(shows(&read, NOT_SYNCED) && read["status"]["nodeCount"] == 1, "{read}");
            Ok(())
        });
        assert!(rig.deleted(mark).is_empty());
        rig.pass_stage(1);
        rig.pass_stage(2);
    }
}
