//! Approval and signing.

use std::time::{Duration, SystemTime};

use base64::prelude::{BASE64_STANDARD, Engine};
use fleetwright_testbed::Authority;

use super::*;

const APPROVED: State = State("Approved", "True", "AutoApprovedByHubCSRApprovingController");

fn install_both_signers(addon: &Addon, clusters: &[&str]) {
    create(&signing_ca(MANAGER_NAMESPACE, &addon.name));
    install(addon, clusters, &[kube_client(&[]), custom_signer(json!({"signingCA": {"name": addon.name}}))]);
}

#[test]
fn a_klusterlet_gets_its_agents_certificate_from_either_signer() {
    let addon = Addon::new();
    install_both_signers(&addon, &["c1"]);
    let klusterlet = Klusterlet::new(&addon, "c1");
    let group = format!("{SYSTEM}:cluster:{}:addon:{}", addon.cluster("c1"), addon.name);
    for signer in [KUBE_SIGNER, CUSTOM_SIGNER] {
        let filed = klusterlet.ask_as_told(signer);
        let identity = filed.until_issued().identity().unwrap();
        filed.csr.until_state(APPROVED);
        assert_eq!(identity["username"], format!("{group}:agent:{}-agent", addon.name));
        let mut groups: Vec<_> = items(&identity["groups"]).iter().filter_map(Value::as_str).collect();
        groups.sort();
        assert_eq!(groups, ["system:authenticated", &format!("{SYSTEM}:addon:{}", addon.name), &group]);
    }
}

#[test]
fn no_cluster_gets_anothers_certificate_and_each_refusal_is_explained_once() {
    let addon = Addon::new();
    install_both_signers(&addon, &["c1", "c10"]);
    let (c1, c10) = (Klusterlet::new(&addon, "c1"), Klusterlet::new(&addon, "c10"));
    let of_c1 = c1.subject(KUBE_SIGNER);
    // With this driver, the subject in the status is the cluster's to write.
    c10.report(json!({"driver": "token", "subject": of_c1}));
    addon.on("c10").until_state(TOKEN_READY);

    let mut refused = Vec::new();
    for signer in [KUBE_SIGNER, CUSTOM_SIGNER] {
        refused.push((c10.ask(signer, "c1", &of_c1), "is not the klusterlet of"));
        refused.push((c10.ask(signer, "c10", &of_c1), "the subject must be exactly"));
    }
    refused.push((c1.ask("example.com/other", "c1", &of_c1), "does not register signer"));
    for (filed, why) in &refused {
        filed.csr.until_warning(why);
        filed.csr.label("example.com/touched", "yes");
    }
    // Events are written in order, so any repeat would come before this one.
    c10.ask(KUBE_SIGNER, "c1", &of_c1).csr.until_warning("NotApproved");
    addon.settle();
    for (filed, _) in &refused {
        let csr = filed.csr.get();
        assert_eq!(csr["status"], json!({}));
        let path = format!("/api/v1/events?fieldSelector=involvedObject.uid={}", csr.uid());
        let events = hub().client().get(&path).unwrap();
        assert_eq!(items(&events["items"]).iter().map(|event| &event["count"]).collect::<Vec<_>>(), [1]);
    }
}

#[test]
fn an_expired_ca_signs_nothing_and_one_near_its_end_signs_only_until_then() {
    let (addon, hour) = (Addon::new(), Duration::from_secs(3600));
    let ca_ending = |end| {
        let ca = Authority::ending(end).unwrap();
        signing_ca(&addon.name, "ca")
            .with(json!({"stringData": {"tls.crt": ca.pem(), "tls.key": ca.key_pem()}}))
    };
    let secret = create(&ca_ending(SystemTime::now() - hour));
    install(&addon, &["c1"], &[custom_signer(json!({"signingCA": {"namespace": addon.name, "name": "ca"}}))]);

    let filed = Klusterlet::new(&addon, "c1").ask_as_told(CUSTOM_SIGNER);
    filed.csr.until_warning("has expired; renew it");
    assert_eq!(filed.csr.get()["status"]["certificate"], Value::Null);

    let end = SystemTime::now() + hour;
    secret.edit(ca_ending(end));
    filed.until_issued();
    let issued = BASE64_STANDARD.decode(filed.csr.get()["status"]["certificate"].as_str().unwrap()).unwrap();
    let (_, issued) = x509_parser::pem::parse_x509_pem(&issued).unwrap();
    let expected = time::OffsetDateTime::from(end).unix_timestamp();
    assert_eq!(issued.parse_x509().unwrap().validity().not_after.timestamp(), expected);
}

#[test]
fn a_custom_subject_is_signed_once_its_ca_is_usable() {
    let addon = Addon::new();
    let subject = json!({"user": "collector", "groups": ["g1", "g2"], "organizationUnit": ["u1", "u2"]});
    let signer = json!({"subject": subject, "signingCA": {"namespace": addon.name, "name": "ca"}});
    install(&addon, &["c1"], &[custom_signer(signer)]);
    let klusterlet = Klusterlet::new(&addon, "c1");
    assert_eq!(klusterlet.subject(CUSTOM_SIGNER)["organizationUnits"], json!(["u1", "u2"]));

    let filed = klusterlet.ask_as_told(CUSTOM_SIGNER);
    filed.csr.until_warning(&format!("Secret {}/ca does not exist", addon.name));
    let ca = signing_ca(&addon.name, "ca");
    let secret = create(&ca.with(json!({"stringData": {"tls.key": "no key"}})));
    filed.csr.until_warning("tls.key is not");
    secret.edit(ca);

    let identity = filed.until_issued().identity().unwrap();
    assert_eq!(identity["username"], "collector");
    assert_eq!(identity["groups"], json!(["g1", "g2", "system:authenticated"]));
}

#[test]
fn a_request_waits_for_its_add_on_and_an_administrator_has_the_last_word() {
    let addon = Addon::new();
    create(&signing_ca(MANAGER_NAMESPACE, &addon.name));
    let subject = json!({"user": "collector"});
    prepare(
        &addon,
        &["c1"],
        &[custom_signer(json!({"subject": subject, "signingCA": {"name": addon.name}}))],
    );
    let klusterlet = Klusterlet::new(&addon, "c1");
    let [early, denied] = [(); 2].map(|()| klusterlet.ask(CUSTOM_SIGNER, "c1", &subject));
    denied.decide("Denied");
    let verdict = denied.csr.get();
    addon.settle();
    assert_eq!(early.csr.get()["status"], json!({}));

    create(&addon.definition());
    assert_eq!(early.until_issued().identity().unwrap()["username"], "collector");

    let unusual = klusterlet.ask(CUSTOM_SIGNER, "c1", &json!({"user": "guest"}));
    unusual.csr.until_warning("the subject must be exactly");
    unusual.decide("Approved");
    assert_eq!(unusual.until_issued().identity().unwrap()["username"], "guest");
    assert_eq!(denied.csr.get(), verdict);
}
