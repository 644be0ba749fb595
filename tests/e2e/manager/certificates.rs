//! The webhook server's certificates, checked by a real client: kubectl.

use base64::prelude::{BASE64_STANDARD, Engine};
use fleetwright_testbed::{Authority, Scratch, Signal};
use serde_json::{Value, json};

use super::*;

fn stored(site: &Site) -> Live {
    site.live(&site.object("v1", "Secret", "fleetwright-webhook-tls"))
}

fn ca_of(secret: &Value) -> Vec<u8> {
    BASE64_STANDARD.decode(secret["data"]["ca.crt"].as_str().unwrap()).unwrap()
}

/// Calls the webhook server as a client that expects `name` and trusts only `ca`.
fn call(manager: &Manager, name: &str, ca: &[u8]) -> Result<(), String> {
    let arguments = [
        format!("--server=https://{}", manager.address("webhook").unwrap()),
        format!("--certificate-authority={}", hub().scratch().write("ca.crt", ca).unwrap().display()),
        format!("--tls-server-name={name}"),
        "get".into(),
        "--raw=/healthz".into(),
    ];
    hub().kubectl().run(arguments).map(drop).map_err(|error| error.to_string())
}

#[test]
fn replicas_that_start_together_serve_one_certificate_for_the_charts_service() {
    let site = Site::new();
    let mut replicas = ["a", "b", "c"].map(|name| replica(&site, name).0.spawn().unwrap());
    replicas.iter_mut().for_each(|replica| replica.await_ready().unwrap());
    let (secret, service) = (stored(&site).get(), format!("fleetwright-webhook.{}.svc", site.namespace));

    for replica in &replicas {
        assert_eq!(call(replica, &service, &ca_of(&secret)), Ok(()));
    }
    assert!(call(&replicas[0], "other.example", &ca_of(&secret)).is_err());
    let calls =
        replicas[1].metrics().unwrap().sum("controller_runtime_webhook_requests_total", &[("code", "200")]);
    assert_eq!(calls, Some(1.0));

    replicas[0].restart().unwrap();
    assert_eq!(stored(&site).get(), secret);
}

#[test]
fn a_certificate_is_renewed_under_the_same_ca_and_served_without_a_restart() {
    let site = Site::new();
    let launch = |validity: &str| {
        replica(&site, validity)
            .0
            .args(["--webhook-url=https://127.0.0.1:1", &format!("--webhook-cert-validity={validity}")])
    };
    // A long-lived CA, so that only the serving certificate falls due.
    drop(launch("1h").start().unwrap());
    let ca = ca_of(&stored(&site).edit(json!({"data": {"tls.crt": ""}})));
    let manager = launch("3s").start().unwrap();

    // By the second renewal the first certificate has expired.
    for _ in 0..2 {
        let before = stored(&site).get();
        stored(&site).until("is renewed", |secret| secret["data"]["tls.crt"] != before["data"]["tls.crt"]);
    }

    eventually("a client with the old CA is served", || call(&manager, "127.0.0.1", &ca));
    assert_eq!(ca_of(&stored(&site).get()), ca);
}

#[test]
fn a_deleted_certificate_is_issued_again() {
    let site = Site::new();
    let manager = replica(&site, "a").0.start().unwrap();
    let before = stored(&site).get();

    stored(&site).delete();

    let after = stored(&site).until("is new", |secret| secret["data"] != before["data"]);
    eventually("it is served", || call(&manager, "fleetwright-webhook", &ca_of(&after)));
}

#[test]
fn a_certificate_from_a_folder_is_reloaded_and_none_is_issued() {
    let (site, folder) = (Site::new(), Scratch::new().unwrap());
    let provide = || {
        let authority = Authority::new().unwrap();
        let issued = authority.issue_server().unwrap();
        std::fs::write(folder.path().join("tls.crt"), issued.certificate).unwrap();
        std::fs::write(folder.path().join("tls.key"), issued.key).unwrap();
        authority.pem().into_bytes()
    };
    let first = provide();
    let manager = replica(&site, "a")
        .0
        .args([format!("--webhook-cert-path={}", folder.path().display())])
        .start()
        .unwrap();
    assert_eq!(call(&manager, "127.0.0.1", &first), Ok(()));

    let second = provide();

    eventually("the new one is served", || call(&manager, "127.0.0.1", &second));
    assert!(!stored(&site).exists());
}

#[test]
fn webhooks_are_served_after_sigterm_but_the_lease_is_not_held_for_them() {
    let site = Site::new();
    let mut manager = replica(&site, "a").0.args(["--webhook-shutdown-delay=1h"]).start().unwrap();
    until_controller(&manager, "running");

    manager.signal(Signal::SIGTERM).unwrap();

    let lease = site.live(&site.object("coordination.k8s.io/v1", "Lease", "fleetwright"));
    lease.until("is released", |lease| lease["spec"]["holderIdentity"] == "");
    assert_eq!(call(&manager, "fleetwright-webhook", &ca_of(&stored(&site).get())), Ok(()));
    assert_eq!(manager.probe("/readyz").unwrap().0, 500);
    assert_eq!(manager.probe("/readyz?exclude=shutdown").unwrap(), (200, "ok".to_owned()));
}

#[test]
fn a_policy_that_refuses_the_certificate_is_named_without_the_keys_that_it_quotes() {
    let site = Site::new();
    let _policy = site.intercept(&["CREATE"], &["secrets"], quote_and_refuse);

    let line = failure_of(&replica(&site, "a").0);

    assert_mentions(&line, &["fleetwright-webhook-tls", "mock.testbed.example"]);
    assert!(!line.contains("it holds"), "{line}");
}
