//! Jobs and Pods that run before an add-on is removed.

use super::harness::*;

/// Both the mark of a hook and the finalizer that it causes.
const PRE_DELETE: &str = "addon.open-cluster-management.io/addon-pre-delete";
const RUNNING: State = State("HookManifestCompleted", "False", "HookManifestIsNotCompleted");

fn install_with_hook(addon: &Addon, clusters: &[&str], hook: Value) {
    addon.offer(clusters, &addon.template(&[config_map("settings", "{{VALUE}}"), hook]), json!({}));
    for cluster in clusters {
        assert_eq!(addon.complete(cluster).finalizers(), [PRE_DELETE]);
    }
}

fn job() -> Value {
    workload("Job", "clean-up").annotated(PRE_DELETE, "")
}

fn report(work: &Value, report: Report) {
    report.send(hub().client(), work).unwrap();
}

#[test]
fn the_deploy_works_stay_until_the_hook_has_completed() {
    let addon = Addon::new();
    install_with_hook(&addon, &["c1"], job());
    let hook_work = addon.work_named("c1", "pre-delete");
    assert_eq!(manifests(&addon.work("c1").get()).len(), 1);
    assert!(!hook_work.exists());

    addon.place("all", &[]);
    let work = hook_work.until_present();
    assert_eq!(manifests(&work), [manifest(&work, "Job", "clean-up").in_namespace(DEFAULT_NAMESPACE)]);
    report(&work, Report::Unready);
    addon.on("c1").until_message(RUNNING, &format!("hook manifestWork {} is not completed.", work.name()));
    addon.settle();
    assert!(!addon.work("c1").get().is_terminating());

    report(&work, Report::Healthy);
    for object in [addon.on("c1"), addon.work("c1"), hook_work] {
        object.until_gone();
    }
}

#[test]
fn hooks_also_run_when_the_whole_add_on_is_deleted() {
    let addon = Addon::new();
    install_with_hook(&addon, &["c1"], job());
    addon.management().delete();
    report(&addon.work_named("c1", "pre-delete").until_present(), Report::Healthy);
    addon.on("c1").until_gone();
}

#[test]
fn a_hook_does_not_delete_itself_before_its_result_is_seen() {
    let addon = Addon::new();
    let [hook, plain] =
        [job(), workload("Job", "set-up")].map(|it| it.with_spec(json!({"ttlSecondsAfterFinished": 0})));
    addon.offer(&["c1"], &addon.template(&[hook, plain]), json!({}));
    addon.complete("c1");
    addon.management().delete();
    let works = [addon.work("c1").get(), addon.work_named("c1", "pre-delete").until_present()];
    assert_eq!(
        works.map(|work| manifests(&work)[0]["spec"]["ttlSecondsAfterFinished"].as_u64()),
        [Some(0), None]
    );
}

#[test]
fn a_cluster_that_is_held_back_keeps_its_work_and_its_hook() {
    let addon = Addon::new();
    install_with_hook(&addon, &["c1", "c2"], job());
    addon.roll_by(json!({"type": "Progressive", "progressive": {"maxConcurrency": 1}}));
    let before = addon.work("c2").get();
    addon.change_to("v2");
    addon.on("c2").until_state(HELD_BACK);
    addon.settle();
    assert_eq!(addon.on("c2").get().finalizers(), [PRE_DELETE]);
    assert_eq!(addon.work("c2").get(), before);

    addon.place("all", &["c1"]);
    let hook = addon.work_named("c2", "pre-delete").until_present();
    assert_eq!(addon.work("c2").get(), before);
    report(&hook, Report::Healthy);
    addon.on("c2").until_gone();
}

#[test]
fn a_failed_hook_is_run_again() {
    let addon = Addon::new();
    let pod = cluster_object("v1", "Pod", "clean-up")
        .in_namespace(TEMPLATE_NAMESPACE)
        .labelled(PRE_DELETE, "")
        .with_spec(json!({"restartPolicy": "Never", "containers": [{"name": "main", "image": "x"}]}));
    install_with_hook(&addon, &["c1"], pod);
    addon.management().edit(json!({"spec": {"installStrategy": {"type": "Manual"}}}));
    addon.settle();
    addon.on("c1").delete();
    let hook_work = addon.work_named("c1", "pre-delete");
    let first = hook_work.until_present();
    report(&first, Report::Crashed);
    report(&hook_work.until("is new", |work| work.uid() != first.uid()), Report::Healthy);
    addon.on("c1").until_gone();
}

#[test]
fn the_finalizer_goes_when_the_template_has_no_hook_any_more() {
    let addon = Addon::new();
    install_with_hook(&addon, &["c1"], job());
    let template = addon.template(&usual_manifests());
    live(&template).edit(json!({"spec": template["spec"]}));
    addon.on("c1").until("has no finalizer", |add_on| add_on.finalizers().is_empty());
}

#[test]
fn the_old_spelling_of_the_finalizer_is_replaced() {
    let addon = Addon::new();
    addon.prepare(&["c1"], &addon.template(&[config_map("settings", ""), job()]), json!({}));
    let old = json!({"finalizers": ["cluster.open-cluster-management.io/addon-pre-delete"]});
    create(&addon.by_hand("c1").with(json!({"metadata": old})));
    create(&addon.definition());
    addon.on("c1").until("has only the new one", |add_on| add_on.finalizers() == [PRE_DELETE]);
}

#[test]
fn a_hook_waits_for_its_config_rather_than_run_with_defaults() {
    let addon = Addon::new();
    addon.offer(&["c1"], &addon.template(&[config_map("settings", "fixed"), job()]), json!({}));
    addon.complete("c1");
    let (config, hook_work) = (addon.config("default", "v1"), addon.work_named("c1", "pre-delete"));
    live(&config).delete();
    addon.on("c1").until_state(State("Progressing", "False", "Failed"));

    addon.place("all", &[]);
    addon.on("c1").until_state(RUNNING);
    addon.on("c1").until_warning("cannot be rendered");
    addon.settle();
    assert!(!hook_work.exists());

    create(&config);
    report(&hook_work.until_present(), Report::Healthy);
    addon.on("c1").until_gone();
}

#[test]
fn a_foreground_deletion_runs_the_hook_once_and_ends() {
    let addon = Addon::new();
    install_with_hook(&addon, &["c1"], job());
    let (work, hook_work) = (addon.work("c1"), addon.work_named("c1", "pre-delete"));
    work.hold();
    let path = hub().client().resource_of(&addon.definition()).path_of(&addon.name).unwrap();
    hub()
        .client()
        .request("DELETE", &path, "application/json", &json!({"propagationPolicy": "Foreground"}))
        .unwrap();
    work.until("is being deleted", |work| work.is_terminating());
    let mark = addon.mark();
    addon.settle();
    assert!(addon.requests(mark).iter().all(|request| request.verb != "create"));

    work.let_go();
    report(&hook_work.until_present(), Report::Healthy);
    for object in [addon.on("c1"), addon.management(), work, hook_work] {
        object.until_gone();
    }
}
