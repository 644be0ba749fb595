//! Restarts, takeovers, and how much work a change causes.

use super::*;

/// A Service `web` with every sort of policy. Returns how many that is.
fn elaborate_service(net: &Network) -> usize {
    let service = (net.service("web").annotated(&key("pod-label-selector-namespace-alias"), "all"))
        .annotated(&key("from-world-to-ports"), "[]")
        .annotated(&key("from-policy-pod-label-selector"), "peers")
        .annotated(&key("from-policy-allowed-ports"), r#"[{"protocol":"UDP","port":"gossip"}]"#);
    net.invite(&net.other, "web");
    net.site.create(&service);
    net.site.create(&net.ingress("web", &[json!({"name": "http"})]));
    15
}

#[track_caller]
fn assert_starts_without_writing(net: &mut Network) {
    let mark = net.site.mark();
    net.site.resume();
    net.until_idle();
    let mut writes = net.site.writes(mark);
    // The first start issues the webhook certificate.
    writes.retain(|write| !write.contains("/secrets"));
    assert_eq!(writes, [""; 0]);
}

#[test]
fn each_policy_costs_one_write_and_a_restart_none_even_with_a_name_taken() {
    let mut net = Network::new();
    let count = elaborate_service(&net);
    net.site.create(&net.manifest("egress-to-web-tcp-8080"));
    let mark = net.site.mark();
    net.site.resume();
    net.until_count("web", count - 1);
    net.until_idle();
    let requests = net.site.requests(mark);
    let singly = requests
        .iter()
        .filter(|it| it.resource == "networkpolicies" && !["list", "watch"].contains(&&*it.verb));
    assert_eq!(singly.count(), count - 1);

    net.site.stop();
    assert_starts_without_writing(&mut net);
}

#[test]
fn a_service_deleted_while_we_are_down_loses_its_policies_everywhere_and_unlabelled_ones_stay() {
    let mut net = Network::new().run();
    net.until_count("web", elaborate_service(&net));
    let kept = [
        net.manifest("ingress-to-web-tcp-1"),
        net.manifest("egress-to-web-tcp-1").labelled(&key("service-name"), "web"),
    ]
    .map(|policy| net.site.create(&policy));
    net.site.stop();

    net.site.live(&net.service("web")).delete();
    net.site.resume();

    net.until_count("web", 0);
    net.until_idle();
    kept.iter().for_each(Live::assert_exists);
}

#[test]
fn policies_that_gardener_wrote_are_taken_over_without_a_write() {
    let mut net = Network::new();
    net.site.create(&net.service("web"));
    let label = || clients("to-web-tcp-8080");
    for (name, spec) in [
        ("ingress-to-web-tcp-8080", ingress_spec(pods("web"), peer(label(), None), tcp(8080))),
        ("egress-to-web-tcp-8080", egress_spec(label(), peer(pods("web"), None), tcp(8080))),
    ] {
        let policy =
            net.manifest(name).with_spec(spec).annotated("gardener.cloud/description", "Other words.");
        net.site.create(&net.owned_by(&policy, "web"));
    }

    assert_starts_without_writing(&mut net);
}

#[test]
fn the_policies_of_the_real_binary_are_taken_over_without_a_write() {
    let Some(binary) = gardener_binary() else { return };
    let mut net = Network::new();
    let count = elaborate_service(&net);
    let namespaces = json!({"namespaces": [net.site.namespace, net.other, net.edge]});
    let controller = json!({"namespace": net.edge, "podSelector": pods("edge")});
    let settings = json!({
        "sourceClientConnection": namespaces,
        "controllers": {"networkPolicy": {"enabled": true, "ingressControllerSelector": controller}},
    });
    let gardener = Gardener::start(&binary, &net.site, settings);
    net.until_count("web", count);
    gardener.stop();

    assert_starts_without_writing(&mut net);
}

#[test]
fn a_change_to_a_namespace_wakes_only_the_services_that_it_concerns() {
    const BYSTANDERS: usize = 8;
    let net = Network::new();
    for number in 0..=BYSTANDERS {
        net.site.create(&net.service(&format!("web-{number}")));
    }
    let net = net.run();
    net.until_idle();
    let passes = || net.site.metric("controller_runtime_reconcile_total", CONTROLLER);
    net.until_count(&format!("web-{BYSTANDERS}"), 2);
    net.until_idle();
    let before = passes();

    for namespace in [&net.site.namespace, &net.other] {
        net.site.namespace_object(namespace).label("team", "blue");
    }
    net.invite(&net.other, "web-0");
    net.until_count("web-0", 4);
    net.until_idle();

    // The watch may report a write before its answer does, which costs a second pass.
    assert!(passes() - before <= 2.0, "{} passes", passes() - before);
}

#[test]
fn only_selected_namespaces_are_served_and_a_terminating_one_has_no_clients() {
    let mut net = Network::new();
    let selectors =
        json!([{"matchLabels": {"a": "b"}}, {"matchExpressions": [{"key": "served", "operator": "Exists"}]}]);
    net.site.merge_values(json!({"controllers": {CONTROLLER: {"namespaceSelectors": selectors}}}));
    net.site.create(&net.service("web"));
    net.invite(&net.other, "web");
    let net = net.run();
    net.until_idle();
    assert_eq!(net.policies_of("web").len(), 0);

    let home = net.site.namespace_object(&net.site.namespace);
    home.label("served", "yes");
    net.until_count("web", 4);

    let holder = net.site.create(&net.site.config_map("holder").in_namespace(&net.other));
    holder.hold();
    net.site.namespace_object(&net.other).delete();
    net.until_count("web", 2);

    home.label("served", Value::Null);
    net.until_count("web", 0);
    holder.let_go();
}

#[test]
fn policies_and_warnings_go_to_a_separate_target() {
    let net = Network::of(Extras::with_separate_target(&[CONTROLLER])).run();

    let service = net.site.create(&net.service("web").annotated(&key("from-world-to-ports"), "all"));

    net.until_count("web", 2);
    service.until_warning("InvalidAnnotation");
}
