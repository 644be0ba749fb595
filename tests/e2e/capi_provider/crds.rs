//! What the API server makes of our CRDs. No manager runs.

use super::harness::*;

fn create(hub: &Hub, spec: Value) -> Result<Value, String> {
    let provider = hub.object(TURTLES_API, "CAPIProvider", &crate::support::unique_name());
    let provider = provider.with_spec(json!({"type": "core"})).with_spec(spec);
    hub.plane.client().create(&provider).map_err(|error| error.message)
}

#[test]
fn a_spec_that_breaks_a_rule_is_rejected_with_the_fields_name() {
    let hub = Hub::new();
    let (url, selector) = ("https://example.com/v1.0.0/components.yaml", json!({"matchLabels": {"a": "b"}}));
    let both = json!({"rancherCloudCredential": "a", "rancherCloudCredentialNamespaceName": "b:c"});
    let rejected = [
        (json!({"type": null}), "type"),
        (json!({"version": "latest"}), "version"),
        (json!({"version": "1.2.3"}), "version"),
        (json!({"version": "v1.2"}), "version"),
        (json!({"fetchConfig": {}}), "fetchConfig"),
        (json!({"fetchConfig": {"url": url, "selector": selector}}), "fetchConfig"),
        (json!({"fetchConfig": {"url": url, "oci": "example.com/demo"}}), "fetchConfig"),
        (json!({"credentials": {}}), "credentials"),
        (json!({"credentials": both}), "credentials"),
        (json!({"credentials": {"rancherCloudCredentialNamespaceName": "name"}}), "NamespaceName"),
        (json!({"patches": [{"patch": "{}"}], "manifestPatches": ["{}"]}), "manifestPatches"),
    ];
    for (spec, field) in rejected {
        assert_mentions(&create(&hub, spec.clone()).expect_err(&spec.to_string()), &[field]);
    }
}

#[test]
fn what_either_version_of_turtles_accepts_is_stored_unchanged() {
    let hub = Hub::new();
    let accepted = [
        json!({"type": "anything"}),
        json!({"version": "v1.2.3-rc.1+build"}),
        json!({"fetchConfig": {"oci": "example.com/demo"}, "enableAutomaticUpdate": true}),
        json!({"configSecret": {"name": "a", "namespace": "b"}}),
        json!({"credentials": {"rancherCloudCredentialNamespaceName": "a:b"}}),
        json!({"patches": [{"patch": "[]", "target": {"kind": "Service", "labelSelector": "a=b"}}]}),
        json!({"deployment": {"tolerations": [{"operator": "Exists"}], "containers": [{"name": "a", "args": {"--v": "2"}}]}}),
    ];
    for spec in accepted {
        assert_eq!(create(&hub, spec.clone()).unwrap()["spec"], json!({"type": "core"}).with(spec));
    }
}

#[test]
fn a_new_provider_is_pending_with_the_default_variables_and_verbosity() {
    let hub = Hub::new();
    let created =
        create(&hub, json!({"manager": {}, "additionalDeployments": {"helper": {"manager": {}}}})).unwrap();

    let provider = hub.live(&created).get();
    let variables =
        json!({"CLUSTER_TOPOLOGY": "true", "EXP_CLUSTER_RESOURCE_SET": "true", "EXP_MACHINE_POOL": "true"});
    assert_eq!(provider["status"], json!({"phase": "Pending", "variables": variables}));
    assert_eq!(provider["spec"]["manager"]["verbosity"], 1);
    assert_eq!(provider["spec"]["additionalDeployments"]["helper"]["manager"]["verbosity"], 1);
    let table = hub.plane.kubectl().run(["get", "capiproviders", "--namespace", &hub.namespace]).unwrap();
    assert_mentions(&table, &["TYPE", "INSTALLEDVERSION", "PHASE", "core", "Pending"]);
}

#[test]
fn a_clusterctl_config_has_one_possible_name() {
    let hub = Hub::new();
    let config =
        hub.clusterctl_config(json!({"images": [{"name": "all", "repository": "example.com/mirror"}]}));

    let refusal =
        hub.plane.client().create(&config.with(json!({"metadata": {"name": "other"}}))).unwrap_err();

    assert_mentions(&refusal.message, &["clusterctl-config"]);
    assert_eq!(hub.create(&config).get()["spec"], config["spec"]);
}
