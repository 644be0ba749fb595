//! Who issues the certificates of a provider's webhooks.

use super::harness::*;

const CALLERS: [&str; 3] = [MUTATING, VALIDATING, CRD];

/// A core with webhooks.
struct Served {
    core: Provider,
    sample: Sample,
    secret: Live,
}

impl Served {
    fn install(hub: &Hub) -> Self {
        let sample = hub.sample("core").complete();
        let core = hub.core().install(&sample);
        Self { secret: core.object("v1", "Secret", &sample.certificate_secret()), core, sample }
    }

    fn live(&self, kind: &str) -> Live {
        self.core.installed(self.sample.get(kind))
    }

    fn host(&self) -> String {
        format!("{}.{}.svc", self.sample.get("Service").name(), self.core.namespace())
    }

    /// Whether the API server, with each caBundle as it is now, would trust a pod that has mounted `secret`.
    fn is_trusted(&self, secret: &Value) -> Result<(), String> {
        CALLERS.iter().try_for_each(|kind| handshake(secret, &self.host(), &self.live(kind).get()))
    }

    #[track_caller]
    fn until_trusted(&self) -> Value {
        eventually("the certificate is trusted", || {
            let secret = self.secret.until_present();
            self.is_trusted(&secret).map(|()| secret)
        })
    }
}

#[test]
fn without_cert_manager_we_issue_a_certificate_that_every_caller_trusts() {
    let mut hub = Hub::start();
    let served = Served::install(&hub);

    let secret = served.secret.get();
    assert_eq!(served.is_trusted(&secret), Ok(()));
    let (host, hook) = (served.host(), served.live(MUTATING).get());
    assert_eq!(handshake(&secret, &format!("{host}.cluster.local"), &hook), Ok(()));
    assert!(handshake(&secret, &host.replace(&hub.namespace, UPSTREAM_NAMESPACE), &hook).is_err());
    assert_eq!(
        Vec::from_iter(secret["data"].as_object().unwrap().keys()),
        ["ca.crt", "ca.key", "tls.crt", "tls.key"]
    );
    assert_eq!(secret["type"], "kubernetes.io/tls");
    assert!(CALLERS.iter().all(|kind| served.live(kind).get().annotation(INJECT_CA).is_none()));

    served.core.move_to(&served.sample.at("v1.1.0"));
    served.core.until_installed();
    hub.assert_silent_after_restart();
    assert_eq!(served.secret.get()["data"], secret["data"]);
}

#[test]
fn a_certificate_is_renewed_under_the_same_ca_without_restarting_pods() {
    let mut hub = Hub::start();
    let served = Served::install(&hub);
    let (first, pods) = (served.secret.get(), served.live("Deployment").get()["spec"]["template"].take());
    // The CA is long-lived by now, so that only the serving certificate falls due.
    hub.restart_with(&["--capi-provider-certificate-validity=3s"]);
    served.secret.edit(json!({"data": {"tls.crt": ""}}));

    // By the last renewal the first short certificate has expired.
    for _ in 0..3 {
        let before = served.secret.get();
        served.secret.until("is renewed", |secret| secret["data"]["tls.crt"] != before["data"]["tls.crt"]);
    }

    assert_eq!(served.until_trusted()["data"]["ca.crt"], first["data"]["ca.crt"]);
    assert_eq!(served.live("Deployment").get()["spec"]["template"], pods);
}

#[test]
fn a_deleted_or_damaged_secret_and_an_emptied_ca_bundle_are_restored() {
    let hub = Hub::start();
    let served = Served::install(&hub);
    let before = served.secret.get();

    served.secret.delete();
    assert_ne!(served.until_trusted()["data"]["tls.key"], before["data"]["tls.key"]);

    served.secret.edit(json!({"data": {"tls.key": before["data"]["tls.key"]}}));
    served.until_trusted();

    served.live(VALIDATING).edit(json!([{"op": "remove", "path": "/webhooks/0/clientConfig/caBundle"}]));
    served.until_trusted();
}

#[test]
fn a_certificate_follows_the_names_in_the_release() {
    let hub = Hub::start();
    let served = Served::install(&hub);

    let names = json!({"dnsNames": [served.host(), "hooks.example.com"]});
    served.core.offer(&served.sample.changing("Certificate", |it| it.with_spec(names)));

    eventually("the new name is served", || {
        handshake(&served.secret.get(), "hooks.example.com", &served.live(MUTATING).get())
    });
}

#[test]
fn with_cert_manager_its_objects_are_installed_and_what_it_injects_stays() {
    let spare = Spare::take();
    spare.install_cert_manager();
    let mut hub = Hub::on(spare.plane()).run();
    let served = Served::install(&hub);

    assert_eq!(served.live("Certificate").get()["spec"]["dnsNames"][0], served.host());
    served.live("Issuer").assert_exists();
    assert!(!served.secret.exists());
    let source = format!("{}/{}", hub.namespace, served.sample.get("Certificate").name());
    let authority = encoded(hub.plane.authority().pem());
    for kind in CALLERS {
        let injected =
            served.live(kind).edit(json!([{"op": "add", "path": ca_bundle_path(kind), "value": authority}]));
        assert_eq!(injected.annotation(INJECT_CA), Some(&*source));
    }

    let relabel =
        |sample: Sample, kind: &&str| sample.changing(kind, |it| it.labelled("example.com/new", "yes"));
    served.core.move_to(&CALLERS.iter().fold(served.sample.at("v1.1.0"), relabel));
    served.core.until_installed();
    hub.assert_silent_after_restart();
    for kind in CALLERS {
        let object = served.live(kind).get();
        assert_eq!(object.label("example.com/new"), Some("yes"));
        assert_eq!(object.pointer(ca_bundle_path(kind)), Some(&json!(authority)));
    }

    hub.restart_with(&["--capi-provider-certificates=builtin"]);
    served.until_trusted();
    served.live("Certificate").until_gone();
    served.live("Issuer").until_gone();
    assert!(CALLERS.iter().all(|kind| served.live(kind).get().annotation(INJECT_CA).is_none()));
}

#[test]
fn when_cert_manager_arrives_it_is_handed_the_certificate_in_working_order() {
    let spare = Spare::take();
    let hub = Hub::on(spare.plane()).run();
    let served = Served::install(&hub);
    let before = served.secret.get();

    spare.install_cert_manager();

    served.live("Certificate").until_present();
    served.live(VALIDATING).until("asks for injection", |it| it.annotation(INJECT_CA).is_some());
    hub.settle();
    assert_eq!(served.secret.get()["data"], before["data"]);
    assert_eq!(served.is_trusted(&before), Ok(()));
}

#[test]
fn when_cert_manager_is_demanded_the_install_waits_for_it() {
    let spare = Spare::take();
    let hub = Hub::on(spare.plane()).flags(["--capi-provider-certificates=cert-manager"]).run();
    let sample = hub.sample("core").with_webhooks();
    let core = hub.core().submit(&sample);
    assert_mentions(&core.until_failure(not_installed("InstallFailed")), &["cert-manager"]);

    spare.install_cert_manager();

    core.until_installed();
    core.installed(sample.get("Certificate")).assert_exists();
}

#[test]
fn for_rancher_the_service_asks_for_the_certificate() {
    let hub = Hub::new().flags(["--capi-provider-certificates=rancher"]).run();

    let served = Served::install(&hub);

    assert_eq!(
        served.live("Service").get().annotation(NEED_A_CERT),
        Some(&*served.sample.certificate_secret())
    );
    served.core.assert_state(MANAGED_BY_RANCHER);
    assert!(!served.secret.exists());
}

#[test]
fn while_the_spec_is_broken_what_runs_is_still_repaired_and_gets_certificates() {
    let mut hub = Hub::start();
    let served = Served::install(&hub);
    served.core.reconfigure(json!({"version": "v0.9.0"}));
    served.core.until_failure(refused("UnsupportedProviderDowngradeReason"));
    hub.assert_silent_after_restart();

    hub.restart_with(&["--capi-provider-certificate-validity=3s"]);
    served.live(VALIDATING).delete();
    served.live(VALIDATING).until_present();
    served.secret.edit(json!({"data": {"tls.crt": ""}}));
    let certificate = |secret: &Value| secret["data"]["tls.crt"].clone();
    let issued = served.secret.until("has a certificate", |secret| certificate(secret) != "");
    served.secret.until("is renewed", |secret| certificate(secret) != certificate(&issued));
    served.until_trusted();
}
