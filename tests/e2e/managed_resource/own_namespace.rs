//! `--managed-resource-own-namespace-only`.

use serde_json::{Value, json};

use crate::support::*;

const FLAG: &str = "--managed-resource-own-namespace-only";
const DELETION_FAILED: State = not_applied("DeletionFailed");

fn guard(trusted: &[&str]) -> Value {
    json!({"trustedNamespaces": trusted, "controllers": {"managed-resource": {"ownNamespaceOnly": true}}})
}

#[test]
fn a_bundle_reaches_only_its_own_namespace_even_by_a_forged_inventory_unless_that_is_trusted() {
    let (site, platform) = (Site::new(), Site::new());
    let site = site.values(guard(&[&platform.namespace])).run();
    let (own, foreign, role) = (site.config_map("own"), platform.config_map("foreign"), site.cluster_role());
    let victim = site.create(&platform.config_map("victim").holding("theirs"));
    let (untouched, mark) = (victim.get(), site.mark());

    let bundle = site.bundle("app").create(&[&own, &foreign, &role, &platform.config_map("victim")]);
    assert_mentions(
        &bundle.until_said(APPLY_FAILED),
        &[FLAG, "ClusterRole", "/foreign", "--trusted-namespaces"],
    );
    bundle.until_warning(FLAG);
    site.live(&own).until_present();
    assert_eq!(bundle.inventory(), ["ConfigMap/own"]);

    bundle.update(&[&own]);
    // An entry with this annotation needs no mark on its object to count as the bundle's.
    let forged = platform.object("v1", "ConfigMap", "victim")["metadata"]
        .with(json!({"apiVersion": "v1", "kind": "ConfigMap", "annotations": {IGNORE: "true"}}));
    bundle.report(json!({"resources": [forged]}));
    bundle.until_message(DELETION_FAILED, FLAG);
    site.settle();
    assert_eq!(victim.get(), untouched);
    assert!(
        site.requests(mark).iter().all(|it| it.namespace != platform.namespace && it.name != role.name())
    );

    let trusted = platform.bundle("app").spec(json!({"class": site.class}));
    trusted.deploy(&[&site.config_map("from-the-platform"), &role]);
}

#[test]
fn what_was_applied_before_the_limit_is_reported_and_neither_pruned_deleted_nor_collected() {
    let mut site = Site::start();
    let elsewhere = fresh_namespace(site.cluster);
    let [listed, dropped, released] = ["listed", "dropped", "released"]
        .map(|name| site.config_map(name).in_namespace(&elsewhere).labelled(COLLECTABLE, "true"));
    let own = site.config_map("own");
    let bundle = site.deploy(&[&own, &listed, &dropped, &released]);
    let before = [&listed, &dropped, &released].map(|manifest| site.live(manifest).get());
    let garbage =
        site.create(&site.config_map("garbage").in_namespace(&elsewhere).labelled(COLLECTABLE, "true"));

    site.merge_values(guard(&[]).with(json!({"controllers": {
        "managed-resource": {"targetNamespaces": [site.namespace, elsewhere]},
        "garbage-collector": {"enabled": true, "minimumAge": "0s"},
    }})));
    site.restart();
    assert_mentions(&bundle.until_said(APPLY_FAILED), &["/listed", "it is left as it is", FLAG]);
    garbage.until_gone();
    site.until_idle("garbage-collector");

    bundle.write(&[&own, &listed, &released.annotated(MODE, "Ignore")]);
    bundle.until_message(APPLY_FAILED, "Cannot delete ConfigMap");
    assert_eq!(bundle.inventory(), ["ConfigMap/own", "ConfigMap/dropped", "ConfigMap/listed"]);

    bundle.delete();
    bundle.until_message(DELETION_FAILED, "spec.keepObjects");
    site.live(&own).until_gone();
    bundle.edit(json!({"spec": {"keepObjects": true}}));
    bundle.until_gone();
    assert_eq!([&listed, &dropped, &released].map(|manifest| site.live(manifest).get()), before);
}

#[test]
fn a_tenant_neither_takes_nor_inherits_what_a_trusted_bundle_has_put_in_its_namespace() {
    let (site, platform) = (Site::new(), Site::new());
    let site = site.values(guard(&[&platform.namespace])).run();
    let (quota, private) = (site.config_map("quota"), platform.config_map("private"));
    let trusted = platform.bundle("app").spec(json!({"class": site.class})).deploy(&[&quota, &private]);
    let tenant = site.bundle("app").create(&[&quota.holding("unlimited"), &private]);
    tenant.until_message(APPLY_FAILED, "it belongs to");

    trusted.write(&[]);
    site.live(&private).until_gone();
    trusted.until_message(DELETION_PENDING, &format!("{:?} lists it too", tenant.origin()));
    let held = site.live(&quota).get();
    assert_eq!(
        (held.annotation(ORIGIN), site.live(&quota).value()),
        (Some(&*trusted.origin()), json!("original"))
    );

    tenant.update(&[]);
    site.live(&quota).until_gone();
}
