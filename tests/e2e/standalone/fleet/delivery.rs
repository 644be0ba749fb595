//! Template add-ons, from `addon` through `work` to a cluster and away again.

use fleetwright_testbed::fleet::report_ready;

use super::*;
use crate::support::open_crd;

const HOOK: &str = "addon.open-cluster-management.io/addon-pre-delete";
const ORPHAN: &str = "addon.open-cluster-management.io/deletion-orphan";
const APPLIED: State = State("ManifestApplied", "True", "AddonManifestApplied");
const RUNNING: State = State("Available", "True", "ProbeAvailable");
const HOOK_RUNS: State = State("HookManifestCompleted", "False", "HookManifestIsNotCompleted");

/// Returns the ManagedClusterAddOn. Its agent logs in to the hub.
fn install(turn: &Turn, cluster: &Joined, manifests: &[&Value], annotations: Value) -> Live {
    let name = turn.name("a");
    turn.create(
        &cluster_object("addon.open-cluster-management.io/v1alpha1", "AddOnTemplate", &name).with_spec(
            json!({
                "addonName": name,
                "registration": [{"type": "KubeClient"}],
                "agentSpec": {"workload": {"manifests": manifests}},
            }),
        ),
    );
    let template =
        json!({"group": "addon.open-cluster-management.io", "resource": "addontemplates", "name": name});
    let definition = cluster_object(ADDON_API, "ClusterManagementAddOn", &name);
    turn.create(&definition.with_spec(json!({"defaultConfigs": [template]})));
    let addon = cluster_object(ADDON_API, "ManagedClusterAddOn", &name).in_namespace(&cluster.name);
    turn.create(&addon.with(json!({"metadata": {"annotations": annotations}, "spec": {}})))
}

fn pod_template() -> Value {
    json!({"metadata": {"labels": {"app": "a"}}, "spec": {"containers": [{"name": "main", "image": "app:1"}]}})
}

fn agent(namespace: &str) -> Value {
    let spec = json!({"selector": {"matchLabels": {"app": "a"}}, "template": pod_template()});
    cluster_object("apps/v1", "Deployment", "agent").in_namespace(namespace).with_spec(spec)
}

fn hook(namespace: &str) -> Value {
    let template = pod_template().with_spec(json!({"restartPolicy": "Never"}));
    let job = cluster_object("batch/v1", "Job", "clean-up").in_namespace(namespace);
    job.annotated(HOOK, "").with_spec(json!({"template": template}))
}

fn hub_kubeconfig(turn: &Turn, namespace: &str) -> Value {
    cluster_object("v1", "Secret", &format!("{}-hub-kubeconfig", turn.name("a"))).in_namespace(namespace)
}

/// As the Job controller would.
#[track_caller]
fn end(job: &Value, is_success: bool) {
    let time = "2026-01-01T00:00:00Z";
    let types = if is_success { ["SuccessCriteriaMet", "Complete"] } else { ["FailureTarget", "Failed"] };
    let conditions = types.map(|it| json!({"type": it, "status": "True"}));
    let status =
        json!({"startTime": time, "completionTime": is_success.then_some(time), "conditions": conditions});
    east().client().resource_of(job).patch_status(job.name(), &status).unwrap();
}

fn works(turn: &Turn, cluster: &Joined) -> Vec<Value> {
    turn.hub.client().resource(WORK_API, "ManifestWork").within(&cluster.name).list().unwrap()
}

#[track_caller]
fn until_removed(turn: &Turn, cluster: &Joined, addon: &Live) {
    addon.until_gone();
    eventually("its works are gone", || works(turn, cluster).is_empty());
}

#[test]
fn a_hook_runs_beside_its_agent_until_it_succeeds_and_then_all_goes_with_the_namespace() {
    let turn = FLEET.shared();
    let (cluster, namespace) = (turn.join("c", east()), turn.name("home"));
    let (home, agent, hook) =
        (cluster_object("v1", "Namespace", &namespace), agent(&namespace), hook(&namespace));
    let addon = install(&turn, &cluster, &[&hook, &agent, &home], json!({}));
    let (agent, job) = (on(east(), &agent), on(east(), &hook));
    report_ready(east().client(), &agent.until_present()).unwrap();
    addon.until_state(RUNNING);
    let secret = on(east(), &hub_kubeconfig(&turn, &namespace));
    let login = secret.until_present();
    assert!(!job.exists());

    addon.delete();
    let first = job.until_present();
    end(&first, false);
    let second = job.until("is run again", |it| it.uid() != first.uid());
    addon.until_state(HOOK_RUNS);
    assert!(!agent.get().is_terminating());
    assert_eq!(secret.get()["data"], login["data"]);

    end(&second, true);
    addon.until_gone();
    // The namespace controller takes seconds.
    eventually("the namespace is deleted", || {
        let found = east().client().resource_of(&home).find(&namespace).unwrap();
        found.is_none_or(|it| it.is_terminating())
    });
    assert!(!agent.exists());
}

#[test]
fn an_orphan_outlives_its_add_on_although_another_work_has_its_namespace() {
    let turn = FLEET.shared();
    let (cluster, namespace) = (turn.join("c", east()), turn.name("home"));
    // No two of them fit in one work.
    let filling = "x".repeat(210_000);
    let home = cluster_object("v1", "Namespace", &namespace).annotated("filling", &filling);
    let map = |name| cluster_object("v1", "ConfigMap", name).in_namespace(&namespace);
    let (orphan, plain) = (map("orphan").holding(&filling).annotated(ORPHAN, ""), map("plain"));
    let addon = install(&turn, &cluster, &[&home, &orphan, &plain], json!({}));
    addon.until_state(APPLIED);
    assert_eq!(works(&turn, &cluster).len(), 2);

    // Both are deleted before either is looked at.
    cluster.managed.edit(json!({"spec": {"hubAcceptsClient": false}}));
    addon.delete();
    eventually("its works are deleted", || works(&turn, &cluster).iter().all(Value::is_terminating));
    cluster.managed.edit(json!({"spec": {"hubAcceptsClient": true}}));
    until_removed(&turn, &cluster, &addon);
    assert!(!on(east(), &plain).exists() && !on(east(), &home).get().is_terminating());
    on(east(), &orphan).assert_exists();
}

#[test]
fn an_orphan_with_an_irregular_plural_stays_and_so_does_the_default_namespace() {
    let turn = FLEET.shared();
    let (cluster, group) = (turn.join("c", west()), format!("{}.example.com", turn.name("g")));
    west().install_crd(&open_crd(&group, "Redis", "redis", &["v1"])).unwrap();
    let orphan = cluster_object(&format!("{group}/v1"), "Redis", "data").in_namespace("default");
    let home = cluster_object("v1", "Namespace", AGENT_NAMESPACE);
    let addon = install(&turn, &cluster, &[&home, &orphan.annotated(ORPHAN, "")], json!({}));
    addon.until_state(APPLIED);
    let before = on(west(), &home).get();

    addon.delete();
    until_removed(&turn, &cluster, &addon);
    on(west(), &orphan).assert_exists();
    assert_eq!(on(west(), &home).get().uid(), before.uid());
}

#[test]
fn a_hosted_add_on_runs_and_logs_in_on_its_host_and_leaves_both_clusters() {
    let turn = FLEET.shared();
    let (cluster, host, namespace) = (turn.join("c", west()), turn.join("host", east()), turn.name("hosted"));
    east().create_namespace(&namespace).unwrap();
    let [agent, hook] = [agent(&namespace), hook(&namespace)]
        .map(|it| it.annotated("addon.open-cluster-management.io/hosted-manifest-location", "hosting"));
    let local = cluster_object("v1", "ConfigMap", &turn.name("local")).in_namespace("default");
    let hosted = json!({"addon.open-cluster-management.io/hosting-cluster-name": host.name});
    let addon = install(&turn, &cluster, &[&agent, &hook, &local], hosted);
    let (agent, secret) = (on(east(), &agent), on(east(), &hub_kubeconfig(&turn, &namespace)));
    report_ready(east().client(), &agent.until_present()).unwrap();
    addon.until_state(RUNNING);
    secret.until_present();
    on(west(), &local).until_present();

    addon.delete();
    end(&on(east(), &hook).until_present(), true);
    until_removed(&turn, &cluster, &addon);
    until_removed(&turn, &host, &addon);
    secret.until_gone();
    assert!(!agent.exists() && !on(east(), &hook).exists() && !on(west(), &local).exists());
}
