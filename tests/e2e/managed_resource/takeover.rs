//! Replacing gardener-resource-manager, and going back to it, restarts no pod.
//!
//! The state that it leaves is built by hand. When `$FLEETWRIGHT_TEST_GARDENER` names its binary, that
//! runs too.

use serde_json::{Value, json};

use crate::support::*;

const LONG_AGO: &str = "2020-01-01T00:00:00Z";

fn application(site: &Site) -> Vec<Value> {
    let resources = json!({"resources": {"requests": {"cpu": "0.1", "memory": "1024Mi"}}});
    let workloads = [
        site.deployment("web").with_container(resources),
        site.stateful_set("db"),
        site.workload("DaemonSet", "agent"),
        site.job("once"),
        site.cron_job("backup"),
    ];
    let mut objects = vec![
        site.config_map("settings").labelled("own", "yes").annotated("note", "text"),
        site.secret("token"),
        site.service("web").with_spec(json!({"type": "NodePort"})),
        site.object("v1", "ServiceAccount", "web"),
    ];
    objects.extend(workloads.map(|workload| workload.annotated(SKIP_HEALTH_CHECK, "true")));
    objects
}

/// What must survive a change of manager.
fn essence(site: &Site, bundle: &Bundle, objects: &[Value]) -> Value {
    let object = |manifest| {
        let live = site.live(manifest).get();
        live.with(json!({"metadata": {"managedFields": null, "resourceVersion": null}}))
    };
    let status = bundle.get()["status"].with(json!({"conditions": null}));
    json!({"status": status, "objects": objects.iter().map(object).collect::<Value>()})
}

/// Creates the bundle `app` as gardener-resource-manager v1.83 leaves it once it has converged.
fn converge_by_hand(site: &Site, objects: &[Value]) -> Bundle {
    let manifests: Vec<_> = objects.iter().collect();
    let spec = json!({"injectLabels": {"team": "blue"}});
    let bundle =
        site.bundle("app").spec(spec).metadata(json!({"finalizers": [FINALIZER]})).create(&manifests);
    bundle.secret().edit(json!({"metadata": {"finalizers": [FINALIZER, "example.com/hold"]}}));

    let labels = json!({"metadata": {"labels": {"team": "blue", MANAGED_BY: "gardener"}}});
    let mut inventory = Vec::new();
    for manifest in objects {
        let mut object = manifest
            .with(labels.clone())
            .annotated(ORIGIN, &bundle.origin())
            .annotated(DESCRIPTION, DESCRIPTION_TEXT);
        for template in ["/spec/template", "/spec/volumeClaimTemplates/0"] {
            if let Some(template) = object.pointer_mut(template) {
                *template = template.with(labels.clone());
            }
        }
        site.cluster.client().as_field_manager("gardener-resource-manager").create(&object).unwrap();
        inventory.push(
            json!({"apiVersion": manifest["apiVersion"], "kind": manifest["kind"]})
                .with(manifest.with(labels.clone())["metadata"].take()),
        );
    }
    inventory.sort_by_key(|entry| {
        let text = |field: &str| entry[field].as_str().unwrap();
        format!(
            "{}/{}/{}",
            text("apiVersion").rsplit_once('/').unwrap_or_default().0,
            text("kind"),
            text("name")
        )
    });

    let conditions = [
        (APPLIED, "All resources are applied."),
        (HEALTHY, "All resources are healthy."),
        (ROLLED_OUT, "All resources have been fully rolled out."),
    ]
    .map(|(State(kind, status, reason), message)| {
        json!({"type": kind, "status": status, "reason": reason, "message": message})
            .with(json!({"lastTransitionTime": LONG_AGO, "lastUpdateTime": LONG_AGO}))
    });
    bundle.report(json!({"conditions": conditions, "resources": inventory, "secretsDataChecksum": checksum_of(&manifests)}));
    bundle
}

#[test]
fn taking_over_a_converged_bundle_only_removes_the_finalizer_from_its_secret() {
    let site = Site::new().confined();
    let objects = application(&site);
    let bundle = converge_by_hand(&site, &objects);
    let (before, status) = (essence(&site, &bundle, &objects), bundle.get()["status"].take());
    let mark = site.mark();

    let mut site = site.run();

    bundle
        .secret()
        .until("has only the other finalizer", |secret| secret.finalizers() == ["example.com/hold"]);
    site.assert_silent_after_restart();
    assert_eq!(essence(&site, &bundle, &objects), before);
    assert_eq!(bundle.get()["status"], status);
    let mut writes = site.writes(mark);
    writes.retain(|write| !write.contains("/secrets"));
    assert_eq!(writes, [""; 0]);
}

#[test]
fn objects_that_were_taken_over_are_repaired_updated_and_pruned() {
    let site = Site::new().confined();
    let objects = application(&site);
    let bundle = converge_by_hand(&site, &objects);
    let (map, deployment) = (&objects[0], &objects[4]);
    site.live(map).edit(json!({"data": {"added": "before the takeover"}}));

    let site = site.run();
    site.live(map).until("is repaired", |live| live["data"] == map["data"]);

    bundle.update(&[&site.config_map("settings"), &deployment.with_container(json!({"resources": null}))]);
    assert_eq!(site.live(map).get().label("own"), None);
    assert_eq!(site.live(deployment).get().container()["resources"], json!({}));
    assert!(!site.live(&objects[1]).exists());
}

#[test]
fn a_field_dropped_from_the_manifest_between_the_two_managers_is_removed() {
    let site = Site::new().confined();
    let deployment = site.deployment("web");
    let bundle = converge_by_hand(&site, &[deployment.with_pod_spec(json!({"hostPID": true}))]);
    bundle.write(&[&deployment]);

    let site = site.run();

    bundle.update(&[&deployment]);
    assert_eq!(site.live(&deployment).get()["spec"]["template"]["spec"].get("hostPID"), None);
}

#[test]
fn the_finalizer_of_our_class_leaves_every_secret_and_that_of_another_class_stays() {
    let site = Site::new().confined();
    let with_finalizer = |name, finalizer: &str| {
        site.create(&site.secret(name).with(json!({"metadata": {"finalizers": [finalizer]}})))
    };
    let unreferenced = with_finalizer("unreferenced", FINALIZER);
    let terminating = with_finalizer("terminating", FINALIZER);
    terminating.delete();
    let foreign = with_finalizer("foreign", &format!("{FINALIZER}-other"));

    let site = site.run();

    unreferenced.until("has no finalizer", |secret| secret.finalizers().is_empty());
    terminating.until_gone();
    site.settle();
    assert_eq!(foreign.get().finalizers().len(), 1);
}

/// Runs the real binary until it has made a whole pass over the bundle.
fn let_gardener_work(binary: &std::ffi::OsStr, site: &Site, bundle: &Bundle) {
    let gardener = Gardener::start(binary, site, json!({}));
    fleetwright_testbed::eventually("gardener-resource-manager has made a pass", || {
        let log = gardener.process.log();
        let done = log
            .lines()
            .any(|line| line.contains("Finished to reconcile") && line.contains(r#""name":"app""#));
        if done { Ok(()) } else { Err(gardener.process.log_tail()) }
    });
    bundle.until_state(HEALTHY);
    bundle.until_state(ROLLED_OUT);
    bundle.secret().until("has its finalizer", |secret| secret.finalizers().contains(&FINALIZER));
    gardener.stop();
}

/// Runs the managers in turn; after the first, none may change anything.
fn alternate(gardener_first: bool) {
    let Some(binary) = gardener_binary() else { return };
    let mut site = Site::new().confined();
    let objects = application(&site);
    let bundle = site
        .bundle("app")
        .spec(json!({"injectLabels": {"team": "blue"}}))
        .create(&objects.iter().collect::<Vec<_>>());

    let states = [gardener_first, !gardener_first, gardener_first].map(|is_gardeners_turn| {
        if is_gardeners_turn {
            let_gardener_work(&binary, &site, &bundle);
        } else {
            site.resume();
            bundle.until_state(HEALTHY);
            bundle.secret().until("has no finalizer", |secret| secret.finalizers().is_empty());
            site.settle();
            site.stop();
        }
        essence(&site, &bundle, &objects)
    });

    assert_eq!(states[1], states[0]);
    assert_eq!(states[2], states[0]);
}

#[test]
fn taking_over_from_the_real_binary_and_going_back_changes_nothing() {
    alternate(true);
}

#[test]
fn handing_over_to_the_real_binary_and_taking_back_changes_nothing() {
    alternate(false);
}

#[test]
fn the_real_binary_finds_nothing_to_change_in_the_state_built_by_hand() {
    let Some(binary) = gardener_binary() else { return };
    let site = Site::new().confined();
    let objects = application(&site);
    let bundle = converge_by_hand(&site, &objects);
    let before = essence(&site, &bundle, &objects);

    let_gardener_work(&binary, &site, &bundle);

    assert_eq!(essence(&site, &bundle, &objects), before);
}
