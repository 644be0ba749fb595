//! The config Secret, and the images that ClusterctlConfig and Rancher choose.

use super::harness::*;

/// The three variables that every provider has.
fn defaults() -> Value {
    json!({"CLUSTER_TOPOLOGY": "true", "EXP_CLUSTER_RESOURCE_SET": "true", "EXP_MACHINE_POOL": "true"})
}

#[track_caller]
pub fn until_holding(secret: &Live, expected: &Value) -> Value {
    secret.until(&format!("holds {expected}"), |secret| {
        let data = secret["data"].as_object().into_iter().flatten();
        data.map(|(key, value)| (key.clone(), decoded(value))).collect::<Value>() == *expected
    })
}

/// The defaults, and these.
pub fn defaults_and(others: Value) -> Value {
    defaults().with(others)
}

#[track_caller]
fn until_variables(provider: &Provider, expected: &Value) {
    provider.until(&format!("reports {expected}"), |it| it["status"]["variables"] == *expected);
}

#[track_caller]
fn until_image(deployment: &Live, image: &str) {
    deployment.until(&format!("runs {image}"), |it| it.container()["image"] == image);
}

#[test]
fn a_provider_with_only_a_type_and_a_name_gets_a_secret_with_the_defaults_that_goes_with_it() {
    let hub = Hub::start();
    let provider = hub
        .provider("infrastructure", "plain")
        .fetching(Value::Null)
        .spec(json!({"name": "other", "version": null}))
        .create();
    let secret = provider.object("v1", "Secret", "plain");
    let made = until_holding(&secret, &defaults());
    let owner = &made["metadata"]["ownerReferences"][0];
    assert!(owner["uid"] == provider.get().uid() && owner["controller"] == true, "{owner}");
    assert_eq!(made.finalizers(), [""; 0]);
    provider.until("has its name", |it| {
        it["status"]["name"] == "other" && it["status"]["variables"] == defaults()
    });

    secret.delete();
    until_holding(&secret, &defaults());
    provider.delete();
    secret.until_gone();
}

#[test]
fn features_win_over_variables_and_an_omitted_one_is_off() {
    let hub = Hub::start();
    let spec = json!({"features": {"machinePool": true}, "variables": {"CLUSTER_TOPOLOGY": "true"}});
    let provider = hub.provider("addon", "gated").spec(spec).create();
    let expected = defaults_and(json!({"CLUSTER_TOPOLOGY": "false", "EXP_CLUSTER_RESOURCE_SET": "false"}));
    until_holding(&provider.config_secret(), &expected);
    until_variables(&provider, &expected);
}

#[test]
fn a_removed_variable_leaves_the_status_and_the_secret_but_a_key_added_by_hand_stays() {
    let mut hub = Hub::start();
    let provider =
        hub.provider("addon", "pruned").spec(json!({"variables": {"GOES": "1", "STAYS": "2"}})).create();
    let secret = provider.config_secret();
    until_variables(&provider, &defaults_and(json!({"GOES": "1", "STAYS": "2"})));
    secret.edit(json!({"stringData": {"BY_HAND": "3", "STAYS": "edited"}}));

    hub.stop();
    provider.reconfigure(json!({"variables": {"GOES": null}}));
    hub.resume();
    until_holding(&secret, &defaults_and(json!({"STAYS": "2", "BY_HAND": "3"})));
    until_variables(&provider, &defaults_and(json!({"STAYS": "2"})));
}

#[test]
fn a_users_secret_is_filled_but_outlives_the_provider_even_if_turtles_had_taken_it() {
    let hub = Hub::new();
    let [users, taken] = ["users", "taken"].map(|name| hub.create(&hub.secret(name, json!({"TOKEN": "t"}))));
    // Creation times are in seconds, and only they tell that Turtles did not make the Secret.
    let created = |object: &Value| object["metadata"]["creationTimestamp"].clone();
    eventually("a second has passed", || {
        let probe = hub.create(&hub.secret(&crate::support::unique_name(), json!({})));
        created(&probe.get()) != created(&taken.get())
    });
    let providers = ["users", "taken", "made"].map(|name| hub.provider("addon", name).create());
    let made = hub.create(&hub.secret("made", json!({"TOKEN": "t"})));
    for (secret, provider) in [(&taken, providers[1].get()), (&made, providers[2].get())] {
        let owner = json!({
            "apiVersion": TURTLES_API, "kind": "CAPIProvider", "name": provider.name(), "uid": provider.uid(), "controller": true,
        });
        secret.edit(json!({"metadata": {"ownerReferences": [owner], "finalizers": ["foregroundDeletion"]}}));
    }

    let _hub = hub.run();
    for (secret, owners) in [(&users, 0), (&taken, 0), (&made, 1)] {
        let secret = until_holding(secret, &defaults_and(json!({"TOKEN": "t"})));
        assert_eq!(
            (items(&secret["metadata"]["ownerReferences"]).len(), secret.finalizers()),
            (owners, vec![])
        );
    }
    providers.iter().for_each(|provider| provider.delete());
    providers.iter().for_each(|provider| provider.until_gone());
    made.until_gone();
    users.assert_exists();
    taken.assert_exists();
}

#[test]
fn providers_share_a_secret_without_fighting_and_it_stays_until_the_last_one_goes() {
    let mut hub = Hub::start();
    let [first, second] = [("a", "ONLY_A"), ("b", "ONLY_B")].map(|(name, own)| {
        let spec = json!({"configSecret": {"name": "shared"}, "variables": {"BOTH": name, own: "1"}});
        hub.provider("addon", name).spec(spec).create()
    });
    let secret = first.config_secret();
    let before = until_holding(&secret, &defaults_and(json!({"BOTH": "a", "ONLY_A": "1", "ONLY_B": "1"})));
    let conflict = State("ConfigSecretSynced", "False", "VariableConflict");
    assert_mentions(&second.until_failure(conflict), &["BOTH from a"]);
    hub.assert_silent_after_restart();

    first.delete();
    second.until("has no conflict", |it| !shows(it, conflict));
    let after = secret.until("has one owner", |it| items(&it["metadata"]["ownerReferences"]).len() == 1);
    assert_eq!((after.uid(), decoded(&after["data"]["BOTH"])), (before.uid(), Some("b".into())));
    second.delete();
    secret.until_gone();
}

#[test]
fn what_cannot_reach_the_secret_is_reported_until_it_is_corrected() {
    let hub = Hub::start();
    let spec =
        json!({"variables": {"NO GOOD": "1"}, "configSecret": {"name": "fixed", "namespace": "default"}});
    let secret = hub.create(&hub.secret("fixed", json!({})).with(json!({"immutable": true})));
    let core = hub.core().spec(spec).submit(&hub.sample("core"));
    assert_mentions(&core.until_failure(not_installed("InvalidVariableName")), &["\"NO GOOD\""]);

    core.reconfigure(json!({"variables": null}));
    assert_mentions(&core.until_failure(not_installed("ConfigSecretError")), &["fixed", "immutable"]);

    secret.delete();
    core.until_installed();
    until_holding(&secret, &defaults());
    core.assert_state(State("ConfigSecretSynced", "False", "NamespaceIgnored"));
}

#[test]
fn image_overrides_merge_by_field_and_follow_the_clusterctl_config() {
    let hub = Hub::start();
    let sample = hub.sample("core");
    let deployment = hub.core().install(&sample).installed(sample.get("Deployment"));
    let config = hub.create(&hub.clusterctl_config(json!({"images": [
        {"name": "cluster-api", "tag": "t"},
        {"name": "all", "repository": "example.com/m"},
        {"name": "infrastructure-other", "tag": "wrong"},
    ]})));
    until_image(&deployment, "example.com/m/manager:t");
    config.delete();
    until_image(&deployment, "registry.example.com/upstream/manager:v1");
}

#[test]
fn ranchers_registry_is_optional_and_gives_way_to_a_users_repository() {
    let hub = Hub::new().settings(json!({"rancherRegistry": true})).run();
    let sample = hub.sample("core");
    let deployment = hub.core().install(&sample).installed(sample.get("Deployment"));
    until_image(&deployment, "registry.example.com/upstream/manager:v1");

    let crd = open_crd("management.cattle.io", "Setting", "settings", &["v3"])
        .with_spec(json!({"scope": "Cluster"}));
    hub.plane.install_crd(&crd).unwrap();
    let setting = cluster_object("management.cattle.io/v3", "Setting", "system-default-registry");
    let setting = hub.create(&setting.with(json!({"value": "mirror.example.com:5000/"})));
    until_image(&deployment, "mirror.example.com:5000/upstream/manager:v1");

    let config = hub
        .create(&hub.clusterctl_config(json!({"images": [{"name": "all", "repository": "example.com/m"}]})));
    until_image(&deployment, "example.com/m/manager:v1");
    setting.edit(json!({"value": ""}));
    config.delete();
    until_image(&deployment, "registry.example.com/upstream/manager:v1");
}
