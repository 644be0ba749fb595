//! What becomes of an add-on with a pre-delete hook when its cluster, or the cluster's namespace, goes.

use fleetwright_testbed::capi::{self, IMPORT};
use fleetwright_testbed::{AuditMark, Proxy};

use super::*;

const ON_DETACH: &str = "fleetwright.dev/on-detach";
const SET_API: &str = "cluster.open-cluster-management.io/v1beta2";
const HOOK: &str = "addon.open-cluster-management.io/addon-pre-delete";
const APPLIED: State = State("ManifestApplied", "True", "AddonManifestApplied");
const DETACHING: State = State("Detaching", "True", "Detaching");

/// An imported cluster that runs an add-on by a Placement. All their objects have one name.
struct Scene {
    turn: Turn,
    name: String,
    network: Proxy,
    cluster: Live,
    managed: Live,
    addon: Live,
    workload: Live,
    began: AuditMark,
}

impl Scene {
    fn start() -> Self {
        let turn = FLEET.shared();
        let (name, home, began) = (turn.name("a"), turn.name("home"), east().audit().mark());
        let workload = cluster_object("v1", "ConfigMap", &name).in_namespace(AGENT_NAMESPACE);
        turn.hub.create_namespace(&home).unwrap();
        for manifest in [placement(&name, &home), hooked_addon(&name, &home, &workload)].concat() {
            turn.create(&manifest);
        }
        let network = Proxy::start(east().admin().server).unwrap();
        let cluster = capi::cluster(Contract::V1Beta2, &home, &name)
            .labelled("cluster.open-cluster-management.io/clusterset", &name)
            .labelled(IMPORT, "true");
        capi::create_available(turn.hub.client(), &cluster, &east().admin().via(network.address())).unwrap();
        let addon = turn.live(&cluster_object(ADDON_API, "ManagedClusterAddOn", &name).in_namespace(&name));
        addon.until("is applied", |it| shows(it, APPLIED) && it.finalizers().contains(&HOOK));
        Self {
            cluster: turn.live(&cluster),
            managed: turn.live(&cluster_object(CLUSTER_API, "ManagedCluster", &name)),
            workload: on(east(), &workload),
            turn,
            name,
            network,
            addon,
            began,
        }
    }

    /// Begins a detach that is to delete the workloads, while the cluster does not answer.
    fn detach_in_an_outage(&self) {
        self.network.cut();
        self.cluster
            .edit(json!({"metadata": {"annotations": {ON_DETACH: "delete"}, "labels": {IMPORT: null}}}));
        self.managed.until_message(DETACHING, "ManifestWork");
    }

    #[track_caller]
    fn until_detached(&self) {
        self.managed.until_gone();
        let works = self.turn.hub.client().resource(WORK_API, "ManifestWork").within(&self.name);
        assert!(!self.addon.exists() && works.list().unwrap().is_empty());
        self.assert_no_hook_ran();
    }

    #[track_caller]
    fn until_installed_again(&self, first: &Value) {
        let is_new = |it: &Value| it.uid() != first.uid();
        let addons = self.turn.hub.client().resource(ADDON_API, "ManagedClusterAddOn").within(&self.name);
        eventually("the add-on goes", || addons.list().unwrap().iter().all(is_new));
        self.addon.until("is installed again", is_new);
        self.addon.until_state(APPLIED);
    }

    #[track_caller]
    fn assert_no_hook_ran(&self) {
        let user = format!("system:serviceaccount:kube-system:fleetwright-hub-{}", self.name);
        let requests = east().audit().requests(&user, self.began).unwrap();
        let wrote = |kind: &str| requests.iter().any(|it| it.is_write() && it.uri.contains(kind));
        assert!(wrote("/configmaps") && !wrote("/jobs"));
    }
}

fn placement(name: &str, home: &str) -> Vec<Value> {
    let binding = cluster_object(SET_API, "ManagedClusterSetBinding", name).in_namespace(home);
    vec![
        cluster_object(SET_API, "ManagedClusterSet", name),
        binding.with_spec(json!({"clusterSet": name})),
        cluster_object(PLACEMENT_API, "Placement", name).in_namespace(home).with_spec(json!({})),
    ]
}

fn hooked_addon(name: &str, home: &str, workload: &Value) -> Vec<Value> {
    let pod = json!({"restartPolicy": "Never", "containers": [{"name": "hook", "image": "hook"}]});
    let hook = cluster_object("batch/v1", "Job", name).in_namespace(AGENT_NAMESPACE).labelled(HOOK, "");
    let manifests = json!([workload, hook.with_spec(json!({"template": {"spec": pod}}))]);
    let template = cluster_object("addon.open-cluster-management.io/v1alpha1", "AddOnTemplate", name);
    let config =
        json!({"group": "addon.open-cluster-management.io", "resource": "addontemplates", "name": name});
    vec![
        template.with_spec(json!({"addonName": name, "agentSpec": {"workload": {"manifests": manifests}}})),
        cluster_object(ADDON_API, "ClusterManagementAddOn", name).with_spec(json!({
            "defaultConfigs": [config],
            "installStrategy": {"type": "Placements", "placements": [{"namespace": home, "name": name}]},
        })),
    ]
}

#[test]
fn a_deleted_cluster_or_managed_cluster_keeps_its_workloads() {
    let scene = Scene::start();
    let (before, first) = (scene.workload.get(), scene.addon.get());
    // It stays until the Placement has dropped it, as a longer grace period than this hub's would allow for.
    let finalizers = json!([scene.managed.get().finalizers(), vec!["example.com/hold"]].concat());
    scene.managed.edit(json!({"metadata": {"finalizers": finalizers}}));
    scene.managed.delete();
    let placement = cluster_object(PLACEMENT_API, "Placement", &scene.name);
    let placement = scene.turn.live(&placement.in_namespace(&scene.turn.name("home")));
    placement.until("selects none", |it| it["status"]["numberOfSelectedClusters"] == 0);
    scene.managed.until("is cleared", |it| it.finalizers() == ["example.com/hold"]);
    scene.managed.let_go();
    scene.until_installed_again(&first);

    scene.cluster.delete();
    scene.until_detached();
    assert_eq!(scene.workload.get().uid(), before.uid());
}

#[test]
fn a_detach_that_asks_for_it_removes_the_workloads_once_the_cluster_answers() {
    let scene = Scene::start();
    scene.detach_in_an_outage();
    scene.workload.assert_exists();

    scene.network.restore();
    scene.until_detached();
    assert!(!scene.workload.exists());
}

#[test]
fn the_cluster_can_call_off_the_deletion_that_it_asked_for() {
    let scene = Scene::start();
    scene.detach_in_an_outage();

    scene.cluster.annotate(ON_DETACH, Value::Null);
    scene.until_detached();
    scene.workload.assert_exists();
}

#[test]
fn a_deleted_namespace_waits_for_no_hook_and_comes_back_with_its_add_ons() {
    let scene = Scene::start();
    let (before, first) = (scene.workload.get(), scene.addon.get());
    scene.turn.live(&cluster_object("v1", "Namespace", &scene.name)).delete();
    scene.until_installed_again(&first);
    assert_eq!(scene.workload.get().uid(), before.uid());
    scene.assert_no_hook_ran();
}

#[test]
fn a_cluster_that_is_tainted_for_an_outage_keeps_its_add_on() {
    let scene = Scene::start();
    let before = scene.addon.get();
    let late = cluster_object(PLACEMENT_API, "Placement", "late").in_namespace(&scene.turn.name("home"));
    scene.network.cut();
    scene.managed.until("is tainted", |it| !items(&it["spec"]["taints"]).is_empty());
    let unmatched = State("PlacementSatisfied", "False", "NoManagedClusterMatched");
    let late = scene.turn.create(&late.with_spec(json!({})));
    late.until_message(unmatched, "1 kept out by taints");

    scene.network.restore();
    late.until_state(State("PlacementSatisfied", "True", "AllDecisionsScheduled"));
    let after = scene.addon.get();
    assert!(after.uid() == before.uid() && !after.is_terminating());
    scene.assert_no_hook_ran();
}
