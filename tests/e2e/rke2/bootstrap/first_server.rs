//! Exactly one server founds a cluster.

use std::sync::mpsc;

use fleetwright_testbed::{PATIENCE, Verdict, Webhook};

use super::*;

fn holder(stage: &Stage) -> Value {
    let lock = stage.lock().get();
    serde_json::from_str::<Value>(lock["data"]["lock-information"].as_str().unwrap()).unwrap()["machineName"]
        .take()
}

fn owner(object: &Value) -> (&str, bool) {
    let [owner] = items(&object["metadata"]["ownerReferences"]) else { panic!("not one owner") };
    (owner["uid"].as_str().unwrap(), owner["controller"] == true)
}

fn founded(stage: &Stage) -> Node {
    let first = stage.server("first", json!({}));
    first.config.until_state(READY);
    first
}

#[test]
fn of_several_servers_one_gets_the_cas_and_the_others_join_it_under_both_contracts() {
    for contract in [Contract::V1Beta1, Contract::V1Beta2] {
        let stage = Stage::unprovisioned(Tenant::under(contract));
        stage.tenant.supply_authorities("demo");
        let mut servers = Vec::from(["a", "b", "c", "d"].map(|name| stage.server(name, json!({}))));
        for server in &servers {
            server.waits("the infrastructure of Cluster demo");
        }
        let old = servers[0].old_condition("DataSecretAvailable");
        assert_eq!([&old["reason"], &old["severity"]], ["WaitingForClusterInfrastructure", "Info"]);

        // One change wakes them all at once.
        stage.tenant.provision(&stage.cluster);
        let first =
            servers.remove(eventually("one has data", || servers.iter().position(|it| it.secret.exists())));
        let (data, config) = (first.data(), first.config.get());
        for server in &servers {
            server.waits(&format!("the first server, Machine {}", config.name()));
        }
        assert_eq!(holder(&stage), config.name());
        assert_eq!(data.paths_under(TLS).len(), 8);
        for (suffix, name) in [
            ("ca", "server-ca"),
            ("cca", "client-ca"),
            ("peer-etcd", "etcd/peer-ca"),
            ("etcd", "etcd/server-ca"),
        ] {
            let secret = stage.secret(&format!("demo-{suffix}")).get();
            for part in ["crt", "key"] {
                assert_eq!(
                    data.file(&format!("{TLS}{name}.{part}")),
                    secret_text(&secret, &format!("tls.{part}"))
                );
            }
        }
        let (secret, token, lock) =
            (first.secret.get(), stage.secret("demo-token").get(), stage.lock().get());
        let value = secret_text(&token, "value");
        assert!(value.len() == 32 && value.chars().all(|it| it.is_ascii_hexdigit()));
        assert_eq!(data.settings(), json!({"token": value, "tls-san": ["127.0.0.1"]}));
        let cluster = stage.cluster.get();
        let owners = [(config.uid(), true), (cluster.uid(), true), (cluster.uid(), false)];
        assert_eq!([&secret, &token, &lock].map(owner), owners);
        assert_eq!([&secret, &token, &lock].map(|it| it.label(CLUSTER_NAME)), [Some("demo"); 3]);
        assert_eq!([&secret["type"], &token["type"]], [SECRET_TYPE; 2]);
        assert_eq!(secret_text(&secret, "format"), "cloud-config");

        stage.offer("fd00::1");
        stage.tenant.initialize(&stage.cluster);
        for data in servers.iter().map(Node::data) {
            let expected =
                json!({"token": value, "tls-san": ["127.0.0.1"], "server": "https://[fd00::1]:9345"});
            assert_eq!(data.settings(), expected);
            assert!(data.paths_under(TLS).is_empty() && !data.0.contains("PRIVATE KEY"));
        }
        stage.lock().until_gone();
    }
}

#[test]
fn another_server_takes_over_with_the_same_token_once_the_first_has_gone_and_no_sooner() {
    let stage = Stage::empty(Tenant::new());
    let first = founded(&stage);
    let token = first.data().settings()["token"].take();
    first.owner.hold();
    first.owner.delete();
    let second = stage.server("second", json!({}));
    second.waits("Machine first");

    first.owner.let_go();
    let data = second.data();
    assert_eq!((data.settings()["token"].take(), data.paths_under(TLS).len()), (token, 8));
    assert_eq!(holder(&stage), "second");
}

#[test]
fn losing_the_lock_makes_no_second_first_server() {
    let stage = Stage::empty(Tenant::new());
    founded(&stage);
    stage.lock().delete();
    stage.server("second", json!({})).waits("Machine first");
}

#[test]
fn a_server_that_acted_on_an_outdated_cluster_joins_instead() {
    let stage = Stage::empty(Tenant::new());
    stage.supply("demo-token", json!({"value": "t0ken"}));
    stage.offer("127.0.0.9");
    let (asked, question) = mpsc::channel();
    let webhook = Webhook::start(move |request| {
        if request["dryRun"] == true {
            return Verdict::Deny("in effect".into());
        }
        let (answer, answered) = mpsc::channel::<()>();
        let _ = asked.send(answer);
        let _ = answered.recv();
        Verdict::Allow
    })
    .unwrap();
    let (tenant, namespace) = (&stage.tenant, &stage.tenant.namespace);
    let configuration = tenant.create(&webhook.configuration(namespace, &["CREATE"], &["configmaps"]));
    let (path, probe) = (
        format!("/api/v1/namespaces/{namespace}/configmaps?dryRun=All"),
        tenant.config_map("probe", json!({})),
    );
    eventually("the webhook is in effect", || {
        tenant.client().request("POST", &path, "application/json", &probe).is_err()
    });

    // The cluster is initialized after the server has decided to found it, and before it has the lock.
    let server = stage.server("late", json!({}));
    let answer = question.recv_timeout(PATIENCE).unwrap();
    tenant.initialize(&stage.cluster);
    drop((answer, question));
    assert_eq!(server.data().settings()["server"], "https://127.0.0.9:9345");
    configuration.delete();
}

#[test]
fn a_moved_cluster_that_has_lost_its_status_is_not_founded_again() {
    let stage = Stage::empty(Tenant::new());
    let booted = stage.server_machine("old").with_spec(json!({"bootstrap": {"dataSecretName": "old"}}));
    stage.tenant.create(&booted);
    stage.server("new", json!({})).waits("Machine old");
    assert!(!stage.secret("demo-token").exists());
}

#[test]
fn a_control_plane_that_is_initialized_is_believed_before_the_cluster_says_so() {
    let stage = Stage::empty(Tenant::new());
    stage.control_plane.report(json!({"initialization": {"controlPlaneInitialized": true}}));
    stage.server("late", json!({})).waits("to be initialized");
}

#[test]
fn a_server_that_cannot_be_rendered_gives_up_the_lock() {
    let stage = Stage::empty(Tenant::new());
    let information = json!({"lock-information": r#"{"machineName":"broken"}"#});
    stage.tenant.create(&stage.tenant.config_map("demo-lock", information));
    let broken = stage.server("broken", json!({"agentConfig": {"resolvConf": {"name": "absent"}}}));
    broken.waits("agentConfig.resolvConf names ConfigMap");
    assert!(!stage.lock().exists());
    founded(&stage);
}

#[test]
fn a_lock_that_names_nobody_is_reported_and_kept() {
    let stage = Stage::empty(Tenant::new());
    let lock = stage.tenant.create(&stage.tenant.config_map("demo-lock", json!({"lock-information": "{"})));
    let server = stage.server("first", json!({}));
    server.waits("demo-lock should name");
    lock.delete();
    server.config.until_state(READY);
}

#[test]
fn a_missing_ca_is_named_and_a_legacy_cluster_needs_none_for_etcd() {
    let stage = Stage::unprovisioned(Tenant::new());
    stage.tenant.provision(&stage.cluster);
    stage.tenant.supply_authority("demo", "ca");
    let server = stage.server("first", json!({}));
    server.config.until_message(State("CertificatesAvailable", "False", "InternalError"), "demo-cca");
    assert_eq!(server.old_condition("CertificatesAvailable")["reason"], "CertificatesGenerationFailed");

    stage.tenant.supply_authority("demo", "cca");
    server.waits("demo-peer-etcd");
    stage.control_plane.annotate("controlplane.cluster.x-k8s.io/legacy", "");
    let expected = ["server-ca.crt", "server-ca.key", "client-ca.crt", "client-ca.key"];
    assert_eq!(server.data().paths_under(TLS), expected);
    server.config.assert_state(State("CertificatesAvailable", "True", "Available"));
}

#[test]
fn a_token_that_is_about_to_go_founds_no_cluster() {
    let stage = Stage::empty(Tenant::new());
    let old = stage.supply("demo-token", json!({"value": "old"}));
    old.hold();
    old.delete();
    let server = stage.server("first", json!({}));
    server.waits("demo-token is being deleted");
    old.let_go();
    assert_eq!(server.data().settings()["token"], secret_text(&old.get(), "value"));
}
