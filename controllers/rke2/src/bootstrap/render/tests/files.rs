use fleetwright_runtime::Key;

use super::*;

fn registries(configs: Value) -> Case {
    worker(json!({"privateRegistriesConfig": {"configs": configs}}))
}

fn trusting(secret: &str) -> Value {
    json!({"tls": {"tlsConfigSecret": {"name": secret}}})
}

fn secret(texts: Value) -> Content {
    let target = Target { kind: Kind::Secret, key: Key::new("home", "demo-ca") };
    Content::new(target.clone(), &stored(&target, &texts))
}

#[test]
fn the_first_servers_files_come_in_order_with_their_modes() {
    let node = server(json!({
        "agentConfig": {"cisProfile": "cis", "resolvConf": {"name": "dns"}},
        "privateRegistriesConfig": {"configs": {"r.test": trusting("tls")}},
        "files": [{"path": "/etc/motd", "permissions": "0444"}],
        "manifestsConfigMapReference": {"name": "manifests"},
    }));
    let node = node
        .with("dns", json!({"resolv.conf": ""}))
        .with("tls", json!({"tls.crt": "c", "tls.key": "k", "ca.crt": "a"}))
        .with("manifests", json!({"b.yaml": "", "a.yaml": ""}));
    let ca = authority("etcd/peer-ca", &secret(json!({"tls.crt": "c", "tls.key": "k"}))).unwrap();
    let all = node.order(Start::Init(ca.into()), files).unwrap();
    assert_eq!(
        Vec::from_iter(all.iter().map(|file| format!("{} {}", file.permissions, file.path))),
        [
            "0644 /etc/rancher/rke2/resolv.conf",
            "0700 /opt/rke2-cis-script.sh",
            "0644 /etc/rancher/rke2/tls/r.test/tls.crt",
            "0600 /etc/rancher/rke2/tls/r.test/tls.key",
            "0644 /etc/rancher/rke2/tls/r.test/ca.crt",
            "0640 /etc/rancher/rke2/registries.yaml",
            "0444 /etc/motd",
            "0644 /var/lib/rancher/rke2/server/manifests/a.yaml",
            "0644 /var/lib/rancher/rke2/server/manifests/b.yaml",
            "0640 /var/lib/rancher/rke2/server/tls/etcd/peer-ca.crt",
            "0600 /var/lib/rancher/rke2/server/tls/etcd/peer-ca.key",
            "0640 /etc/rancher/rke2/config.yaml",
        ]
    );
    assert!(all.iter().all(|file| file.owner == "root:root" || file.path == "/etc/motd"));
    assert_eq!(parse(&all.last().unwrap().content)["server"], Value::Null);
}

#[test]
fn a_ca_without_its_key_is_refused() {
    let why = authority("server-ca", &secret(json!({"tls.crt": "c", "tls.key": ""}))).err().unwrap();
    assert!(why.contains("home/demo-ca") && why.contains("tls.key"), "{why}");
}

#[test]
fn mirrors_keep_their_endpoints_and_rewrites_and_may_be_empty() {
    let mirrors =
        json!({"docker.io": {"endpoint": ["https://m.test"], "rewrite": {"^a/(.*)": "b/$1"}}, "*": {}});
    let node = worker(json!({"privateRegistriesConfig": {"mirrors": mirrors}}));
    assert_eq!(node.yaml("registries.yaml"), json!({"mirrors": mirrors, "configs": {}}));
}

#[test]
fn no_registrys_name_leads_into_anothers_directory_or_out_of_ours() {
    let names = ["r.test:5000", "r.test_3a5000", "..", "../x", "*", "", "_"];
    let node = registries(Value::from_iter(names.map(|name| (name, trusting("ca")))));
    let written = node.with("ca", json!({"ca.crt": "a"})).yaml("registries.yaml");
    let directories = names.map(|name| {
        let path = text(&written["configs"][name]["tls"]["ca_file"]);
        path.strip_prefix("/etc/rancher/rke2/tls/").unwrap().strip_suffix("/ca.crt").unwrap()
    });
    assert_eq!(directories, ["r.test_3a5000", "r.test_5f3a5000", "_2e.", "_2e._2fx", "_2a", "_", "_5f"]);
}

#[test]
fn a_registry_takes_a_password_or_an_identity_token() {
    let auth = |texts| {
        let node = registries(json!({"r.test": {"authSecret": {"name": "auth"}}})).with("auth", texts);
        node.yaml("registries.yaml")["configs"]["r.test"]["auth"].take()
    };
    assert_eq!(
        auth(json!({"username": "me", "password": "0123"})),
        json!({"username": "me", "password": "0123"})
    );
    assert_eq!(auth(json!({"identity-token": "t"})), json!({"identity_token": "t", "identitytoken": "t"}));
}

#[test]
fn a_registry_secret_without_what_it_is_for_is_refused() {
    let auth = json!({"authSecret": {"name": "partial"}});
    for (config, wanted) in [(auth, "password"), (trusting("partial"), "ca.crt")] {
        let why =
            registries(json!({"r.test": config})).with("partial", json!({"username": "hidden"})).refusal();
        assert!(why.contains("home/partial") && why.contains(wanted) && !why.contains("hidden"), "{why}");
    }
}

#[test]
fn a_file_takes_its_content_from_the_configs_namespace_unless_it_names_another() {
    let node = worker(json!({"files": [
        {"path": "/a", "contentFrom": {"secret": {"name": "source", "key": "k"}}},
        {"path": "/b", "contentFrom": {"configMap": {"name": "source", "namespace": "other", "key": "k"}}},
    ]}));
    let node = node.with("source", json!({"k": "here"})).with("other/source", json!({"k": "there"}));
    assert_eq!([node.file("/a").0, node.file("/b").0], ["here", "there"]);
    assert_eq!(node.with("source", json!({})).refusal(), "Secret home/source has no key \"k\"; add it");
}

#[test]
fn binary_values_are_good_for_files_but_not_for_settings() {
    let target = Target { kind: Kind::ConfigMap, key: Key::new("home", "map") };
    let content = Content::new(target, &json!({"data": {"b": "text"}, "binaryData": {"a": "/wA="}}));
    assert_eq!(Vec::from_iter(content.all()), [("a", &[0xff, 0][..]), ("b", b"text")]);
    assert_eq!(content.text("a").unwrap_err(), "key \"a\" of ConfigMap home/map must be UTF-8 text");
}
