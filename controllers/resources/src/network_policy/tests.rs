use std::sync::Arc;

use fleetwright_runtime::{Key, client::RawObject, cluster::Namespaces};
use serde_json::{Value, json};

use super::{
    annotations::PREFIX,
    observed::{Backend, Existing, SERVICE_NAME, SERVICE_NAMESPACE, Service},
    plan::{Obstacle, Present, Step, plan},
    settings::{ingress_controller, namespace_selectors},
    wanted::{Surroundings, Wanted, wanted},
};

fn raw(object: &Value) -> RawObject {
    RawObject::new(object.to_string()).unwrap()
}

fn web() -> Key {
    Key::new("a", "web")
}

fn service(annotations: &[(&str, &str)]) -> Service {
    let annotations: Value =
        annotations.iter().map(|(name, text)| (format!("{PREFIX}{name}"), *text)).collect();
    let ports = json!([{"port": 80, "protocol": "TCP", "targetPort": 8080}]);
    let spec = json!({"selector": {"app": "web"}, "ports": ports});
    Service::of(&raw(&json!({"metadata": {"annotations": annotations}, "spec": spec}))).unwrap()
}

fn alone(annotations: &[(&str, &str)]) -> Wanted {
    wanted(&web(), &service(annotations), &Surroundings::default())
}

fn spec<'a>(wanted: &'a Wanted, namespace: &str, name: &str) -> &'a Value {
    &wanted.policies[&Key::new(namespace, name)].spec
}

fn existing(owner: &str, spec: &Value) -> Arc<Existing> {
    let labels = json!({SERVICE_NAMESPACE: "a", SERVICE_NAME: owner});
    Arc::new(Existing::of(&raw(&json!({"metadata": {"labels": labels}, "spec": spec}))))
}

#[test]
fn a_long_label_is_shortened_as_gardener_does_it() {
    let mut service = service(&[]);
    service.ports = serde_json::from_value(json!([{"protocol": "TCP", "targetPort": 443}])).unwrap();
    let around = Surroundings { clients: vec!["b".into()], ..Surroundings::default() };
    let key = Key::new("garden", "virtual-garden-kube-apiserver-connection-upgrade");

    let shortened: Vec<_> = wanted(&key, &service, &around).shortened.into_values().collect();

    assert_eq!(shortened, ["to-garden-virtual-garden-kube-apiserver-connection-upgrad-f4133"]);
}

#[test]
fn a_label_of_63_characters_is_kept_and_one_of_64_is_not() {
    let shortened = |length: usize| {
        let key = Key::new("a", &"x".repeat(length - "to--tcp-8080".len()));
        wanted(&key, &service(&[]), &Surroundings::default()).shortened.len()
    };
    assert_eq!([shortened(63), shortened(64)], [0, 1]);
}

#[test]
fn each_malformed_annotation_is_named_and_adds_no_policy() {
    let selectors = [
        "",
        "{}",
        "[[]]",
        "[null]",
        r#"[{"matchLabel":{"a":"b"}}]"#,
        r#"[{"matchLabels":{"a":1}}]"#,
        r#"[{"matchLabels":{"a b":"c"}}]"#,
        r#"[{"matchLabels":{"a":"b,c"}}]"#,
        r#"[{"matchExpressions":[{"key":"a","operator":"NotIn","values":[]}]}]"#,
        r#"[{"matchExpressions":[{"key":"a","operator":"Exists","values":["b"]}]}]"#,
    ];
    let ports = [
        "80",
        "[80]",
        "[null]",
        r#"[{"prot":80}]"#,
        r#"[{"port":0}]"#,
        r#"[{"port":65536}]"#,
        r#"[{"port":"80"}]"#,
        r#"[{"port":80.5}]"#,
        r#"[{"port":80,"protocol":"tcp"}]"#,
        r#"[{"port":80,"endPort":79}]"#,
        r#"[{"port":"http","endPort":90}]"#,
    ];
    let others = [
        ("from-x-allowed-ports", r#"[{"protocol":"TCP"}]"#),
        ("from-Big_X-allowed-ports", r#"[{"port":1}]"#),
        ("from-policy-pod-label-selector", "a/b"),
        ("pod-label-selector-namespace-alias", "é"),
    ];
    let cases = (selectors.map(|text| ("namespace-selectors", text)).into_iter())
        .chain(ports.map(|text| ("from-world-to-ports", text)))
        .chain(ports.map(|text| ("from-x-allowed-ports", text)))
        .chain(others);
    for case in cases {
        let malformed = service(&[case]).annotations.malformed;
        assert!(matches!(&malformed[..], [only] if only.contains(case.0)), "{case:?}: {malformed:?}");
        let wanted = alone(&[case]);
        assert!(wanted.incomplete && wanted.policies.len() == 2, "{case:?}");
    }
}

#[test]
fn a_malformed_alias_leaves_the_policies_of_other_namespaces_undecided() {
    let service = service(&[("namespace-selectors", "[{}]"), ("pod-label-selector-namespace-alias", "a b")]);
    assert!(service.annotations.client_namespaces.is_empty());
}

#[test]
fn ports_are_read_as_go_reads_them_and_written_as_the_server_stores_them() {
    for (text, rule) in [
        ("[]", json!({})),
        ("null", json!({})),
        (r#"[{"protocol":"UDP"}]"#, json!({"ports": [{"protocol": "UDP"}]})),
        (
            r#"[{"Protocol":"UDP","Port":53,"name":"dns"}]"#,
            json!({"ports": [{"protocol": "UDP", "port": 53}]}),
        ),
        (r#"[{"port":1,"endPort":9}]"#, json!({"ports": [{"protocol": "TCP", "port": 1, "endPort": 9}]})),
    ] {
        let wanted = alone(&[("from-world-to-ports", text)]);
        assert_eq!(spec(&wanted, "a", "ingress-to-web-from-world")["ingress"], json!([rule]), "{text}");
    }
}

#[test]
fn two_different_policies_of_one_name_are_reported_and_two_equal_ones_are_not() {
    let ambiguous = |ports| alone(&[("from-x-allowed-ports", ports)]).ambiguous.len();
    assert_eq!(ambiguous(r#"[{"port":1},{"port":1}]"#), 0);
    assert_eq!(ambiguous(r#"[{"port":1},{"port":1,"endPort":2}]"#), 2);
}

#[test]
fn an_only_port_without_a_name_answers_an_ingress_that_gives_any_number() {
    let controller = ingress_controller("{namespace: a, podSelector: {matchLabels: {}}}").unwrap();
    let policies = |port_name: &str, port_number| {
        let backends = vec![Backend { service: "web".into(), port_name: port_name.into(), port_number }];
        let around = Surroundings { backends, ingress_controller: Some(&controller), clients: Vec::new() };
        wanted(&web(), &service(&[]), &around)
    };
    let name = "egress-to-web-tcp-8080-from-ingress-controller";
    assert_eq!(spec(&policies("", 8080), "a", name)["podSelector"], json!({}));
    assert_eq!(policies("http", 0).policies.len(), 2);
}

#[test]
fn a_plan_writes_only_what_is_ours_and_deletes_last() {
    let around =
        Surroundings { clients: vec!["b".into(), "c".into(), "d".into()], ..Surroundings::default() };
    let mut wanted = wanted(&web(), &service(&[]), &around);
    let policies = [
        ("a-stale", existing("web", &json!({}))),
        ("egress-to-web-tcp-8080", existing("web", spec(&wanted, "a", "egress-to-web-tcp-8080"))),
        ("ingress-to-web-tcp-8080", existing("web", &json!({}))),
        ("ingress-to-web-tcp-8080-from-b", existing("other", &json!({}))),
        ("ingress-to-web-tcp-8080-from-c", existing("", &json!({}))),
    ];
    let policies = policies.map(|(name, policy)| (Key::new("a", name), policy)).into();
    let (present, limit) =
        (Present { policies, closed: ["c".to_owned()].into() }, Namespaces::only(["a", "b", "c"]));
    let steps = |wanted: &Wanted| -> Vec<String> {
        let describe = |(key, step): &(&Key, Step<'_>)| match step {
            Step::Create(_) => format!("create {key}"),
            Step::Update(..) => format!("update {key}"),
            Step::Delete(_) => format!("delete {key}"),
        };
        plan(&web(), wanted, &present, &limit).steps.iter().map(describe).collect()
    };

    let expected = [
        "update a/ingress-to-web-tcp-8080",
        "create a/ingress-to-web-tcp-8080-from-d",
        "create b/egress-to-a-web-tcp-8080",
        "delete a/a-stale",
    ];
    assert_eq!(steps(&wanted), expected);
    let other = Key::new("a", "other");
    assert_eq!(
        Vec::from_iter(plan(&web(), &wanted, &present, &limit).obstacles.into_iter().map(|it| it.1)),
        [
            Obstacle::Taken(Some(&other)),
            Obstacle::Taken(None),
            Obstacle::ClosedNamespace,
            Obstacle::OutsideLimit
        ]
    );
    wanted.incomplete = true;
    assert_eq!(steps(&wanted), expected[..3]);
}

#[test]
fn a_service_that_cannot_be_decoded_is_not_taken_for_gone() {
    let service = Service::of(&raw(&json!({"metadata": {}, "spec": {"selector": 1}}))).unwrap();
    let wanted = wanted(&web(), &service, &Surroundings::default());
    assert!(wanted.incomplete && wanted.policies.is_empty());
}

#[test]
fn settings_are_json_or_yaml_and_a_misspelt_one_is_refused() {
    let labels = [("team".to_owned(), "blue".to_owned())].into();
    for text in
        [r#"[{"matchLabels":{"team":"blue"}}]"#, "- matchLabels: {team: red}\n- matchLabels: {team: blue}"]
    {
        assert!(namespace_selectors(text).unwrap().any_matches(&labels), "{text}");
    }
    assert!(namespace_selectors("").unwrap().is_empty());
    for text in ["team=blue", "[{team: blue}]", "[", "[]\n---\n[]"] {
        assert!(namespace_selectors(text).is_err(), "{text}");
    }
    for text in ["", "{namespace: a}", "{namespace: A, podSelector: {}}", "{namespace: a, pods: {}}"] {
        assert!(ingress_controller(text).is_err(), "{text}");
    }
}

#[test]
fn each_reading_of_a_policys_name_gives_a_possible_client() {
    for (name, expected) in [
        ("egress-to-a-web-tcp-80", &["n"][..]),
        ("ingress-to-web-tcp-80-from-b", &["b", "n"]),
        ("ingress-to-far-from-home-tcp-80-from-from-b", &["home-tcp-80-from-from-b", "from-b", "b", "n"]),
        ("ingress-to-web-from-a.b", &["n"]),
    ] {
        assert_eq!(Vec::from_iter(super::wanted::possible_clients(&Key::new("n", name))), expected);
    }
}
