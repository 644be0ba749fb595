//! The three conditions over a bundle's life.

use serde_json::{Value, json};

use crate::support::*;

const LONG_AGO: &str = "2020-01-01T00:00:00Z";

fn conditions_after_content_changes(bundle: &Bundle, before: &Value) -> Value {
    let checks_pending = |state: &Value| shows(state, State("ResourcesHealthy", "Unknown", "ChecksPending"));
    let history = bundle.history_since(before);
    let pending = history
        .iter()
        .find(|state| checks_pending(state) && condition(state, APPLIED)["status"] == "Progressing");
    pending.unwrap_or_else(|| panic!("never pending: {}", Value::from(history.clone()))).clone()
}

/// Timestamps have whole seconds, so only old ones show whether they move.
fn backdate_conditions(site: &mut Site, bundle: &Bundle) {
    site.settle();
    site.stop();
    let times = json!({"lastTransitionTime": LONG_AGO, "lastUpdateTime": LONG_AGO});
    let conditions: Value =
        items(&bundle.get()["status"]["conditions"]).iter().map(|old| old.with(times.clone())).collect();
    bundle.report(json!({"conditions": conditions}));
    site.resume();
}

#[test]
fn a_good_bundle_shows_the_three_well_known_conditions() {
    let site = Site::start();

    let bundle = site.deploy(&[&site.config_map("a")]);

    assert_eq!(bundle.until_said(APPLIED), "All resources are applied.");
    assert_eq!(bundle.until_said(HEALTHY), "All resources are healthy.");
    assert_eq!(bundle.until_said(ROLLED_OUT), "All resources have been fully rolled out.");
    assert_eq!(items(&bundle.get()["status"]["conditions"]).len(), 3);
}

#[test]
fn changed_content_makes_all_three_pending_before_anything_is_applied() {
    let site = Site::start();
    let map = site.config_map("a");
    let bundle = site.deploy(&[&map]);
    bundle.until_state(HEALTHY);
    let before = bundle.get();

    bundle.update(&[&map.holding("new")]);

    let pending = conditions_after_content_changes(&bundle, &before);
    assert!(shows(&pending, State("ResourcesApplied", "Progressing", "ApplyProgressing")), "{pending}");
    assert!(shows(&pending, State("ResourcesProgressing", "Unknown", "ChecksPending")), "{pending}");
    let revision = |object: &Value| object.version().parse::<u64>().unwrap();
    assert!(revision(&pending) < revision(&site.live(&map).get()));
}

#[test]
fn an_earlier_failure_stays_readable_while_new_content_is_applied() {
    let site = Site::start();
    let deployment = site.deployment("web");
    let bundle = site.bundle("app").create(&[&deployment.with_spec(json!({"replicas": -1}))]);
    let failure = bundle.until_said(APPLY_FAILED);
    let before = bundle.get();

    bundle.update(&[&deployment]);

    let pending = conditions_after_content_changes(&bundle, &before);
    assert_eq!(condition(&pending, APPLIED)["reason"], "ApplyFailed");
    assert_eq!(condition(&pending, APPLIED)["message"], failure);
}

#[test]
fn a_failed_generation_is_not_reported_as_observed() {
    let site = Site::start();
    let bundle = site.deploy(&[&site.config_map("a")]);

    bundle.edit(json!({"spec": {"secretRefs": [{"name": "missing"}]}}));

    bundle.until_state(not_applied("CannotReadSecret"));
    assert_eq!(bundle.get()["status"]["observedGeneration"], 1);
}

#[test]
fn health_is_not_judged_while_applying_fails() {
    let site = Site::start();

    let bundle = site.bundle("app").create(&[&site.config_map("a"), &site.config_map("Not_A_Name")]);

    bundle.until_state(APPLY_FAILED);
    site.settle();
    bundle.assert_state(State("ResourcesHealthy", "Unknown", "ChecksPending"));
    bundle.assert_state(State("ResourcesProgressing", "Unknown", "ChecksPending"));
}

#[test]
fn the_transition_time_moves_with_the_status_and_the_update_time_with_the_reason() {
    let mut site = Site::start();
    let (pod, deployment) = (site.pod("web", "other"), site.deployment("web"));
    let bundle = site.deploy(&[&pod, &deployment]);
    bundle.until_state(unhealthy("PodUnhealthy"));
    backdate_conditions(&mut site, &bundle);
    let times = |state| {
        let condition = condition(&bundle.get(), state).clone();
        (condition["lastTransitionTime"] != LONG_AGO, condition["lastUpdateTime"] != LONG_AGO)
    };

    site.live(&pod).report(json!({"phase": "Running"}));
    bundle.until_state(unhealthy("DeploymentUnhealthy"));
    assert_eq!(times(HEALTHY), (false, true));

    site.live(&deployment).report(json!({"conditions": [{"type": "Available", "status": "True"}]}));
    bundle.until_state(HEALTHY);
    assert_eq!(times(HEALTHY), (true, true));
    assert_eq!(times(APPLIED), (false, false));
}

#[test]
fn a_condition_of_someone_else_stays() {
    let site = Site::start();
    let map = site.config_map("a");
    let bundle = site.deploy(&[&map]);
    site.settle();
    let foreign = json!({
        "type": "Audited", "status": "True", "reason": "Checked", "message": "fine", "codes": ["ERR_NONE"],
        "lastTransitionTime": LONG_AGO, "lastUpdateTime": LONG_AGO,
    });
    let mut conditions = items(&bundle.get()["status"]["conditions"]).to_vec();
    conditions.push(foreign.clone());
    bundle.report(json!({"conditions": conditions}));

    bundle.update(&[&map.holding("new")]);

    assert!(items(&bundle.get()["status"]["conditions"]).contains(&foreign));
}

#[test]
fn kubectl_can_wait_for_a_bundle_and_lists_its_conditions() {
    let site = Site::start();
    site.bundle("app").create(&[&site.config_map("a")]);
    let kubectl = |arguments: &[&str]| {
        site.cluster.kubectl().run([&["-n", &site.namespace], arguments].concat()).unwrap()
    };

    kubectl(&["wait", "--for=condition=ResourcesHealthy", "--timeout=90s", "managedresource/app"]);

    let table = kubectl(&["get", "mr", "app"]);
    let rows: Vec<Vec<_>> = table.lines().map(|row| row.split_whitespace().take(5).collect()).collect();
    assert_eq!(rows[0], ["NAME", "CLASS", "APPLIED", "HEALTHY", "PROGRESSING"]);
    assert_eq!(rows[1], ["app", site.class.as_deref().unwrap(), "True", "True", "False"]);
}
