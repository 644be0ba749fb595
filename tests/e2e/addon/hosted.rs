//! Add-ons whose agent runs on another cluster than the one it serves.

use super::harness::*;

const HOSTING_CLUSTER: &str = "addon.open-cluster-management.io/hosting-cluster-name";
const CLEANUP: &str = "addon.open-cluster-management.io/hosting-manifests-cleanup";
const VALID: State = State("HostingClusterValidity", "True", "HostingClusterValid");

fn located(manifest: Value, location: &str) -> Value {
    manifest.annotated("addon.open-cluster-management.io/hosted-manifest-location", location)
}

/// Offers cluster `c1` an add-on that cluster `host`, which has yet to be created, is to host.
fn offer_hosted(addon: &Addon, more: &[Value]) {
    let usual = [
        config_map("settings", "{{VALUE}}"),
        located(workload("Deployment", "agent"), "hosting"),
        located(config_map("nowhere", ""), "none"),
    ];
    addon.prepare(&["c1"], &addon.template(&[&usual, more].concat()), json!({}));
    create(&addon.by_hand("c1").annotated(HOSTING_CLUSTER, &addon.cluster("host")));
    create(&addon.definition());
}

fn hosting_work(addon: &Addon) -> Live {
    addon.work_named("host", &format!("deploy-hosting-{}-0", addon.cluster("c1")))
}

fn names(work: &Value) -> Vec<&str> {
    manifests(work).iter().map(Value::name).collect()
}

#[test]
fn an_unknown_hosting_cluster_gets_no_work_until_it_exists() {
    let addon = Addon::new();
    offer_hosted(&addon, &[]);
    let text = format!("hosting cluster {} is not a managed cluster of the hub", addon.cluster("host"));
    addon.on("c1").until_message(State("HostingClusterValidity", "False", "HostingClusterInvalid"), &text);
    addon.settle();
    assert!(addon.all_works().list().unwrap().iter().all(|work| !names(work).contains(&"agent")));

    addon.add_clusters(&["host"]);
    addon.on("c1").until_state(VALID);
    hosting_work(&addon).until_present();
}

#[test]
fn a_hosted_template_add_on_completes_and_is_cleaned_up() {
    let addon = Addon::new();
    addon.add_clusters(&["host"]);
    offer_hosted(&addon, &[]);
    let work = hosting_work(&addon).until_present();
    assert_eq!(names(&work), ["agent"]);
    assert_eq!(work.label("open-cluster-management.io/addon-namespace"), Some(&*addon.cluster("c1")));
    assert_eq!(work["metadata"]["ownerReferences"], Value::Null);
    assert_eq!(addon.on("c1").get().finalizers(), [CLEANUP]);

    assert_eq!(names(&addon.report("c1", Report::Healthy)[0]), ["settings"]);
    addon.settle();
    assert!(!shows(&addon.on("c1").get(), COMPLETED));
    addon.report("host", Report::Healthy);
    for state in [State("HostingManifestApplied", "True", "AddonManifestApplied"), COMPLETED, AVAILABLE] {
        addon.on("c1").until_state(state);
    }

    addon.management().delete();
    hosting_work(&addon).until_gone();
    addon.on("c1").until_gone();
}

#[test]
fn without_the_annotation_the_agent_moves_to_its_own_cluster() {
    let addon = Addon::new();
    addon.add_clusters(&["host"]);
    offer_hosted(&addon, &[]);
    hosting_work(&addon).until_present();
    addon.on("c1").annotate(HOSTING_CLUSTER, Value::Null);
    hosting_work(&addon).until_gone();
    addon.work("c1").until("has the agent", |work| names(work).contains(&"agent"));
    addon.on("c1").until("has no finalizer", |add_on| add_on.finalizers().is_empty());
}

#[test]
fn the_hosting_works_stay_until_the_hosting_hook_has_completed() {
    let addon = Addon::new();
    addon.add_clusters(&["host"]);
    let hook = workload("Job", "clean-up").annotated("addon.open-cluster-management.io/addon-pre-delete", "");
    offer_hosted(&addon, &[located(hook, "hosting")]);
    hosting_work(&addon).until_present();
    addon.place("all", &[]);
    let hook_work = addon.work_named("host", &format!("pre-delete-hosting-{}", addon.cluster("c1")));
    let work = hook_work.until_present();
    addon.settle();
    hosting_work(&addon).assert_exists();

    Report::Healthy.send(hub().client(), &work).unwrap();
    for object in [hosting_work(&addon), hook_work, addon.on("c1")] {
        object.until_gone();
    }
}

#[test]
fn an_unknown_location_is_named() {
    let addon = Addon::new();
    addon.add_clusters(&["host"]);
    offer_hosted(&addon, &[located(config_map("lost", ""), "elsewhere")]);
    addon.on("c1").until_message(NOT_DELIVERED, "elsewhere");
}

#[test]
fn a_cluster_does_not_choose_the_images_of_its_hosting_cluster() {
    let addon = Addon::new();
    addon.add_clusters(&["host"]);
    offer_hosted(&addon, &[workload("Deployment", "local")]);
    let image = |work: &Value, name| manifest(work, "Deployment", name).container()["image"].clone();

    let mirrors = json!({"registries": [{"source": "", "mirror": "own.io"}]}).to_string();
    addon.managed_cluster("c1").annotate("open-cluster-management.io/image-registries", mirrors);

    addon.work("c1").until("uses the mirror", |work| image(work, "local") == "own.io/x:1");
    addon.settle();
    assert_eq!(image(&hosting_work(&addon).get(), "agent"), "q.io/a/x:1");
}
