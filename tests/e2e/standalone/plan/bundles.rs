//! What a plan shows, by way of ManagedResources.

use fleetwright_testbed::Verdict;

use super::*;
use crate::support::{APPLIED, Interceptor, open_crd};

#[test]
fn a_bundle_is_planned_as_it_is_then_created_changed_and_deleted() {
    let trial = Trial::confined(&["managed-resource"]);
    let [edited, dropped] = ["edited", "dropped"].map(|name| trial.config_map(name, "first"));
    let frozen = |value| trial.config_map("frozen", value).with(json!({"immutable": true}));
    let login = |password| trial.secret("login", json!({"user": "root", "password": password}));
    let service = trial.object("v1", "Service", "web").with_spec(json!({"ports": [{"port": 80}]}));
    let bundle = trial.bundle(&[&edited, &dropped, &frozen("first"), &login("first-password"), &service]);
    let untouched = bundle.get();

    let plan = trial.plan().expect(1, &["In the hub at 127.0.0.1:", "Plan: 5 to create, 1 to change."]);
    assert_mentions(plan.section(&trial.heading("create Service", "web")), &["+   type: ClusterIP"]);
    assert_mentions(plan.section(&trial.heading("create Secret", "login")), &["+   password: (hidden)"]);
    assert_mentions(
        plan.section(&trial.heading("change ManagedResource", "app")),
        &["finalizers", "ApplySucceeded"],
    );
    assert_hides(&plan, &["first-password"]);
    assert_eq!(bundle.get(), untouched);
    trial.carry_out(&plan);

    live(&edited).set_value("by\u{1b}[2Jhand");
    trial.bundle(&[&edited, &frozen("second"), &login("second-password"), &service]);
    let plan = trial.plan().expect(1, &["Plan: 3 to change, 1 to replace, 1 to delete."]);
    let repair = "  data:\n-   value: \"by\\u001b[2Jhand\"\n+   value: first";
    assert_eq!(plan.section(&trial.heading("change ConfigMap", "edited")), repair);
    let rotation = "  data:\n-   password: (hidden)\n+   password: (hidden)";
    assert_eq!(plan.section(&trial.heading("change Secret", "login")), rotation);
    assert_mentions(plan.section(&trial.heading("replace ConfigMap", "frozen")), &["+   value: second"]);
    assert_eq!(plan.section(&trial.heading("delete ConfigMap", "dropped")), "");
    assert_eq!([live(&dropped).value(), live(&frozen("")).value()], ["first", "first"]);
    trial.carry_out(&plan);

    bundle.delete();
    let plan =
        trial.plan().expect(1, &["Plan: 5 to delete.", &trial.heading("delete ManagedResource", "app")]);
    live(&service).assert_exists();
    trial.carry_out(&plan);
}

#[test]
fn objects_in_a_planned_namespace_or_of_a_planned_kind_are_shown_as_unchecked() {
    let trial = Trial::confined(&["managed-resource"]);
    let (new, group) = (format!("{}-new", trial.namespace), format!("{}.example.com", trial.namespace));
    let flag = format!("--watch-namespaces={},{new}", trial.namespace);
    let trial = trial.flag(&flag);
    let embedded = trial.secret("inner", json!({"token": "embedded-token"}));
    trial.bundle(&[
        &trial.object(&format!("{group}/v1"), "Widget", "one").with_spec(json!({"manifests": [embedded]})),
        &trial.secret("login", json!({"password": "some-password"})).in_namespace(&new),
        &trial.config_map("copy", "--password=some-password"),
        &open_crd(&group, "Widget", "widgets", &["v1"]),
        &cluster_object("v1", "Namespace", &new),
    ]);

    let plan = trial.plan().expect(1, &["Plan: 5 to create, 1 to change.", "ApplySucceeded"]);
    let widget = plan.section(&trial.heading("create Widget", "one"));
    assert_mentions(widget, &["since its CRD is only planned", "token: (hidden)"]);
    let secret = plan.section(&format!("create Secret {new}/login"));
    assert_mentions(secret, &["since its namespace is only planned", "+ data:\n+   password: (hidden)"]);
    assert_hides(&plan, &["embedded-token", "some-password"]);
    trial.carry_out(&plan);
}

#[test]
fn a_status_that_is_out_of_date_counts_unless_it_is_ignored() {
    let trial = Trial::confined(&["managed-resource"]);
    let bundle = trial.bundle(&[&trial.config_map("one", "first")]);
    let mut manager = trial.launch.start().unwrap();
    bundle.until_state(APPLIED);
    manager.stop().unwrap();
    bundle.report(json!({"conditions": []}));

    trial.plan().expect(1, &["Plan: 1 to change.", "ResourcesApplied"]);
    trial.flag("--ignore-status").plan().expect(0, &["Nothing to do."]);
}

#[test]
fn another_cluster_is_named_and_not_written_to_either() {
    let trial = Trial::confined(&["managed-resource"]);
    east().create_namespace(&trial.namespace).unwrap();
    let target = east().user(&trial.home, Some("system:masters")).unwrap();
    let flag = format!("--managed-resource-target-kubeconfig={}", target.kubeconfig().unwrap().display());
    let trial = trial.flag(&flag);
    trial.bundle(&[&trial.config_map("far", "away")]);

    let heading = trial.heading("create ConfigMap", "far");
    let there = format!("In the cluster at {}:\n\n{heading} (managed-resource)\n", target.server);
    Plan::audited(&trial.launch, east(), &target.user).expect(1, &[&there]);
}

#[test]
fn what_somebody_else_writes_meanwhile_is_neither_a_failure_nor_a_part_of_the_plan() {
    let trial = Trial::confined(&["managed-resource"]).flag("--managed-resource-concurrency=1");
    let under_way = trial.bundle(&[&trial.config_map("one", "first")]);
    let empty = json!({"secretRefs": []});
    let waiting = create(&trial.object(RESOURCES_API, "ManagedResource", "later").with_spec(empty));
    let _rival =
        Interceptor::start(hub().client(), &trial.namespace, &["CREATE"], &["configmaps"], move |_| {
            under_way.annotate("example.com/rival", "was here");
            waiting.annotate("example.com/rival", "was here");
            Verdict::Allow
        });

    let plan = trial.plan().expect(1, &["Plan: 1 to create, 2 to change."]);
    let [first, second] =
        ["app", "later"].map(|name| plan.section(&trial.heading("change ManagedResource", name)));
    assert_mentions(first, &["since somebody wrote it while the plan was made", "ApplySucceeded"]);
    assert_mentions(second, &["ApplySucceeded"]);
    assert!(!plan.text.contains("rival"), "{}", plan.text);
}

#[test]
fn a_bundle_is_planned_with_the_rights_of_its_account() {
    let trial =
        Trial::confined(&["managed-resource"]).flag("--managed-resource-default-service-account=deployer");
    trial.bundle(&[&trial.config_map("a", "first")]);
    let account = format!("system:serviceaccount:{}:deployer", trial.namespace);
    let plan = trial.plan().expect(2, &["Plan: 1 to change.", "managed-resource fails for", &account]);
    assert!(!plan.headings().contains(&trial.heading("create ConfigMap", "a")));

    let trusted = format!("--trusted-namespaces={}", trial.namespace);
    trial.flag(&trusted).plan().expect(1, &["Plan: 1 to create, 1 to change."]);
}
