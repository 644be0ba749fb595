//! Releases as artifacts in a real OCI registry.

use std::io::Write;

use fleetwright_testbed::{Answer, Registry};

use super::harness::*;
use super::publishing::*;

const REPOSITORY: &str = "providers/core";

fn registry() -> Option<Registry> {
    let registry = Registry::start().unwrap();
    if registry.is_none() {
        // `eprintln!` would be captured.
        std::io::stderr().write_all(b"skipped a test of OCI: docker-registry is not installed\n").unwrap();
    }
    registry
}

#[test]
fn the_fully_named_file_wins_and_without_a_version_the_highest_stable_tag() {
    let Some(registry) = registry() else { return };
    let hub = Hub::start();
    let [plain, typed, full] = ["plain", "typed", "full"].map(|mark| marked(&hub, "v1.10.0", mark));
    let layers = [
        ("components.yaml", plain.components()),
        ("core-cluster-api-v1.10.0-components.yaml", full.components()),
        ("core-components.yaml", typed.components()),
        ("metadata.yaml", plain.of_contract("v1beta1").metadata()),
        ("core-cluster-api-v1.10.0-metadata.yaml", full.metadata()),
    ];
    registry.push(REPOSITORY, "v1.10.0", &layers).unwrap();
    for tag in ["v1.9.0", "v2.0.0-rc.1", "latest"] {
        registry.push(REPOSITORY, tag, &layers[..1]).unwrap();
    }
    let source = format!("http://{}/{REPOSITORY}", registry.address());
    let core = hub.core().fetching(json!({"oci": source})).spec(json!({"version": null})).create();
    let installed = core.until_running("full");
    assert_eq!([&installed["spec"]["version"], &installed["status"]["contract"]], ["v1.10.0", "v1beta2"]);

    core.reconfigure(json!({"fetchConfig": {"oci": format!("{source}:latest")}}));
    core.until_told(FETCH_ERROR, "core-cluster-api-v1.10.0-metadata.yaml, metadata.yaml");
    core.reconfigure(json!({"fetchConfig": {"oci": source}, "version": "v1.11.0"}));
    core.until_told(FETCH_ERROR, "404");
}

#[test]
fn an_index_is_followed_and_content_must_match_its_digest() {
    let Some(registry) = registry() else { return };
    let hub = Hub::start();
    let [components, metadata] = files(&marked(&hub, FIRST_VERSION, "indexed"));
    let parts = [("a", components), ("b", metadata)]
        .map(|(tag, file)| registry.push(REPOSITORY, tag, &[file]).unwrap());
    let index = registry.push_index(REPOSITORY, "all", &parts).unwrap();
    let source = format!("http://{}/{REPOSITORY}", registry.address());
    let pinned = format!("{source}@{}", index["digest"].as_str().unwrap());
    let core = hub.core().fetching(json!({"oci": pinned})).create();
    core.until_running("indexed");

    let damaged = marked(&hub, FIRST_VERSION, "damaged");
    registry.push(REPOSITORY, "damaged", &files(&damaged)).unwrap();
    registry.damage(&damaged.components()).unwrap();
    core.reconfigure(json!({"fetchConfig": {"oci": format!("{source}:damaged")}}));
    core.until_told(FETCH_ERROR, "does not match its digest");
}

#[test]
fn a_registry_may_ask_for_a_password_but_a_host_that_it_redirects_to_may_not() {
    let Some(mut registry) = registry() else { return };
    let internet = Internet::new();
    let (address, hub) = (registry.behind_password(&internet.authority).unwrap(), internet.hub().run());
    registry.push(REPOSITORY, FIRST_VERSION, &files(&marked(&hub, FIRST_VERSION, "guarded"))).unwrap();
    let login = json!({"OCI_USERNAME": Registry::USER, "OCI_PASSWORD": "wrong-password"});
    let secret = hub.create(&hub.secret("cluster-api", login));
    let core = hub.core().fetching(json!({"oci": format!("{address}/{REPOSITORY}")})).create();
    assert_mentions(&core.until_failure(FETCH_ERROR), &["401", "OCI_PASSWORD"]);

    secret.edit(json!({"stringData": {"OCI_PASSWORD": Registry::PASSWORD}}));
    core.until_running("guarded");

    let (front, elsewhere) = (internet.server(), internet.server());
    front.put("/", Answer::redirect(&elsewhere.url("/")));
    let challenge = format!("Bearer realm=\"{}\"", elsewhere.url("/token"));
    elsewhere.put("/", Answer::empty(401).header("www-authenticate", &challenge));
    core.reconfigure(json!({"fetchConfig": {"oci": format!("{}/{REPOSITORY}", front.address())}}));
    core.until_told(FETCH_ERROR, &front.url("/v2/"));
    assert_eq!(logins(&elsewhere), [""]);
    core.assert_keeps_quiet_about(&hub, &["-password"]);
}

#[test]
fn a_token_comes_from_a_password_a_refresh_token_the_secret_or_for_the_asking() {
    let Some(mut registry) = registry() else { return };
    let internet = Internet::new();
    let (service, token) = (internet.server(), Registry::token(&internet.authority, REPOSITORY).unwrap());
    let address = registry.behind_tokens(&internet.authority, &service.url("/token")).unwrap();
    let granted = token.clone();
    service.route("/token", move |visit| {
        let asked = ["service", "scope"].map(|name| visit.parameter(name).unwrap_or(""));
        let grant = ["grant_type", "refresh_token", "client_id"].map(|name| visit.parameter(name));
        match (visit.method.as_str(), grant) {
            _ if asked != [Registry::SERVICE, "repository%3Aproviders%2Fcore%3Apull"] => Answer::empty(400),
            ("GET", _) if has_login(visit, Registry::USER, Registry::PASSWORD) => {
                Answer::json(200, &json!({"token": granted}))
            }
            ("POST", [Some("refresh_token"), Some("long%2Blived"), Some(_)]) => {
                Answer::json(200, &json!({"access_token": granted}))
            }
            _ => Answer::empty(401),
        }
    });
    let hub = internet.hub().run();
    let secret = hub.create(&hub.secret("cluster-api", json!({})));
    let core = hub.core().fetching(json!({"oci": format!("{address}/{REPOSITORY}")})).create();
    assert_mentions(&core.until_failure(FETCH_ERROR), &[&service.url("/token"), "401"]);

    let pull_with = |tag: &str, credentials: Value| {
        registry.push(REPOSITORY, tag, &files(&marked(&hub, FIRST_VERSION, tag))).unwrap();
        let none =
            json!({"OCI_USERNAME": "", "OCI_PASSWORD": "", "OCI_REFRESH_TOKEN": "", "OCI_ACCESS_TOKEN": ""});
        secret.edit(json!({"stringData": none.with(credentials)}));
        // Else the new tag might be pulled with the old credentials.
        hub.settle();
        core.reconfigure(json!({"fetchConfig": {"oci": format!("{address}/{REPOSITORY}:{tag}")}}));
        core.until_running(tag);
    };
    pull_with("password", json!({"OCI_USERNAME": Registry::USER, "OCI_PASSWORD": Registry::PASSWORD}));
    pull_with("refreshed", json!({"OCI_REFRESH_TOKEN": "long+lived", "OCI_ACCESS_TOKEN": "expired"}));
    pull_with("given", json!({"OCI_ACCESS_TOKEN": token}));
    service.put("/token", Answer::json(200, &json!({"token": token})));
    pull_with("anonymous", json!({}));
    core.assert_keeps_quiet_about(&hub, &[Registry::PASSWORD, "lived", &token]);
}
