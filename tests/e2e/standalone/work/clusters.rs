//! Clusters that vanish, are detached, or have a klusterlet.

use fleetwright_testbed::Options;

use super::*;
use crate::support::open_crd;

const UNREACHABLE: State = State("Applied", "Unknown", "ClusterUnreachable");
const NOT_SERVED: State = State("Applied", "Unknown", "ClusterNotServed");
const UNKNOWN: State = State("Available", "Unknown", "ResourcesStatusUnknown");
const KLUSTERLET_FINALIZER: &str = "cluster.open-cluster-management.io/manifest-work-cleanup";

#[test]
fn a_cluster_that_hangs_in_mid_rollout_holds_up_no_other_and_catches_up() {
    let scene = Scene::alone();
    scene.turn.restart("work", &["--work-concurrency=1", "--remote-timeout=10m"]);
    // More than the one worker can be lent to.
    let maps: Vec<_> = (0..12).map(|n| scene.config_map(&format!("map-{n}"))).collect();
    let works: Vec<_> = maps.iter().map(|map| scene.deliver(map.name(), &[map], json!({}))).collect();
    let other = scene.turn.join("other", east());
    scene.joined.network.freeze();
    works.iter().zip(&maps).for_each(|(work, map)| work.list(&[&map.holding("new")]));
    let elsewhere = scene.work_of("app", &[&scene.config_map("elsewhere")]).in_namespace(&other.name);
    scene.turn.create(&elsewhere).until_current(APPLIED);
    assert_eq!(scene.live(&maps[0]).value(), "original");

    scene.joined.network.restore();
    maps.iter().for_each(|map| _ = scene.live(map).until_value("new"));
    other.managed.delete();
}

#[test]
fn a_cluster_that_does_not_answer_times_out_and_its_works_wait_for_it() {
    let scene = Scene::alone();
    scene.turn.restart("work", &["--remote-timeout=3s"]);
    let [settled, edited, deleted] = ["settled", "edited", "deleted"].map(|name| scene.config_map(name));
    let works = [&settled, &edited, &deleted].map(|map| scene.deliver(map.name(), &[map], json!({})));
    scene.joined.network.freeze();
    works[1].list(&[&edited.holding("new")]);
    works[2].delete();
    assert_mentions(message(&works[1].until_current(UNREACHABLE), UNREACHABLE), &["did not answer in time"]);
    works[2].until_message(DELETING, "did not answer in time");
    assert!(shows(&works[0].until_current(UNKNOWN), APPLIED));
    scene.live(&settled).set_value("drifted");

    scene.joined.network.restore();
    works[0].until_current(AVAILABLE);
    works[1].until_current(APPLIED);
    works[2].until_gone();
    scene.live(&settled).until_value("original");
    assert!(scene.live(&edited).value() == "new" && !scene.live(&deleted).exists());
}

#[test]
fn a_work_waits_until_its_cluster_is_labelled_for_delivery() {
    let scene = Scene::start();
    scene.joined.secret.label(DELIVER, Value::Null);
    let probe = scene.work("probe", &[], json!({}));
    probe.until_message(UNKNOWN, DELIVER);
    let map = scene.config_map("settings");
    let work = scene.work("app", &[&map], json!({}));
    assert!(work.until_state(NOT_SERVED).finalizers().is_empty() && !scene.live(&map).exists());
    scene.joined.secret.label(DELIVER, "true");
    work.until_current(APPLIED);
}

#[test]
fn a_detached_cluster_keeps_its_objects_unless_it_asks_otherwise() {
    let deleting = |scene: &Scene| {
        scene.joined.managed.hold();
        scene.joined.managed.delete();
    };
    let emptied = |scene: &Scene| {
        scene.joined.managed.annotate("fleetwright.dev/on-detach", "delete");
        deleting(scene);
    };
    let unreachable = |scene: &Scene| {
        scene.joined.network.cut();
        deleting(scene);
    };
    let keeps = |detach: &dyn Fn(&Scene)| {
        let scene = Scene::start();
        let map = scene.config_map("settings");
        let work = scene.deliver("app", &[&map], json!({}));
        detach(&scene);
        let _ =
            scene.turn.hub.client().resource(WORK_API, "ManifestWork").within(&scene.namespace).delete("app");
        work.until_gone();
        scene.live(&map).exists()
    };
    assert!(keeps(&|scene| scene.joined.managed.delete()));
    assert!(keeps(&|scene| scene.joined.secret.delete()));
    assert!(keeps(&|scene| scene.turn.live(&cluster_object("v1", "Namespace", &scene.namespace)).delete()));
    assert!(keeps(&deleting) && keeps(&unreachable) && !keeps(&emptied));
}

#[test]
fn a_cluster_that_is_joined_under_a_second_name_is_not_fought_over() {
    let scene = Scene::start();
    let map = scene.config_map("settings");
    let first = scene.deliver("app", &[&map], json!({}));
    let second = scene.turn.join("second", east());
    scene
        .turn
        .create(&scene.work_of("app", &[&map.holding("second")]).in_namespace(&second.name))
        .until_current(APPLIED);
    first.until_message(NOT_APPLIED, "has taken it");
    first.delete();
    first.until_gone();
    assert_eq!(scene.live(&map).value(), "second");
    second.managed.delete();
}

#[test]
fn a_kind_that_the_credentials_do_not_cover_fails_alone() {
    let scene = Scene::start();
    let user = scene.cluster.user(&scene.turn.name("limited"), None).unwrap();
    let rbac = |kind| cluster_object("rbac.authorization.k8s.io/v1", kind, &user.user);
    scene.create(
        &rbac("ClusterRole")
            .with(json!({"rules": [{"apiGroups": [""], "resources": ["configmaps"], "verbs": ["*"]}]})),
    );
    scene.create(&rbac("ClusterRoleBinding").with(json!({
        "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": user.user},
        "subjects": [{"kind": "User", "name": user.user}],
    })));
    let probe = scene.deliver("probe", &[], json!({}));
    scene.joined.secret.edit(json!({"stringData": {"kubeconfig": "broken"}}));
    probe.until_state(UNKNOWN);
    scene.connect_as(&user);

    let map = scene.config_map("allowed");
    let work = scene.work("app", &[&map, &scene.deployment("forbidden")], json!({}));
    work.until_message(NOT_APPLIED, "grant that permission");
    assert!(shows(&entry(&work.get(), 1), State("Available", "Unknown", "FetchingResourceFailed")));
    scene.live(&map).assert_exists();
}

#[test]
fn a_klusterlet_is_left_alone_and_its_objects_are_taken_over_when_it_has_gone() {
    // A Klusterlet would keep every other test off a shared cluster.
    let cluster = ControlPlane::start(&Options::default()).unwrap();
    let scene = Scene::on(&cluster, FLEET.shared());
    let [ours, theirs, abandoned] = ["ours", "theirs", "abandoned"].map(|name| scene.config_map(name));
    let earlier = scene.deliver("earlier", &[&ours], json!({}));
    let crd = open_crd("operator.open-cluster-management.io", "Klusterlet", "klusterlets", &["v1"]);
    scene.cluster.install_crd(&crd.with_spec(json!({"scope": "Cluster"}))).unwrap();
    let klusterlet =
        scene.create(&cluster_object("operator.open-cluster-management.io/v1", "Klusterlet", "klusterlet"));
    earlier.until("is released", |work| work.finalizers().is_empty());

    let mark = scene.cluster.audit().mark();
    let owner =
        |api_version, kind| json!({"apiVersion": api_version, "kind": kind, "name": "hash-app", "uid": kind});
    let owners = json!([owner(WORK_API, "AppliedManifestWork"), owner("example.com/v1", "Other")]);
    let [live, left] = [&theirs, &abandoned]
        .map(|map| scene.create(&map.with(json!({"metadata": {"ownerReferences": owners}}))));
    let held = json!({"metadata": {"finalizers": [KLUSTERLET_FINALIZER]}});
    let [work, deleted] = [&theirs, &abandoned]
        .map(|map| scene.turn.create(&scene.work_of(map.name(), &[map]).with(held.clone())));
    deleted.delete();
    earlier.edit(json!({"metadata": {"finalizers": [FINALIZER]}}));
    earlier.delete();
    earlier.until_gone();
    assert!(work.get()["status"].is_null() && deleted.exists());
    assert_eq!(scene.cluster_writes(mark), [""; 0]);

    let before = live.get();
    klusterlet.delete();
    assert_eq!(work.until_current(APPLIED).finalizers(), [FINALIZER]);
    assert_eq!(
        (live.get().uid(), &live.get()["metadata"]["ownerReferences"]),
        (before.uid(), &json!([owners[1]]))
    );
    deleted.until_gone();
    assert!(left.exists() && scene.live(&ours).exists());
}
