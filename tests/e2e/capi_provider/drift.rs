//! An installed provider at rest, and other writers.

use super::harness::*;

#[test]
fn a_settled_hub_and_a_restarted_manager_write_nothing() {
    let mut hub = Hub::start();
    hub.ready_core();
    let sample = hub.sample("demo").complete();
    let provider = hub.provider("infrastructure", "demo").install(&sample);
    provider.make_ready();
    hub.provider("addon", "unoffered").create().until_state(not_installed("ComponentsFetchError"));
    hub.settle();

    let mark = hub.mark();
    provider.label("example.com/team", "blue");
    provider.installed(sample.get("Deployment")).annotate("deployment.kubernetes.io/revision", "1");
    hub.assert_no_writes_since(mark);

    hub.assert_silent_after_restart();
    assert!(provider.events().iter().all(|event| event["reason"] != "DriftRepaired"));
}

#[test]
fn an_edited_deployment_is_restored_and_what_others_added_stays() {
    let hub = Hub::start();
    let sample = hub.sample("core");
    let core = hub.core().install(&sample);
    let live = core.installed(sample.get("Deployment"));
    let original = live.get();

    let restarted = json!({"annotations": {"kubectl.kubernetes.io/restartedAt": "2025-01-01T00:00:00Z"}});
    let edited = original.with_container(json!({"image": "example.com/other:v9"}));
    live.edit(json!({"spec": {"template": edited["spec"]["template"].with(json!({"metadata": restarted}))}}));

    let restored = live.until("is restored", |now| now.container() == original.container());
    assert_eq!(restored.uid(), original.uid());
    assert_eq!(restored["spec"]["template"]["metadata"]["annotations"], restarted["annotations"]);
    assert_mentions(core.until_event("DriftRepaired")["message"].as_str().unwrap(), &[original.name()]);
}

#[test]
fn every_deleted_object_comes_back() {
    let hub = Hub::start();
    let sample = hub.sample("core").complete();
    let core = hub.core().install(&sample);

    for manifest in sample.lasting() {
        let live = core.installed(manifest);
        let before = live.get();
        live.delete();
        live.until("is back", |now| now.uid() != before.uid());
    }
}

#[test]
fn what_changed_while_the_manager_was_away_is_restored() {
    let mut hub = Hub::start();
    let sample = hub.sample("core").with_rbac();
    let core = hub.core().install(&sample);
    let [role, account] = ["ClusterRole", "ServiceAccount"].map(|kind| core.installed(sample.get(kind)));
    hub.stop();
    role.edit(json!({"rules": [], "metadata": {"labels": null, "annotations": null}}));
    account.delete();

    hub.resume();

    let restored = role.until("is restored", |role| role["rules"] == sample.get("ClusterRole")["rules"]);
    assert_eq!(restored.annotation(HOLDER), Some(&*core.key()));
    account.until_present();
}

#[test]
fn an_aggregated_cluster_role_never_loses_its_rules() {
    let mut hub = Hub::start();
    let label = format!("example.com/aggregate-to-{}", hub.namespace);
    let aggregate = cluster_object(RBAC_API, "ClusterRole", &format!("all-{}", hub.namespace)).with(json!({
        "aggregationRule": {"clusterRoleSelectors": [{"matchLabels": {&label: "true"}}]},
        "rules": [],
    }));
    let parts = hub.sample("core").with_rbac().changing("ClusterRole", |part| part.labelled(&label, "true"));
    let core = hub.core().install(&parts.plus(aggregate.clone()));
    let live = hub.live(&aggregate);
    let filled = live.until("is filled", |role| !items(&role["rules"]).is_empty());

    core.move_to(&parts.plus(aggregate.labelled("example.com/new", "yes")).at("v1.1.0"));
    core.until_installed();
    hub.assert_silent_after_restart();

    let history = live.history_since(&filled);
    assert_eq!(history.last().unwrap().label("example.com/new"), Some("yes"));
    assert!(history.iter().all(|role| role["rules"] == filled["rules"]), "{history:?}");
}
