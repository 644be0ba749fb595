//! A template add-on with hub permissions and a pre-delete hook, rolled out to one cluster at a time.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use anyhow::{Result, ensure};
use fastrand::Rng;
use fleetwright_testbed::fleet::{ADDON_API, CLUSTER_API, DecisionGroup, PLACEMENT_API, WORK_API, decide};
use fleetwright_testbed::{Client, Resource};

use super::handling::Handling;
use super::rig::{Scenario, World, withstands_faults};
use super::witness::{Change, Witness, is_alive, is_crd_intact};
use crate::addon::harness::*;

/// Of the add-on, its template, config and Placement, and the namespace of those two.
const NAME: &str = "meter";
/// The Placement may lose the last.
const CLUSTERS: [&str; 3] = ["c1", "c2", "c3"];
const LABEL: &str = "open-cluster-management.io/addon-name";
const WORK_CRD: &str = "manifestworks.work.open-cluster-management.io";

#[test]
fn addons_end_the_same_under_every_fault() {
    withstands_faults::<Addons>();
}

struct Addons {
    hub: Client,
    /// The UID and generation of each work that the agents have begun to apply.
    applying: Mutex<HashSet<String>>,
    /// The UIDs of the installs whose hook has run.
    hooked: Arc<Mutex<HashSet<String>>>,
    witness: Witness,
}

#[derive(Clone, Debug)]
struct Spec {
    value: u8,
    clusters: usize,
    /// The second is in a namespace that all clusters share, where no owner reference reaches.
    permissions: usize,
}

fn template(permissions: usize) -> Value {
    let role = json!({"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "view"});
    let all = [
        json!({"type": "CurrentCluster", "currentCluster": {"clusterRoleName": "view"}}),
        json!({"type": "SingleNamespace", "singleNamespace": {"namespace": NAME, "roleRef": role}}),
    ];
    let hook = workload("Job", "clean-up").annotated(&format!("{GROUP}/addon-pre-delete"), "");
    let [settings, agent] = usual_manifests();
    cluster_object(&format!("{GROUP}/v1alpha1"), "AddOnTemplate", NAME).with_spec(json!({
        "addonName": NAME,
        "agentSpec": {"workload": {"manifests": [settings, agent, hook]}},
        "registration": [{"type": "KubeClient", "kubeClient": {"hubPermissions": all[..permissions]}}],
    }))
}

fn config(value: u8) -> Value {
    cluster_object(ADDON_API, "AddOnDeploymentConfig", NAME)
        .in_namespace(NAME)
        .with_spec(setting(&value.to_string()))
}

fn placement() -> Value {
    cluster_object(PLACEMENT_API, "Placement", NAME).in_namespace(NAME).with_spec(json!({}))
}

fn managed_cluster(name: &str) -> Value {
    cluster_object(CLUSTER_API, "ManagedCluster", name).with_spec(json!({"hubAcceptsClient": true}))
}

fn definition(placement: &str, config: &str) -> Value {
    let strategy = json!({"type": "Progressive", "progressive": {"maxConcurrency": 1}});
    cluster_object(ADDON_API, "ClusterManagementAddOn", NAME).with_spec(json!({
        "defaultConfigs": [
            {"group": GROUP, "resource": TEMPLATES, "name": NAME},
            {"group": GROUP, "resource": CONFIGS, "namespace": NAME, "name": config},
        ],
        "installStrategy": {
            "type": "Placements",
            "placements": [{"namespace": NAME, "name": placement, "rolloutStrategy": strategy}],
        },
    }))
}

fn cluster_of(work: &Value) -> &str {
    work["metadata"]["namespace"].as_str().unwrap()
}

fn install_of(work: &Value) -> &str {
    work["metadata"]["ownerReferences"][0]["uid"].as_str().unwrap()
}

fn is_deploy(work: &Value) -> bool {
    work.name().ends_with("-deploy-0")
}

fn awaits_agent(work: &Value) -> bool {
    work["status"]["conditions"][0]["observedGeneration"] != work["metadata"]["generation"]
}

/// By what reaches the clusters, whatever the statuses say: no two are applying the same change.
fn keeps_window(Change { before, after, others }: &Change<'_>) -> Result<()> {
    let Some(work) = after.filter(|it| is_deploy(it) && before.map(hashes_in) != Some(hashes_in(it))) else {
        return Ok(());
    };
    // A cluster that the Placement has lost holds no slot.
    let rivals = others.values().filter(|it| is_deploy(it) && cluster_of(it) != CLUSTERS[2]);
    for rival in rivals.filter(|it| hashes_in(it) == hashes_in(work)) {
        let (first, second) = (cluster_of(rival), cluster_of(work));
        ensure!(!awaits_agent(rival), "the window is exceeded: {second} got what {first} is still applying");
    }
    Ok(())
}

fn outlasts_hook(hub: &Client, hooked: &HashSet<String>, change: &Change<'_>) -> Result<()> {
    let Some(work) = change.before.filter(|it| is_deploy(it) && change.after.is_none()) else {
        return Ok(());
    };
    let is_due = || is_crd_intact(hub, WORK_CRD) && is_alive(hub, &managed_cluster(cluster_of(work)));
    ensure!(
        hooked.contains(install_of(work)) || !is_due(),
        "{} lost its work before its hook ran",
        cluster_of(work)
    );
    Ok(())
}

impl Addons {
    fn labelled(&self, api_version: &str, kind: &str) -> Resource {
        self.hub.resource(api_version, kind).labelled(&format!("{LABEL}={NAME}"))
    }

    fn works(&self) -> Result<Vec<Value>> {
        Ok(self.labelled(WORK_API, "ManifestWork").list()?)
    }

    fn installs(&self) -> Result<Vec<Value>> {
        let mut all = self.hub.resource(ADDON_API, "ManagedClusterAddOn").list()?;
        all.retain(|it| it.name() == NAME);
        Ok(all)
    }

    /// Hooks are rendered when they are due, so the template and the config go last.
    fn withdraw(&self) -> Result<()> {
        self.hub.remove(&definition(NAME, NAME))?;
        let sources = [template(1), config(1)];
        if !self.installs()?.is_empty() {
            sources.iter().try_for_each(|it| self.hub.create_if_absent(it))?;
        }
        ensure!(self.installs()?.is_empty() && self.works()?.is_empty(), "it is still installed");
        let mut rest = sources.into_iter().chain([placement()]).chain(CLUSTERS.map(managed_cluster));
        rest.try_for_each(|it| self.hub.remove(&it))
    }
}

impl Scenario for Addons {
    type Spec = Spec;

    const CONTROLLERS: &[&str] = &["addon"];
    const CRDS: &[&str] = &[
        "clustermanagementaddons.addon.open-cluster-management.io",
        "managedclusteraddons.addon.open-cluster-management.io",
        "addontemplates.addon.open-cluster-management.io",
        "addondeploymentconfigs.addon.open-cluster-management.io",
        "managedclusters.cluster.open-cluster-management.io",
        "placements.cluster.open-cluster-management.io",
        "placementdecisions.cluster.open-cluster-management.io",
        WORK_CRD,
    ];

    fn set_up(world: &mut World) -> Self {
        CLUSTERS.iter().chain([&NAME]).for_each(|name| world.hub.create_namespace(name).unwrap());
        world.flags.push("--addon-uninstall-grace-period=0s".into());
        let (hub, hooked) = (world.hub.client(), Arc::<Mutex<HashSet<String>>>::default());
        let known = hooked.clone();
        let witness = Witness::start(hub, hub.resource(WORK_API, "ManifestWork"), move |change| {
            keeps_window(change).and(outlasts_hook(hub, &known.lock().unwrap(), change))
        });
        Self { hub: hub.clone(), applying: Mutex::default(), hooked, witness }
    }

    fn specs(&self) -> [Spec; 2] {
        [Spec { value: 1, clusters: 3, permissions: 2 }, Spec { value: 2, clusters: 2, permissions: 2 }]
    }

    fn random_spec(&self, random: &mut Rng) -> Spec {
        Spec { value: random.u8(1..4), clusters: random.usize(2..=3), permissions: random.usize(1..=2) }
    }

    fn ask(&self, goal: Option<&Spec>) -> Result<()> {
        let Some(spec) = goal else { return self.withdraw() };
        for manifest in CLUSTERS.map(managed_cluster).into_iter().chain([placement()]) {
            self.hub.create_if_absent(&manifest)?;
        }
        let clusters = CLUSTERS[..spec.clusters].iter().map(ToString::to_string).collect();
        decide(&self.hub, NAME, NAME, &[DecisionGroup { name: String::new(), clusters }])?;
        for manifest in [template(spec.permissions), config(spec.value), definition(NAME, NAME)] {
            self.hub.apply(&manifest)?;
        }
        Ok(())
    }

    fn spoil(&self, random: &mut Rng) -> Result<()> {
        self.hub.apply(&match random.u8(..3) {
            0 => definition("misspelt", NAME),
            1 => definition(NAME, "misspelt"),
            _ => config(1).with_spec(json!({"customizedVariables": [{"name": "MISSPELT", "value": ""}]})),
        })?;
        Ok(())
    }

    fn reached(&self, goal: Option<&Spec>) -> Result<()> {
        let (installs, works) = (self.installs()?, self.works()?);
        let bindings = self.labelled("rbac.authorization.k8s.io/v1", "RoleBinding").list()?;
        let counts = [installs.len(), works.len(), bindings.len()];
        let wanted = goal.map_or([0; 3], |it| [it.clusters, it.clusters, it.clusters * it.permissions]);
        ensure!(counts == wanted, "there are {counts:?} installs, works and bindings: {installs:?}");
        let Some(spec) = goal else {
            let decisions = self.hub.resource(PLACEMENT_API, "PlacementDecision").list()?;
            ensure!(decisions.is_empty(), "{decisions:?}");
            return Ok(());
        };
        for (install, work) in installs.iter().zip(&works) {
            let is_current = is_deploy(work) && value_in(work) == spec.value.to_string();
            let is_done = [CONFIGURED, COMPLETED, AVAILABLE].into_iter().all(|state| shows(install, state));
            ensure!(is_current && is_done && !awaits_agent(work), "{}", install["status"]);
        }
        let addon = self.hub.read(&definition(NAME, NAME))?;
        let progress = json!({"status": addon["status"]["installProgressions"][0]});
        ensure!(
            message(&progress, COMPLETED).contains(&format!("{0}/{0} completed", spec.clusters)),
            "{progress}"
        );
        Ok(())
    }

    /// An agent takes two steps, so that a rollout which does not wait for it shows.
    fn play(&self) -> Result<()> {
        for work in self.works()?.iter().filter(|it| awaits_agent(it)) {
            if self.applying.lock().unwrap().insert(format!(
                "{} {}",
                work.uid(),
                work["metadata"]["generation"]
            )) {
                continue;
            }
            if !is_deploy(work) {
                self.hooked.lock().unwrap().insert(install_of(work).to_owned());
            }
            Report::Healthy.send(&self.hub, work)?;
        }
        Ok(())
    }

    fn check(&self) {
        self.witness.assert_content();
    }

    fn blur(object: &mut Value) {
        let references = object.pointer_mut("/status/configReferences").and_then(Value::as_array_mut);
        // It counts the edits of a config.
        references.into_iter().flatten().for_each(|it| it["lastObservedGeneration"] = Value::Null);
    }
}
