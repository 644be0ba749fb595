//! What is deleted, and what is not.

use super::*;
use crate::support::open_crd;

fn orphaning(manifests: &[&Value]) -> Value {
    let rules: Vec<_> = manifests.iter().copied().map(identifier).collect();
    json!({"deleteOption": {"propagationPolicy": "SelectivelyOrphan", "selectivelyOrphans": {"orphaningRules": rules}}})
}

#[test]
fn objects_go_with_their_manifest_or_their_work_which_waits_for_them() {
    let scene = Scene::start();
    let (dropped, kept, app) =
        (scene.config_map("dropped"), scene.config_map("kept"), scene.deployment("app"));
    let work = scene.deliver("app", &[&dropped, &kept, &app], json!({}));
    let pending = State("Pruned", "False", "DeletionPending");
    scene.live(&dropped).hold();
    work.list(&[&kept, &app]);
    work.until_message(pending, "example.com/hold");
    scene.live(&dropped).let_go();
    let pruned = work.until("has pruned", |work| condition(work, pending).is_null());
    assert!(!scene.live(&dropped).exists() && !pruned.annotation(INVENTORY).unwrap().contains("dropped"));

    scene.live(&app).hold();
    work.delete();
    work.until_message(DELETING, "example.com/hold");
    scene.live(&kept).assert_exists();
    scene.live(&app).let_go();
    work.until_gone();
    assert!(!scene.live(&kept).exists());
}

#[test]
fn orphans_stay_even_if_their_rule_leaves_with_them_and_so_does_their_namespace() {
    let scene = Scene::start();
    let home = cluster_object("v1", "Namespace", &scene.turn.name("home"));
    let [early, late, plain, all] =
        ["early", "late", "plain", "all"].map(|it| scene.config_map(it).in_namespace(home.name()));
    let work = scene.deliver("some", &[&home, &early, &late, &plain], orphaning(&[&early, &late]));
    let whole = scene.deliver("all", &[&all], json!({"deleteOption": {"propagationPolicy": "Orphan"}}));
    work.edit(listing(&[&home, &late, &plain]).with_spec(orphaning(&[&late])));
    work.until_current(APPLIED);
    for work in [&whole, &work] {
        work.delete();
        work.until_gone();
    }
    assert!(!scene.live(&plain).exists());
    for orphan in [&home, &early, &late, &all].map(|manifest| scene.live(manifest).get()) {
        assert!(orphan.annotation(OWNER).is_none() && !orphan.is_terminating(), "{orphan}");
    }
}

#[test]
fn a_shared_object_stays_until_its_last_work_lets_go() {
    let scene = Scene::start();
    let map = scene.config_map("shared");
    let first = scene.deliver("a", &[&map], json!({}));
    let (before, mark) = (scene.live(&map).get(), scene.cluster.audit().mark());
    let (second, third) = (scene.deliver("b", &[&map], json!({})), scene.deliver("c", &[&map], json!({})));
    first.list(&[]);
    first.until_current(APPLIED);
    second.delete();
    second.until_gone();
    assert_eq!(scene.live(&map).get().uid(), before.uid());
    let writes = scene.cluster_writes(mark);
    assert!(writes.iter().all(|write| write.starts_with("create")), "{writes:?}");

    third.delete();
    third.until_gone();
    assert!(!scene.live(&map).exists());
}

#[test]
fn of_two_works_that_disagree_the_older_wins_until_the_object_has_moved() {
    let scene = Scene::start();
    let map = scene.config_map("moving");
    let older = scene.deliver("a", &[&map], json!({}));
    let before = scene.live(&map).get();
    let newer = scene.work("b", &[&map.holding("moved")], json!({}));
    newer.until_message(NOT_APPLIED, "the older ManifestWork \"a\"");
    assert_eq!(scene.live(&map).get().version(), before.version());

    older.delete();
    older.until_gone();
    newer.until_current(APPLIED);
    assert_eq!(scene.live(&map).until_value("moved").uid(), before.uid());
}

#[test]
fn a_namespace_stays_while_another_work_has_objects_in_it() {
    let scene = Scene::start();
    let home = cluster_object("v1", "Namespace", &scene.turn.name("home"));
    let landlord = scene.deliver("landlord", &[&home], json!({}));
    scene.deliver("tenant", &[&scene.config_map("m").in_namespace(home.name())], json!({}));
    landlord.delete();
    landlord.until_gone();
    assert!(!scene.live(&home).get().is_terminating());
}

#[test]
fn a_namespace_waits_for_the_other_works_of_an_add_on_that_has_gone() {
    let scene = Scene::start();
    let home = cluster_object("v1", "Namespace", &scene.turn.name("home"));
    // This hub does not serve the kind, so its garbage collector is as slow as the test wants.
    let owner = json!({"apiVersion": ADDON_API, "kind": "ManagedClusterAddOn", "name": "a", "uid": "gone"});
    let [landlord, tenant] =
        [home.clone(), scene.config_map("m").in_namespace(home.name())].map(|manifest| {
            let work = scene.work_of(manifest.name(), &[&manifest]);
            scene.turn.create(&work.with(json!({"metadata": {"ownerReferences": [owner]}})))
        });
    tenant.until_current(APPLIED);
    landlord.until_current(APPLIED);
    landlord.delete();
    landlord.until_message(DELETING, "has deleted ManifestWork \"m\"");
    assert!(!scene.live(&home).get().is_terminating());
    tenant.delete();
    scene.live(&home).until("is deleted", Value::is_terminating);
}

#[test]
fn a_namespace_or_crd_stays_for_the_orphans_of_another_work_even_one_that_is_still_going() {
    let scene = Scene::start();
    let [first, second] =
        ["first", "second"].map(|it| cluster_object("v1", "Namespace", &scene.turn.name(it)));
    let group = format!("{}.example.com", scene.namespace);
    let (crd, widget) =
        (open_crd(&group, "Widget", "widgets", &["v1"]), scene.object(&format!("{group}/v1"), "Widget", "w"));
    let [early, late] = [&first, &second].map(|home| scene.config_map("m").in_namespace(home.name()));
    let landlord = scene.deliver("landlord", &[&first, &second, &crd], json!({}));
    let gone = scene.deliver("gone", &[&early, &widget], orphaning(&[&early, &widget]));
    gone.delete();
    gone.until_gone();
    // Its workload goes first, and holds up the orphaning.
    let app = scene.deployment("app");
    let going = scene.deliver("going", &[&app, &late], orphaning(&[&late]));
    scene.live(&app).hold();
    going.delete();
    going.until_message(DELETING, "example.com/hold");

    landlord.delete();
    landlord.until_gone();
    for kept in [&first, &second, &crd].map(|manifest| scene.live(manifest).get()) {
        assert!(!kept.is_terminating(), "{kept}");
    }
    scene.live(&app).let_go();
}

#[test]
fn a_namespace_waits_for_the_other_works_of_a_hosted_add_on_or_a_cluster_that_is_going() {
    let scene = Scene::start();
    let hosted = json!({
        "open-cluster-management.io/addon-name": "gone",
        "open-cluster-management.io/addon-namespace": "guest",
    });
    for (name, labels) in [("hosted", hosted), ("detached", Value::Null)] {
        let home = cluster_object("v1", "Namespace", &scene.turn.name(name));
        let [landlord, tenant] =
            [home.clone(), scene.config_map(name).in_namespace(home.name())].map(|manifest| {
                let work = scene.work_of(manifest.name(), &[&manifest]);
                scene.turn.create(&work.with(json!({"metadata": {"labels": labels}})))
            });
        tenant.until_current(APPLIED);
        landlord.until_current(APPLIED);
        if labels.is_null() {
            scene.joined.managed.hold();
            scene.joined.managed.annotate("fleetwright.dev/on-detach", "delete");
            scene.joined.managed.delete();
        }
        landlord.delete();
        landlord.until_message(DELETING, &format!("has deleted ManifestWork {name:?}"));
        tenant.delete();
        scene.live(&home).until("is deleted", Value::is_terminating);
    }
    scene.joined.managed.let_go();
}

#[test]
fn deleting_may_take_longer_than_the_remote_timeout_while_the_cluster_answers() {
    let scene = Scene::alone();
    scene.turn.restart("work", &["--remote-timeout=2s"]);
    let map = scene.config_map("slow");
    let work = scene.deliver("app", &[&map], json!({}));
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let rule = json!({"apiGroups": [""], "apiVersions": ["v1"], "resources": ["configmaps"], "operations": ["DELETE"]});
    let webhook = json!({
        "name": "slow.example.com", "rules": [rule], "admissionReviewVersions": ["v1"], "sideEffects": "None",
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": scene.namespace}},
        "clientConfig": {"url": format!("https://{}", silent.local_addr().unwrap())},
        "timeoutSeconds": 3, "failurePolicy": "Fail",
    });
    let guard =
        cluster_object("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", &scene.namespace);
    let guard = scene.create(&guard.with(json!({"webhooks": [webhook]})));
    let rehearsal = format!("/api/v1/namespaces/{}/configmaps/slow?dryRun=All", scene.namespace);
    eventually("the webhook is called", || {
        scene.cluster.client().request("DELETE", &rehearsal, "application/json", &Value::Null).is_err()
    });

    work.delete();
    work.until_message(DELETING, "slow.example.com");
    guard.delete();
    drop(silent);
    work.until_gone();
}

#[test]
fn a_mistyped_manifest_or_an_unreadable_record_deletes_nothing() {
    let scene = Scene::start();
    let map = scene.config_map("precious");
    let work = scene.deliver("app", &[&map], json!({}));
    let before = scene.live(&map).get();
    for (patch, said) in [
        (json!({"metadata": {"namespace": null}}), "no metadata.namespace"),
        (json!({"metadata": {"name": null}}), "no metadata.name"),
        (json!({"kind": "Configmap"}), "no such kind"),
    ] {
        work.list(&[&map.with(patch)]);
        assert_mentions(message(&work.until_current(NOT_APPLIED), NOT_APPLIED), &[said]);
    }
    let record = work.get().annotation(INVENTORY).unwrap().to_owned();
    work.annotate(INVENTORY, record.replace("\"version\":1", "\"version\":2"));
    work.until_message(NOT_APPLIED, "upgrade fleetwright");
    work.delete();
    work.until_message(DELETING, "Nothing is deleted");
    assert_eq!(scene.live(&map).get().uid(), before.uid());

    work.annotate(INVENTORY, record);
    work.until_gone();
    assert!(!scene.live(&map).exists());
}

#[test]
fn a_refused_deletion_is_reported_without_the_secret_and_tried_again() {
    let scene = Scene::start();
    let secret = scene.object("v1", "Secret", "token").holding("aHVudGVyMg==");
    let work = scene.deliver("app", &[&secret], json!({}));
    let admission = |kind| cluster_object("admissionregistration.k8s.io/v1", kind, &scene.namespace);
    let rule =
        json!({"apiGroups": [""], "apiVersions": ["v1"], "resources": ["secrets"], "operations": ["DELETE"]});
    let selector = json!({"matchLabels": {"kubernetes.io/metadata.name": scene.namespace}});
    let policy = scene.create(&admission("ValidatingAdmissionPolicy").with_spec(json!({
        "matchConstraints": {"resourceRules": [rule], "namespaceSelector": selector},
        "validations": [{"expression": "false", "messageExpression": "'it holds ' + oldObject.data.value"}],
    })));
    let binding = json!({"policyName": scene.namespace, "validationActions": ["Deny"]});
    scene.create(&admission("ValidatingAdmissionPolicyBinding").with_spec(binding));
    let rehearsal = format!("/api/v1/namespaces/{}/secrets/token?dryRun=All", scene.namespace);
    eventually("the policy quotes the Secret", || {
        let answer = scene.cluster.client().request("DELETE", &rehearsal, "application/json", &Value::Null);
        answer.is_err_and(|error| error.message.contains("aHVudGVyMg"))
    });

    work.list(&[]);
    let said = work.until_said(State("Pruned", "False", "DeletionFailed"));
    assert!(said.contains("Cannot delete Secret") && !said.contains("aHVudGVyMg"), "{said}");
    policy.delete();
    scene.live(&secret).until_gone();
}
