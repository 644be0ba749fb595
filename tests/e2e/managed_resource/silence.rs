//! How little the manager asks of the API server.

use serde_json::{Value, json};

use crate::support::*;

fn converge_ten_objects(site: &Site) -> (Bundle, Vec<Value>) {
    let objects = site.ten_objects();
    let bundle = site.deploy(&objects.iter().collect::<Vec<_>>());
    bundle.until_state(progressing("DeploymentProgressing"));
    site.settle();
    (bundle, objects)
}

#[test]
fn a_bundle_of_ten_objects_takes_at_most_thirteen_writes() {
    let site = Site::start();
    let mark = site.mark();

    converge_ten_objects(&site);

    let writes = site.writes(mark);
    assert!((10..=13).contains(&writes.len()), "{writes:#?}");
    assert!(site.requests(mark).iter().all(|request| request.user_agent.starts_with("fleetwright/")));
}

#[test]
fn changes_that_mean_nothing_to_the_bundle_cause_no_write() {
    let site = Site::new().settings(json!({"syncPeriod": "1s"})).run();
    let (bundle, objects) = converge_ten_objects(&site);
    let mark = site.mark();

    bundle.annotate("note", "mine");
    bundle.secret().label("team", "blue");
    objects.iter().for_each(|object| drop(site.live(object).label("team", "blue")));
    site.create(&site.config_map("unrelated"));
    site.create(&site.secret("unrelated"));

    site.assert_no_writes_since(mark);
}

#[test]
fn a_status_change_that_leaves_health_as_it_is_causes_no_write() {
    let site = Site::start();
    let pod = site.pod("web", "web");
    let bundle = site.deploy(&[&pod]);
    site.live(&pod).report(json!({"phase": "Running"}));
    bundle.until_state(HEALTHY);
    site.settle();
    let mark = site.mark();

    site.live(&pod).report(json!({"message": "still running"}));

    site.assert_no_writes_since(mark);
}

#[test]
fn a_restart_writes_nothing_and_reads_no_object_singly() {
    let mut site = Site::start();
    let (_bundle, objects) = converge_ten_objects(&site);
    let mark = site.mark();

    site.restart();

    site.assert_no_writes_since(mark);
    let mut single = site.requests(mark);
    single.retain(|request| request.is_read() && objects.iter().any(|object| object.name() == request.name));
    assert!(single.is_empty(), "{single:#?}");
}

#[test]
fn changing_one_of_ten_objects_writes_only_that_one() {
    let site = Site::start();
    let (bundle, mut objects) = converge_ten_objects(&site);
    let mark = site.mark();

    objects[0] = objects[0].holding("new");
    bundle.update(&objects.iter().collect::<Vec<_>>());
    site.settle();

    let mut writes = site.writes(mark);
    assert!(writes.len() <= 3, "{writes:#?}");
    writes.retain(|write| !write.contains("/managedresources/app/status"));
    assert!(writes.len() == 1 && writes[0].contains("/configmaps/one"), "{writes:#?}");
}

#[test]
fn bundles_that_wait_for_their_user_write_nothing_after_a_restart() {
    let mut site = Site::start();
    site.bundle("missing").submit().until_state(not_applied("CannotReadSecret"));
    let broken = site.bundle("broken");
    broken.write_text("{");
    broken.submit().until_state(DECODING_FAILED);
    site.bundle("unknown").create(&[&site.widget("one")]).until_state(APPLY_FAILED);

    site.assert_silent_after_restart();
}
