//! The sources and versions that ClusterctlConfig pins.

use fleetwright_testbed::{Port, parse_yaml};

use super::harness::*;

const CONDITION: &str = "CheckLatestVersionTime";
const NO_PIN: State = State(CONDITION, "Unknown", "ProviderUnknown");
const LATEST: State = State(CONDITION, "True", "LatestVersionSet");
const BEHIND: State = State(CONDITION, "False", "UpdateAvailable");

/// An entry for the core provider, at a port where nothing listens.
fn pin(port: &Port, version: &str) -> Value {
    let url = format!("https://{}/core/{version}/components.yaml", port.address());
    json!({"providers": [{"name": "cluster-api", "type": "CoreProvider", "url": url}]})
}

#[test]
fn a_version_below_the_pin_is_upgraded_only_with_automatic_update() {
    let (hub, port) = (Hub::start(), Port::claim().unwrap());
    let sample = hub.sample("core");
    let core = hub.core().install(&sample.at("v1.9.0"));
    core.offer(&sample.at("v2.0.0"));
    core.assert_state(NO_PIN);

    hub.create(&hub.clusterctl_config(pin(&port, "v2.0.0")));
    assert_eq!(core.until_said(BEHIND), "Provider version update available. Current latest is v2.0.0");
    assert_eq!(core.until_installed()["spec"]["version"], "v1.9.0");

    core.reconfigure(json!({"enableAutomaticUpdate": true}));
    assert_eq!(core.until_installed()["spec"]["version"], "v2.0.0");
    assert_eq!(core.until_event("VersionUpdated")["message"], "Updated to latest v2.0.0 version");
    core.until_state(UPGRADED);
}

#[test]
fn a_version_above_the_pin_is_never_lowered() {
    let (hub, port) = (Hub::start(), Port::claim().unwrap());
    let core = hub.core().install(&hub.sample("core").at("v2.1.0"));
    hub.create(&hub.clusterctl_config(pin(&port, "v2.0.0")));
    for is_automatic in [false, true] {
        core.reconfigure(json!({"enableAutomaticUpdate": is_automatic}));
        core.until_state(LATEST);
        assert_eq!(core.until_installed()["spec"]["version"], "v2.1.0");
    }
}

#[test]
fn a_pin_of_latest_is_resolved_to_a_real_version() {
    let (hub, port) = (Hub::new(), Port::claim().unwrap());
    hub.create(&hub.clusterctl_config(pin(&port, "latest")));
    let core = hub.core().spec(json!({"version": null, "enableAutomaticUpdate": true})).create();
    core.offer(&hub.sample("core").at("v1.2.3"));
    let _hub = hub.run();
    assert_eq!(core.until_installed()["spec"]["version"], "v1.2.3");
    core.assert_state(LATEST);
}

#[test]
fn the_well_known_source_gives_way_to_the_clusterctl_config_of_the_managers_namespace() {
    let (mut hub, port) = (Hub::new(), Port::claim().unwrap());
    let (config, elsewhere) = (hub.clusterctl_config(pin(&port, FIRST_VERSION)), hub.add_namespace());
    hub.create(&config.in_namespace(&elsewhere));
    let hub = hub.run();
    let core = hub.core().fetching(Value::Null).within(&elsewhere).create();
    let failure = not_installed("ComponentsFetchError");
    assert_mentions(&core.until_said(failure), &["kubernetes-sigs/cluster-api"]);
    core.assert_state(NO_PIN);

    hub.create(&config);
    core.until_state(LATEST);
    assert_mentions(&core.until_said(failure), &[&port.address().to_string()]);
}

#[test]
fn the_clusterctl_config_is_published_as_written_without_the_managers_environment() {
    let (mut hub, port) = (Hub::new().env("PIN", "v9.0.0").run(), Port::claim().unwrap());
    let published = hub.live(&hub.object("v1", "ConfigMap", "clusterctl-config"));
    let until_published = |expected: Value| {
        published.until(&format!("holds {expected}"), |map| {
            parse_yaml(map["data"]["clusterctl.yaml"].as_str().unwrap()).unwrap()[0] == expected
        })
    };
    let spec = pin(&port, "${PIN}");
    let config =
        hub.create(&hub.clusterctl_config(spec.with(json!({"images": [{"name": "all", "tag": "1.10"}]}))));
    let expected = spec.with(json!({"images": {"all": {"tag": "1.10"}}}));
    until_published(expected.clone());
    let core = hub.core().install(&hub.sample("core"));
    assert_mentions(&core.until_said(NO_PIN), &["has no version"]);

    published.edit(json!({"data": {"clusterctl.yaml": "edited: true"}}));
    until_published(expected);
    hub.assert_silent_after_restart();
    config.delete();
    until_published(json!({"providers": [], "images": {}}));
}
