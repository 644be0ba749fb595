//! Rancher's cloud credentials, as variables.

use super::configuration::{defaults_and, until_holding};
use super::harness::*;

const CONDITION: &str = "RancherCredentialsSecretMapped";
const MAPPED: State = State(CONDITION, "True", "CredentialsMapped");
const NO_SOURCE: State = State(CONDITION, "False", "RancherCredentialSourceMissing");
const NO_KEY: State = State(CONDITION, "False", "RancherCredentialKeyMissing");

/// The keys of a credential. The value of each field is `<field>-<round>`.
fn keys(stem: &str, fields: &[&str], round: &str) -> Value {
    fields
        .iter()
        .map(|field| (format!("{stem}credentialConfig-{field}"), format!("{field}-{round}")))
        .collect()
}

/// An infrastructure provider whose credential is Secret `<name>-source`.
fn provider(hub: &Hub, name: &str) -> Provider {
    let source = format!("{}:{name}-source", hub.namespace);
    hub.provider("infrastructure", name)
        .spec(json!({"credentials": {"rancherCloudCredentialNamespaceName": source}}))
}

/// Each provider, the keys of its credential, and the variables that they give.
fn clouds(round: &str) -> [(&'static str, Value, Value); 5] {
    let plain = |field: &str| format!("{field}-{round}");
    let base64 = |field: &str| encoded(plain(field));
    let profile = format!(
        "[default]\naws_access_key_id = accessKey-{round}\naws_secret_access_key = secretKey-{round}\nregion = defaultRegion-{round}"
    );
    let aws = json!({
        "AWS_ACCESS_KEY_ID": plain("accessKey"),
        "AWS_SECRET_ACCESS_KEY": plain("secretKey"),
        "AWS_REGION": plain("defaultRegion"),
        "AWS_B64ENCODED_CREDENTIALS": encoded(profile),
    });
    let azure = json!({
        "AZURE_SUBSCRIPTION_ID": plain("subscriptionId"), "AZURE_SUBSCRIPTION_ID_B64": base64("subscriptionId"),
        "AZURE_CLIENT_ID": plain("clientId"), "AZURE_CLIENT_ID_B64": base64("clientId"),
        "AZURE_CLIENT_SECRET": plain("clientSecret"), "AZURE_CLIENT_SECRET_B64": base64("clientSecret"),
        "AZURE_TENANT_ID": plain("tenantId"), "AZURE_TENANT_ID_B64": base64("tenantId"),
        "EXP_AKS_RESOURCE_HEALTH": "true",
    });
    let gcp = json!({"GCP_B64ENCODED_CREDENTIALS": base64("authEncodedJson"), "EXP_CAPG_GKE": "true"});
    let ocean = json!({"DIGITALOCEAN_ACCESS_TOKEN": plain("accessToken"), "DO_B64ENCODED_CREDENTIALS": base64("accessToken")});
    let vsphere = json!({"VSPHERE_USERNAME": plain("username"), "VSPHERE_PASSWORD": plain("password")});
    [
        ("aws", keys("amazonec2", &["accessKey", "secretKey", "defaultRegion"], round), aws),
        ("azure", keys("azure", &["subscriptionId", "clientId", "clientSecret", "tenantId"], round), azure),
        ("gcp", keys("google", &["authEncodedJson"], round), gcp),
        ("digitalocean", keys("digitalocean", &["accessToken"], round), ocean),
        ("vsphere", keys("vmwarevsphere", &["username", "password"], round), vsphere),
    ]
}

#[test]
fn each_clouds_credential_gives_its_exact_variables_and_follows_a_rotation() {
    let hub = Hub::start();
    let unlisted = provider(&hub, "openstack").create();
    let providers = clouds("").map(|(name, ..)| provider(&hub, name).create());
    // The first gives base64 that differs between the standard alphabet and the one for URLs.
    for round in ["???>>>~", "rotated"] {
        for (provider, (name, keys, expected)) in providers.iter().zip(clouds(round)) {
            hub.plane.client().apply(&hub.secret(&format!("{name}-source"), keys)).unwrap();
            until_holding(&provider.config_secret(), &defaults_and(expected));
            provider.until_state(MAPPED);
        }
    }
    unlisted.until_state(WAITING_FOR_CORE);
    assert!(!unlisted.status().to_string().contains(CONDITION));

    providers[0].reconfigure(json!({"credentials": null}));
    until_holding(&providers[0].config_secret(), &defaults_and(json!({})));
    providers[0].until("drops the condition", |it| !it["status"].to_string().contains(CONDITION));
}

#[test]
fn a_credential_of_the_right_name_but_another_driver_is_missing_and_nothing_is_installed() {
    let hub = Hub::start();
    hub.ready_core();
    hub.plane.client().apply(&cluster_object("v1", "Namespace", "cattle-global-data")).unwrap();
    let (driver, shown) = ("provisioning.cattle.io/driver", &hub.namespace);
    let source = hub.secret(shown, keys("vmwarevsphere", &["username", "password"], "1"));
    let source = source.in_namespace("cattle-global-data").annotated("field.cattle.io/name", shown);
    let source = hub.create(&source.annotated(driver, "vsphere"));

    let (sample, spec) = (hub.sample("vsphere"), json!({"credentials": {"rancherCloudCredential": shown}}));
    let provider = hub.provider("infrastructure", "vsphere").spec(spec).submit(&sample);
    let message = provider.until_failure(NO_SOURCE);
    assert_mentions(
        &message,
        &[&format!("Rancher Credentials secret named {shown} was not located"), "vmwarevsphere"],
    );
    hub.settle();
    assert!(!provider.installed(sample.get("Deployment")).exists());

    source.annotate(driver, "vmwarevsphere");
    provider.until_installed();
    provider.assert_state(MAPPED);
}

#[test]
fn a_missing_key_is_named_and_neither_it_nor_a_missing_source_blanks_good_values() {
    let hub = Hub::start();
    hub.ready_core();
    let [_, (_, complete, expected), ..] = clouds("1");
    let no_tenant = json!({"azurecredentialConfig-tenantId": null});
    let source = hub.create(&hub.secret("azure-source", complete.with(no_tenant.clone())));
    let needs_tenant = release_object("v1", "ConfigMap", "tenant").holding("${AZURE_TENANT_ID}");
    let provider = provider(&hub, "azure").install(&hub.sample("azure").plus(needs_tenant.clone()));
    assert_eq!(provider.until_failure(NO_KEY), "Credential keys missing: azurecredentialConfig-tenantId");

    source.edit(json!({"stringData": complete}));
    provider.until_state(MAPPED);
    provider.installed(&needs_tenant).until_value("tenantId-1");
    let good = until_holding(&provider.config_secret(), &defaults_and(expected));

    source.edit(json!({"data": no_tenant}));
    provider.until_state(NO_KEY);
    source.delete();
    provider.until_state(NO_SOURCE);
    assert_eq!(provider.config_secret().get().version(), good.version());
}

#[test]
fn a_credential_reaches_no_status_event_or_log_even_when_the_server_quotes_it() {
    let hub = Hub::new().flags(["--log-level=debug"]).run();
    hub.ready_core();
    let [(_, keys, variables), ..] = clouds("is/not a label");
    hub.create(&hub.secret("aws-source", keys));
    let refused = release_object("v1", "ConfigMap", "refused")
        .labelled("plain", "${AWS_SECRET_ACCESS_KEY}")
        .labelled("encoded", "${AWS_B64ENCODED_CREDENTIALS}");
    let provider = provider(&hub, "aws").submit(&hub.sample("aws").plus(refused));
    assert_mentions(&provider.until_failure(not_installed("InstallFailed")), &["refused"]);

    let mut secret = until_holding(&provider.config_secret(), &defaults_and(variables.clone()));
    let seen = json!([provider.get(), provider.events(), secret["metadata"].take(), hub.manager().log()])
        .to_string();
    for (name, value) in variables.as_object().unwrap() {
        assert!(!seen.contains(value.as_str().unwrap()), "{name} is in {seen}");
    }
}
