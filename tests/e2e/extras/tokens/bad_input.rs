//! Mistakes and refusals: each is an Event, and none costs or shows a token.

use fleetwright_testbed::Verdict;

use super::*;

#[test]
fn a_malformed_annotation_is_a_warning_and_the_token_stays_until_it_is_mended() {
    let site = shared();
    for (annotation, value) in [
        (NAME, "a/b"),
        (NAMESPACE, ""),
        (NAMESPACE, "kube-system"),
        (LIFETIME, "1d"),
        (LIFETIME, "1m"),
        (LABELS, "{"),
    ] {
        let source = source(site);
        let live = site.create(&source);
        let token = until_token(&live);
        let edited = live.edit(json!({"metadata": {"annotations": {annotation: value, RENEW_AT: null}}}));
        live.until_warning(annotation);
        assert_eq!(live.get(), edited);

        live.annotate(annotation, source.annotation(annotation));
        assert_authenticates(site, &until_new_token(&live, &token), &account_of(site, &source));
    }
}

#[test]
fn half_a_target_is_a_warning_and_the_token_goes_into_the_source() {
    let live = shared().create(&source(shared()).annotated(TARGET_NAME, "elsewhere"));
    until_token(&live);
    live.until_warning(TARGET_NAMESPACE);
}

#[test]
fn a_kubeconfig_without_a_current_user_is_a_warning_and_stays_as_it_is() {
    let site = shared();
    for text in [
        "users: [planted-in-a-broken-kubeconfig",
        "current-context: gone\nusers: [{name: u, user: {token: kept}}]",
    ] {
        let source = with_key(&source(site), "kubeconfig", text);
        let live = site.create(&source);
        live.until_warning("InvalidKubeconfig");
        assert_eq!(live.get()["data"], source["data"]);
        assert!(!site.live(&account_of(site, &source)).exists());
    }
}

#[test]
fn two_sources_with_one_target_are_slowed_down_and_told() {
    let site = Extras::new(&[REQUESTOR]).run();
    let (first, target) = source_with_target(&site);
    let second = first.with(json!({"metadata": {"name": "second"}})).annotated(NAME, "second");
    site.create(&first);
    until_token(&target);
    site.create(&second);
    let events = site.cluster.client().resource("v1", "Event").within(&site.namespace);
    fleetwright_testbed::eventually("one of them is told", || {
        events.list().unwrap().iter().any(|event| event["reason"] == "Contested")
    });
}

#[test]
fn no_token_reaches_the_log_or_an_event_even_when_a_refusal_quotes_it() {
    let mut site = Extras::new(&[REQUESTOR]);
    site.merge_values(json!({"log": {"level": "debug"}}));
    let site = site.run();
    let policy = site.intercept(&["UPDATE"], &["secrets"], |request| {
        let secret = &request["object"];
        Verdict::Deny(format!("refused by policy: {} {}", key(secret, "token"), secret["data"]))
    });
    let source = source(&site);
    let live = site.create(&source);
    live.until_warning("mock.testbed.example");
    let refused = key(&policy.first_request_for(source.name())["object"], "token");
    policy.lift();
    let issued = until_token(&live);
    // Has it reviewed.
    live.label("touched", "yes");
    settle(&site);

    let events = site.cluster.client().resource("v1", "Event").within(&site.namespace).list().unwrap();
    let said = format!("{}{}", site.manager().log(), json!(events));
    for token in [refused, issued] {
        let encoded = BASE64_STANDARD.encode(&token);
        assert!(token.split('.').chain([&encoded[..64]]).all(|part| !said.contains(part)));
    }
}

#[test]
fn without_references_across_namespaces_only_a_trusted_source_reaches_another_and_old_tokens_stay() {
    let mut site = Extras::new(&[REQUESTOR]);
    let trusted = site.add_namespace();
    let mut site = site.run();
    let target = site.live(&site.secret("target").in_namespace(&trusted));
    let earlier =
        site.create(&source(&site).annotated(TARGET_NAME, "target").annotated(TARGET_NAMESPACE, &trusted));
    until_token(&target);
    until_scheduled(&earlier);
    let before = target.get();

    site.merge_values(json!({"crossNamespaceReferences": false, "trustedNamespaces": [trusted]}));
    site.restart();
    earlier.until_warning(&format!("Secret {trusted}/target, in another namespace"));
    let borrowing = site.create(&source(&site).annotated(NAMESPACE, &trusted));
    borrowing.until_warning("CrossNamespaceReference");
    until_token(&site.create(&source(&site).in_namespace(&trusted)));
    settle(&site);
    assert_eq!((target.get(), key(&borrowing.get(), "token")), (before, String::new()));
}
