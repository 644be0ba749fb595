//! A plan that may lack something says so, and never exits with 0 or 1.

use fleetwright_testbed::Verdict;

use super::*;
use crate::support::{Interceptor, MANAGED_RESOURCE_CRD};

#[test]
fn a_broken_bundle_a_missing_right_and_too_little_time_each_make_a_plan_incomplete() {
    let trial = Trial::confined(&["managed-resource"]);
    trial.bundle(&[&trial.config_map("Not_A_Name", "first")]);
    let failure = format!("managed-resource fails for {}/app", trial.namespace);
    trial.plan().expect(2, &["The plan is incomplete:", &failure, "Not_A_Name"]);

    let stranger = hub().user("stranger", None).unwrap().kubeconfig().unwrap();
    let launch = trial.launch.clone().args([format!("--kubeconfig={}", stranger.display())]);
    let plan = Plan::of(&launch.args(["--controllers=*"])).expect(2, &["cannot list resource"]);
    assert!(!plan.text.contains("Skipped"), "{}", plan.text);

    let hasty = trial.launch.clone().subcommand("plan").args(["--timeout=1ms"]);
    Plan::ending(&mut hasty.spawn().unwrap()).expect(2, &["did not come to rest within 1ms"]);
}

#[test]
fn a_failure_that_quotes_a_secret_is_told_without_its_values() {
    let trial = Trial::confined(&["managed-resource"]);
    trial.bundle(&[&trial.secret("login", json!({"password": "quoted-password"}))]);
    let _broken =
        Interceptor::start(hub().client(), &trial.namespace, &["CREATE"], &["secrets"], |request| {
            Verdict::Fail(format!("cannot handle {}", request["object"]["data"]))
        });
    assert_hides(&trial.plan().expect(2, &["status 500"]), &["quoted-password"]);
}

#[test]
fn a_hub_that_does_not_answer_is_an_error_and_not_a_change() {
    let nobody = Port::claim().unwrap();
    let kubeconfig = hub().admin().via(nobody.address()).kubeconfig().unwrap();
    Plan::of(&Launch::run(BINARY, &kubeconfig)).expect(2, &["error: ", "cannot reach the API server"]);
}

#[test]
fn only_a_default_controller_is_skipped_for_want_of_its_crds_and_foreign_ones_need_no_takeover() {
    let bare = ControlPlane::start(&Options::default()).unwrap();
    let planner = bare.user("planner", Some("system:masters")).unwrap();
    let launch = Launch::run(BINARY, &planner.kubeconfig().unwrap());
    let plan = |flag: &str| Plan::audited(&launch.clone().args([flag]), &bare, &planner.user);
    plan("--controllers=*").expect(2, &["the CRDs of no enabled controller"]);

    bare.install_crds(&repository("crds/resources")).unwrap();
    let crd = cluster_object("apiextensions.k8s.io/v1", "CustomResourceDefinition", MANAGED_RESOURCE_CRD);
    Live::new(bare.client(), &crd).label("app.kubernetes.io/part-of", Value::Null);
    let skipped =
        plan("--controllers=*").expect(0, &["Skipped addon: its CRDs are not installed.", "Nothing to do."]);
    assert!(!skipped.text.contains("managed-resource"), "{}", skipped.text);

    // A hub with some of a controller's CRDs is no hub without its API.
    bare.install_crds(&repository("crds/addon/addon.open-cluster-management.io_addontemplates.yaml"))
        .unwrap();
    plan("--controllers=*,cluster-info").expect(2, &["addon waits for CRD", "cluster-info waits for CRD"]);
}
