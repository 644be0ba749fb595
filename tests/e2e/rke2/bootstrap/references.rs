//! The Secrets and ConfigMaps that data draws on.

use fleetwright_testbed::leaks::PLANTED;

use super::*;
use crate::support::{Interceptor, quote_and_refuse};

#[test]
fn a_missing_secret_or_key_is_named_and_supplying_it_suffices() {
    let stage = Stage::running(Tenant::new());
    stage.control_plane.edit(json!({"spec": {"serverConfig": {"auditPolicySecret": {"name": "audit"}}}}));
    let server = stage.server("server", json!({}));
    assert_mentions(&server.waits("does not exist"), &["serverConfig.auditPolicySecret", "/audit"]);

    let audit = stage.supply("audit", json!({"policy.yaml": "confidential"}));
    let said = server.waits("has no key \"audit-policy.yaml\"");
    assert_mentions(&said, &[&format!("Secret {}/audit", stage.tenant.namespace)]);
    server.config.until_warning("has no key");
    assert_eq!(server.old_condition("Ready")["severity"], "Warning");

    audit.edit(json!({"stringData": {"audit-policy.yaml": "confidential"}}));
    assert_eq!(server.data().file("/etc/rancher/rke2/audit-policy.yaml"), "confidential");
    let events = Value::from(stage.tenant.list("v1", "Event")).to_string();
    for text in [said, events, stage.tenant.log(Provider::Bootstrap)] {
        assert!(!text.contains("confidential") && !text.contains("t0ken"));
    }
}

#[test]
fn neither_a_file_that_cannot_be_decoded_nor_a_policy_that_quotes_the_data_shows_a_value() {
    let stage = Stage::running(Tenant::new());
    let tenant = &stage.tenant;
    stage.supply("files", json!({"key": "planted-in-a-file!"}));
    let _policy =
        Interceptor::start(tenant.client(), &tenant.namespace, &["CREATE"], &["secrets"], quote_and_refuse);
    let file = json!({"path": "/key", "contentFrom": {"secret": {"name": "files", "key": "key"}}});

    let undecodable =
        stage.worker("undecodable", json!({"files": [file.with(json!({"encoding": "base64"}))]}));
    let refused = stage.worker("refused", json!({"files": [file]}));

    let said = undecodable.waits("/key") + &refused.waits("mock.testbed.example");
    refused.config.until_warning("mock.testbed.example");
    for text in [said, Value::from(tenant.list("v1", "Event")).to_string(), tenant.log(Provider::Bootstrap)] {
        assert!(!text.contains(PLANTED) && !text.contains("it holds"), "{text}");
    }
}

#[test]
fn each_registry_keeps_its_own_ca_and_one_that_skips_verification_needs_none() {
    let stage = Stage::running(Tenant::new());
    let trusting = |name: &str| {
        stage.supply(name, json!({"ca.crt": format!("CA of {name}")}));
        json!({"tls": {"tlsConfigSecret": {"name": name}}})
    };
    let configs = json!({"a.test": trusting("a"), "b.test:5000": trusting("b"), "c.test": {"tls": {"insecureSkipVerify": true}}});
    let data = stage.worker("worker", json!({"privateRegistriesConfig": {"configs": configs}})).data();
    let written = data.yaml("registries.yaml")["configs"].take();
    let authority = |name: &str| data.file(written[name]["tls"]["ca_file"].as_str().unwrap());
    assert_eq!([authority("a.test"), authority("b.test:5000")], ["CA of a", "CA of b"]);
    assert_eq!(written["c.test"], json!({"tls": {"insecure_skip_verify": true}}));
}

#[test]
fn an_incomplete_registry_password_is_reported() {
    let stage = Stage::running(Tenant::new());
    stage.supply("auth", json!({"username": "me"}));
    let configs = json!({"a.test": {"authSecret": {"name": "auth"}}});
    let worker = stage.worker("worker", json!({"privateRegistriesConfig": {"configs": configs}}));
    worker.waits("/auth needs the keys username and password");
}

#[test]
fn data_that_no_secret_can_hold_is_reported_and_gzip_may_cure_that() {
    let stage = Stage::running(Tenant::new());
    stage.tenant.create(&stage.tenant.config_map("large", json!({"text": "x".repeat(600_000)})));
    let file = |path| json!({"path": path, "contentFrom": {"configMap": {"name": "large", "key": "text"}}});
    let worker = stage.worker("worker", json!({"files": [file("/a"), file("/b")]}));
    assert_mentions(&worker.waits("a Secret holds"), &["gzipUserData"]);
    worker.config.edit(json!({"spec": {"gzipUserData": true}}));
    worker.config.until_state(READY);
}

#[test]
fn references_cross_namespaces_unless_the_operator_forbids_it() {
    let stage = Stage::running(Tenant::alone(Contract::V1Beta1));
    let other = stage.tenant.neighbour();
    other.create(&other.secret("shared", json!({"key": "theirs"})));
    stage.supply("shared", json!({"key": "ours"}));
    let from = |namespace: &str| {
        let secret = json!({"name": "shared", "namespace": namespace, "key": "key"});
        json!({"files": [{"path": "/shared", "contentFrom": {"secret": secret}}]})
    };
    assert_eq!(stage.worker("allowed", from(&other.namespace)).data().file("/shared"), "theirs");

    stage.tenant.restart(Provider::Bootstrap, &["--rke2-bootstrap-cross-namespace-references=false"]);
    let mark = other.mark();
    let said = stage.worker("refused", from(&other.namespace)).waits("in another namespace");
    assert_mentions(&said, &["files[0].contentFrom.secret", "--rke2-bootstrap-cross-namespace-references"]);
    assert_eq!(stage.worker("local", from(&stage.tenant.namespace)).data().file("/shared"), "ours");

    stage.tenant.restart(Provider::Bootstrap, &["--cross-namespace-references=false"]);
    let said = stage.worker("guarded", from(&other.namespace)).waits("--cross-namespace-references=false");
    assert_mentions(&said, &["files[0].contentFrom.secret", "--trusted-namespaces"]);
    stage.secret("allowed").assert_exists();
    assert!(other.requests(mark).is_empty());
}
