//! Which policies a Service gets.

use fleetwright_testbed::parse_yaml;

use super::*;

#[test]
fn a_port_gives_an_ingress_and_an_egress_policy_named_for_its_target() {
    let net = Network::shared();
    net.site.create(&net.service("web"));

    let label = || clients("to-web-tcp-8080");
    let ingress = ingress_spec(pods("web"), peer(label(), None), tcp(8080));
    until_spec(&net.policy("ingress-to-web-tcp-8080"), &ingress);
    until_spec(
        &net.policy("egress-to-web-tcp-8080"),
        &egress_spec(label(), peer(pods("web"), None), tcp(8080)),
    );
    for policy in net.until_count("web", 2) {
        assert_mentions(policy.annotation("gardener.cloud/description").unwrap(), &["/web", "8080"]);
        assert!(policy.finalizers().is_empty() && policy["metadata"]["ownerReferences"].is_null());
    }
}

#[test]
fn a_namespace_that_starts_matching_gets_an_egress_policy_whose_label_follows_the_alias() {
    let net = Network::shared();
    let (a, b) = (net.site.namespace.as_str(), net.other.as_str());
    let service = net.site.create(&net.service("api"));
    net.until_count("api", 2);
    let expect = |label: &str| {
        let egress = egress_spec(clients(label), peer(pods("api"), Some(a)), tcp(8080));
        until_spec(&net.policy_in(b, &format!("egress-to-{a}-api-tcp-8080")), &egress);
        let ingress = ingress_spec(pods("api"), peer(clients(label), Some(b)), tcp(8080));
        until_spec(&net.policy(&format!("ingress-to-api-tcp-8080-from-{b}")), &ingress);
    };

    net.invite(b, "api");
    expect(&format!("to-{a}-api-tcp-8080"));

    service.annotate(&key("pod-label-selector-namespace-alias"), "all");
    expect("to-all-api-tcp-8080");
    assert_eq!(net.policy("egress-to-api-tcp-8080").get()["spec"]["podSelector"], clients("to-api-tcp-8080"));

    net.site.namespace_object(b).label("api", Value::Null);
    net.until_count("api", 2);
}

#[test]
fn an_allowed_port_without_a_protocol_is_tcp() {
    let net = Network::shared();
    let ports = r#"[{"port":9090},{"protocol":"UDP","port":"stats"}]"#;
    net.site.create(&net.service("db").annotated(&key("from-scrapers-allowed-ports"), ports));

    let ingress = ingress_spec(pods("db"), peer(clients("to-scrapers"), None), tcp(9090));
    until_spec(&net.policy("ingress-to-db-tcp-9090-via-scrapers"), &ingress);
    let stats = json!({"protocol": "UDP", "port": "stats"});
    let egress = egress_spec(clients("to-scrapers"), peer(pods("db"), None), stats);
    until_spec(&net.policy("egress-to-db-udp-stats-via-scrapers"), &egress);
    net.until_count("db", 6);
}

#[test]
fn the_deprecated_annotations_give_their_group_and_the_group_policy() {
    let net = Network::shared();
    let service = (net.service("old").annotated(&key("from-policy-pod-label-selector"), "peers"))
        .annotated(&key("from-policy-allowed-ports"), r#"[{"protocol":"TCP","port":7}]"#);
    net.site.create(&service);

    net.until_count("old", 6);
    for group in ["peers", "policy"] {
        let policy = net.policy(&format!("egress-to-old-tcp-7-via-{group}")).get();
        assert_eq!(policy["spec"]["podSelector"], clients(&format!("to-{group}")));
    }
}

#[test]
fn ports_are_opened_to_the_world_and_an_empty_list_opens_all() {
    let (net, world) = (Network::shared(), key("from-world-to-ports"));
    let service =
        net.site.create(&net.service("open").annotated(&world, r#"[{"protocol":"TCP","port":443}]"#));
    let policy = net.policy("ingress-to-open-from-world");
    let spec = |rule| json!({"podSelector": pods("open"), "policyTypes": ["Ingress"], "ingress": [rule]});
    until_spec(&policy, &spec(json!({"ports": [tcp(443)]})));

    service.annotate(&world, "[]");
    until_spec(&policy, &spec(json!({})));

    service.annotate(&world, Value::Null);
    policy.until_gone();
}

#[test]
fn the_ingress_controller_reaches_the_ports_of_rules_but_not_a_default_backend() {
    let net = Network::shared();
    let (a, edge) = (net.site.namespace.as_str(), net.edge.as_str());
    let port = |name, port: u16| json!({"name": name, "port": port, "targetPort": port + 8000});
    net.site
        .create(&net.service("site").with_spec(json!({"ports": [port("a", 1), port("b", 2), port("c", 3)]})));
    net.until_count("site", 6);

    let fallback = json!({"defaultBackend": {"service": {"name": "site", "port": {"number": 3}}}});
    let rules = net.ingress("site", &[json!({"name": "a"}), json!({"number": 2})]);
    let ingress = net.site.create(&rules.with_spec(fallback));

    for port in [8001, 8002] {
        let id = format!("site-tcp-{port}-from-ingress-controller");
        let spec = ingress_spec(pods("site"), peer(pods("edge"), Some(edge)), tcp(port));
        until_spec(&net.policy(&format!("ingress-to-{id}")), &spec);
        let spec = egress_spec(pods("edge"), peer(pods("site"), Some(a)), tcp(port));
        until_spec(&net.policy_in(edge, &format!("egress-to-{a}-{id}")), &spec);
    }
    net.until_idle();
    assert_eq!(net.policies_of("site").len(), 10);

    ingress.delete();
    net.until_count("site", 6);
}

#[test]
fn a_label_that_is_too_long_is_shortened_and_a_warning_gives_it() {
    let (net, name) = (Network::shared(), "long".repeat(15));
    let service = net.site.create(&net.service(&name));

    let long = format!("to-{name}-tcp-8080");
    let short = format!("{}-{}", &long[..57], &sha256(&long)[..5]);
    let spec = egress_spec(clients(&short), peer(pods(&name), None), tcp(8080));
    until_spec(&net.policy(&format!("egress-{long}")), &spec);
    service.until_warning(&key(&short));
}

#[test]
fn policies_follow_the_ports_and_go_with_the_selector_or_the_service() {
    let net = Network::shared();
    let service = net.site.create(&net.service("moving"));
    let first = net.policy("ingress-to-moving-tcp-8080");
    first.until_present();

    service.edit(json!({"spec": {"ports": [{"port": 53, "protocol": "UDP", "targetPort": "dns"}]}}));
    first.until_gone();
    net.policy("ingress-to-moving-udp-dns").assert_exists();

    service.edit(json!({"spec": {"selector": null}}));
    net.until_count("moving", 0);
    service.edit(json!({"spec": {"selector": {"app": "moved"}}}));
    net.until_count("moving", 2);

    service.hold();
    service.delete();
    net.until_count("moving", 0);
    service.let_go();
}

#[test]
fn the_example_gives_the_labels_that_it_promises() {
    let net = Network::shared();
    let text = std::fs::read_to_string(repository("examples/network-policy/service.yaml")).unwrap();
    net.site.namespace_object(&net.other).label("role", "monitoring");
    net.site.create(&parse_yaml(&text).unwrap()[0].in_namespace(&net.site.namespace));

    let selectors: Vec<_> =
        net.until_count("shop", 8).iter().map(|it| it["spec"]["podSelector"].clone()).collect();
    for label in ["to-shop-tcp-8080", "to-apps-scrape-targets"] {
        assert!(text.contains(&key(label)) && selectors.contains(&clients(label)), "{label}");
    }
}

#[test]
fn the_charts_own_services_stay_open_to_the_api_server_and_prometheus() {
    let net = Network::shared();
    let chart = repository("charts/fleetwright");
    let arguments = ["template", "own", chart.to_str().unwrap(), "--namespace", &net.site.namespace];
    let rendered = parse_yaml(&net.site.cluster.helm().run(arguments).unwrap()).unwrap();
    for service in rendered.iter().filter(|object| object["kind"] == "Service") {
        net.site.create(service);
    }

    for (server, port) in [("webhook", 9443), ("metrics", 8080)] {
        let policy = net.policy(&format!("ingress-to-own-{server}-from-world")).until_present();
        assert_eq!(policy["spec"]["ingress"], json!([{"ports": [{"protocol": "TCP", "port": port}]}]));
    }
}
