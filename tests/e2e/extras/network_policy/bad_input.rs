//! Mistakes, other writers, and caches that cannot be trusted.

use super::*;

#[test]
fn a_malformed_annotation_gives_a_warning_and_the_policies_stay() {
    let (net, allowed) = (Network::shared(), key("from-peers-allowed-ports"));
    net.invite(&net.other, "typo");
    let service = net.site.create(&net.service("typo").annotated(&allowed, r#"[{"port":7}]"#));
    let before = net.until_count("typo", 8);

    for (annotation, text) in [
        (allowed.clone(), r#"[{"port":7}"#),
        (key("pod-label-selector-namespace-alias"), "not a word"),
        (key("namespace-selectors"), r#"[{"matchLabel":{"a":"b"}}]"#),
        (key("from-world-to-ports"), r#"[{"prot":80}]"#),
    ] {
        service.annotate(&annotation, text);
        service.until_warning(&format!("{annotation} is malformed"));
        net.until_idle();
        assert_eq!(net.policies_of("typo"), before);
    }

    // What can be read is still served.
    let policy = net.policy("egress-to-typo-tcp-8080");
    policy.delete();
    policy.until_present();

    service.edit(json!({"metadata": {"annotations": null}}));
    net.until_count("typo", 2);
}

#[test]
fn a_policy_without_our_labels_is_left_alone_and_its_name_is_used_once_it_is_free() {
    let net = Network::shared();
    let theirs = net.site.create(&net.manifest("ingress-to-late-tcp-8080"));
    let before = theirs.get();

    let service = net.site.create(&net.service("late"));
    service.until_warning("PolicyNameTaken");
    net.until_count("late", 1);
    net.until_idle();
    assert_eq!(theirs.get(), before);

    theirs.delete();
    net.until_count("late", 2);
}

#[test]
fn of_two_services_that_want_one_name_the_first_keeps_it_until_it_goes() {
    let net = Network::shared();
    let service = |name, target: Value| {
        net.service(name).with_spec(json!({"ports": [{"port": 1, "targetPort": target}]}))
    };
    let first = net.site.create(&service("twin", json!("x-tcp-1")));
    let before = net.until_count("twin", 2);

    let second = net.site.create(&service("twin-tcp-x", json!(1)));
    second.until_warning(&format!("Service {}/twin has one", net.site.namespace));
    net.until_idle();
    assert_eq!(net.policies_of("twin"), before);

    first.delete();
    net.until_count("twin-tcp-x", 2);
}

#[test]
fn an_edited_policy_is_repaired_and_keeps_foreign_metadata() {
    let net = Network::shared();
    net.site.create(&net.service("edited"));
    let policy = net.policy("ingress-to-edited-tcp-8080");
    let before = policy.until_present();

    policy.edit(json!({
        "metadata": {"labels": {"team": "blue"}},
        "spec": {"podSelector": {"matchLabels": {"more": "labels"}}, "ingress": [{}], "egress": [{}]},
    }));

    let after = until_spec(&policy, &before["spec"]);
    assert_eq!((after.uid(), after.label("team")), (before.uid(), Some("blue")));
}

#[test]
fn a_rival_that_keeps_editing_a_policy_is_named() {
    let net = Network::shared();
    let service = net.site.create(&net.service("contested"));
    let policy = net.site.live_as("rival", &net.manifest("ingress-to-contested-tcp-8080"));
    let spec = policy.until_present()["spec"].take();

    let events = net.site.target.client().resource("v1", "Event").within(&net.site.namespace);
    eventually("repairs slow down", || {
        policy.edit(json!({"spec": {"ingress": [{}]}}));
        until_spec(&policy, &spec);
        events.list().unwrap().iter().any(|event| event["reason"] == "PolicyContested")
    });

    service.until_warning(r#"\"rival\" keeps changing"#);
}

#[test]
fn a_refused_write_is_told_and_retried_and_holds_up_no_other() {
    let net = Network::shared();
    let refusal = net.site.refuse("CREATE", "networkpolicies", "egress-to-refused-tcp-8080");

    let service = net.site.create(&net.service("refused"));
    service.until_warning("refused by policy");
    net.policy("ingress-to-refused-tcp-8080").assert_exists();

    refusal.lift();
    net.until_count("refused", 2);
}

#[test]
fn nothing_is_written_or_deleted_for_what_lies_outside_the_namespace_limit() {
    let net = Network::shared();
    let outside = fresh_namespace(net.site.cluster);
    let unseen =
        net.owned_by(&net.manifest("for-unseen"), "unseen").labelled(&key("service-namespace"), &outside);
    let unseen = net.site.create(&unseen);
    net.site.create(&net.owned_by(&net.manifest("for-absent"), "absent")).until_gone();

    net.invite(&outside, "limited");
    net.site.create(&net.service("limited")).until_warning(&format!("policy {outside}/egress-to-"));

    net.until_idle();
    assert_eq!(net.policies_of("limited").len(), 3);
    unseen.assert_exists();
}

#[test]
fn nothing_is_deleted_while_ingresses_cannot_be_listed() {
    let mut net = Network::of(Extras::of(Site::new().without_rights_to("ingresses"), &[CONTROLLER]));
    net.site.create(&net.service("web"));
    let name = "ingress-to-web-tcp-8080-from-ingress-controller";
    let policy = net.site.create(&net.owned_by(&net.manifest(name), "web"));

    net.site.launch();

    eventually("it has tried twice", || net.site.metric("workqueue_retries_total", CONTROLLER) >= 2.0);
    assert_mentions(&net.site.readiness(), &["waiting: a list of ingresses"]);
    policy.assert_exists();
}

#[test]
fn a_policy_is_not_deleted_because_a_watch_is_behind() {
    let mut net = Network::new();
    let selectors = json!([{"matchLabels": {"served": "yes"}}]);
    net.site.merge_values(json!({"controllers": {CONTROLLER: {"namespaceSelectors": selectors}}}));
    let line = net.site.connect_through_a_line("--managed-resource-target-kubeconfig");
    net.site.create(&net.service("web"));
    let net = net.run();
    let retries = || net.site.metric("workqueue_retries_total", CONTROLLER);

    let survives = |lagging, change: &dyn Fn(), service, policy, count| {
        net.until_idle();
        let before = retries();
        line.proxy.lag(lagging);
        change();
        // As if an earlier leader had just made it.
        let early = net.site.create(&net.owned_by(&net.manifest(policy), service)).get();
        eventually(&format!("it has doubted twice about {policy}"), || retries() >= before + 2.0);
        line.proxy.restore();
        assert!(net.until_count(service, count).iter().any(|it| it.uid() == early.uid()), "{policy}");
    };
    let serve = || drop(net.site.namespace_object(&net.site.namespace).label("served", "yes"));
    survives("namespaces", &serve, "web", "ingress-to-web-tcp-8080", 2);
    let from_other = format!("ingress-to-web-tcp-8080-from-{}", net.other);
    survives("namespaces", &|| net.invite(&net.other, "web"), "web", &from_other, 4);
    let route = || drop(net.site.create(&net.ingress("web", &[json!({"name": "http"})])));
    survives("ingresses", &route, "web", "ingress-to-web-tcp-8080-from-ingress-controller", 6);
    let add = || drop(net.site.create(&net.service("late")));
    survives("services", &add, "late", "ingress-to-late-tcp-8080", 2);
}
