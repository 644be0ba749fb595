//! The checks before anything is fetched.

use super::harness::*;

const DUPLICATE: State = refused("MoreThanOneExists");

#[test]
fn a_provider_waits_until_core_is_ready_and_then_installs_unprompted() {
    let hub = Hub::start();
    let sample = hub.sample("demo");
    let bootstrap = hub.provider("bootstrap", "demo").submit(&sample);
    bootstrap.until_failure(WAITING_FOR_CORE);
    assert_eq!(bootstrap.status()["phase"], "Failed");

    let core = hub.core().install(&hub.sample("core"));
    hub.settle();
    bootstrap.assert_state(WAITING_FOR_CORE);
    assert!(!bootstrap.installed(sample.get("Deployment")).exists());

    core.make_ready();
    assert_eq!(bootstrap.until_installed()["status"]["phase"], "Ready");
    bootstrap.assert_state(PREFLIGHT_PASSED);
}

#[test]
fn an_installed_provider_waits_for_core_again_only_for_a_new_version() {
    let hub = Hub::start();
    let (core, sample) = (hub.ready_core(), hub.sample("demo"));
    let bootstrap = hub.provider("bootstrap", "demo").install(&sample);
    report_available(&core.installed(hub.sample("core").get("Deployment")), false);
    core.until_ready(false);

    bootstrap.reconfigure(json!({"deployment": {"replicas": 2}}));
    bootstrap.until_installed();
    assert_eq!(bootstrap.installed(sample.get("Deployment")).get()["spec"]["replicas"], 2);

    bootstrap.move_to(&sample.at("v1.1.0"));
    bootstrap.until_state(WAITING_FOR_CORE);
    assert_eq!(bootstrap.status()["installedVersion"], FIRST_VERSION);

    core.make_ready();
    bootstrap.until_installed();
}

#[test]
fn a_second_core_is_refused_and_its_deletion_leaves_the_first_whole() {
    let mut hub = Hub::new();
    let elsewhere = hub.add_namespace();
    let hub = hub.run();
    let sample = hub.sample("core").complete();
    let first = hub.core().install(&sample);
    hub.settle();
    let before = first.snapshot(&sample);

    let second = hub.core().within(&elsewhere).submit(&sample);
    assert_mentions(&second.until_failure(DUPLICATE), &[&first.key()]);
    assert_eq!(second.status()["phase"], "Failed");
    assert!(!second.installed(sample.get("Deployment")).exists());
    second.delete();
    second.until_gone();

    hub.settle();
    assert_eq!(first.snapshot(&sample), before);
    first.assert_state(PREFLIGHT_PASSED);
}

/// The only way to a provider that is older than another by more than chance.
fn plant_aged(hub: &Hub, provider: &Provider) {
    let name = provider.manifest().name();
    let birth = json!({
        "creationTimestamp": "2020-01-01T00:00:00Z", "generation": 1, "uid": format!("{}-{name}", hub.namespace),
    });
    let key = format!("turtles-capi.cattle.io/capiproviders/{}", provider.key());
    hub.plane.plant(&key, &provider.manifest().with(json!({"metadata": birth}))).unwrap();
}

#[test]
fn the_oldest_of_one_type_and_name_wins_and_the_next_follows_when_it_goes() {
    let hub = Hub::start();
    let twin = |name| hub.provider("infrastructure", name).spec(json!({"name": "demo"}));
    let (younger, older) = (twin("ant").submit(&hub.sample("ant")), twin("zebra"));
    older.offer(&hub.sample("zebra"));
    plant_aged(&hub, &older);
    older.until_state(WAITING_FOR_CORE);

    hub.ready_core();
    older.until_installed();
    assert_mentions(&younger.until_failure(DUPLICATE), &[&older.key()]);

    older.delete();
    younger.until_installed();
}

#[test]
fn an_installed_provider_wins_over_an_older_duplicate() {
    let hub = Hub::start();
    hub.ready_core();
    let installed = hub.provider("infrastructure", "demo").install(&hub.sample("demo"));
    let older = hub.provider("infrastructure", "ancient").spec(json!({"name": "demo"}));
    older.offer(&hub.sample("ancient"));

    plant_aged(&hub, &older);

    older.until_state(DUPLICATE);
    hub.settle();
    installed.assert_state(PREFLIGHT_PASSED);
}

#[test]
fn a_wrong_version_name_or_source_is_refused_in_that_order() {
    let hub = Hub::start();
    let sample = hub.sample("core");
    let core = hub.provider("core", "mine");
    let source = core.manifest()["spec"]["fetchConfig"].clone();
    core.offer(&sample);
    // The CRD's pattern allows leading zeros, and semantic versions do not.
    let core = core.fetching(Value::Null).spec(json!({"version": "v01.0.0"})).create();

    assert_mentions(&core.until_failure(refused("IncorrectVersionFormat")), &["v01.0.0"]);
    core.reconfigure(json!({"version": FIRST_VERSION}));
    assert_mentions(&core.until_failure(refused("IncorrectCoreProviderNameReason")), &["cluster-api"]);
    assert_eq!(core.status()["phase"], "Failed");
    core.reconfigure(json!({"name": "cluster-api", "fetchConfig": source}));
    core.until_installed();

    let stranger = hub.provider("infrastructure", "stranger").fetching(Value::Null).create();
    assert_mentions(&stranger.until_failure(refused("FetchConfigValidationError")), &["fetchConfig"]);
}

#[test]
fn a_lower_minor_is_refused_without_a_change_but_a_lower_patch_installs() {
    let hub = Hub::start();
    let sample = hub.sample("core").with_rbac().at("v1.2.3");
    let core = hub.core().install(&sample);
    let before = core.snapshot(&sample);

    core.move_to(&hub.sample("core").at("v1.1.9"));
    let message = core.until_failure(refused("UnsupportedProviderDowngradeReason"));
    assert_mentions(&message, &["v1.2.3", "v1.1.9"]);
    hub.settle();
    assert_eq!(core.snapshot(&sample), before);
    assert_eq!(core.status()["installedVersion"], "v1.2.3");

    core.move_to(&sample.at("v1.2.1"));
    core.until_installed();
    core.assert_state(PREFLIGHT_PASSED);
}
