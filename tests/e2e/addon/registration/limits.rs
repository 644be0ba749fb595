//! Where a template may have roles bound and CAs read.

use super::*;
use crate::support::assert_mentions;

#[test]
fn a_binding_or_ca_outside_the_limits_is_refused_and_the_binding_from_before_stays() {
    let addon = Addon::alone();
    create(&signing_ca(&addon.name, "ca"));
    let signer = custom_signer(json!({"signingCA": {"namespace": addon.name, "name": "ca"}}));
    install(&addon, &["c1"], &[both_namespaces(&addon), signer]);
    let before = bindings(&addon, "c1");

    addon.restart_manager(&["--addon-permission-namespaces=elsewhere", "--cross-namespace-references=false"]);
    let mark = addon.mark();
    let said = addon.on("c1").until_said(NOT_PERMITTED);
    assert_mentions(
        &said,
        &["--addon-permission-namespaces", "--addon-signer-namespaces", "/ca is not read"],
    );
    addon.on("c1").until_warning("--addon-permission-namespaces");
    let filed = Klusterlet::new(&addon, "c1").ask_as_told(CUSTOM_SIGNER);
    filed.csr.until_warning("--addon-signer-namespaces");

    addon.add_clusters(&["c2"]);
    addon.place("all", &["c1", "c2"]);
    addon.on("c2").until_state(NOT_PERMITTED);
    let namespaces =
        Vec::from_iter(bindings(&addon, "c2").iter().map(|it| it["metadata"]["namespace"].clone()));
    assert_eq!(namespaces, [addon.cluster("c2")]);
    assert_eq!(bindings(&addon, "c1"), before);
    assert!(addon.requests(mark).iter().all(|request| request.resource != "secrets"));

    let [permissions, signers] =
        ["permission", "signer"].map(|what| format!("--addon-{what}-namespaces={}", addon.name));
    addon.restart_manager(&[&permissions, &signers, "--cross-namespace-references=false"]);
    addon.on("c2").until_state(REGISTERED);
    assert_eq!(bindings(&addon, "c2").len(), 2);
    filed.until_issued();
}
