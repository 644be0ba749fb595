//! A control plane's CAs and kubeconfig, and how they lead to the workload cluster and its etcd.

use std::net::TcpListener;

use base64::prelude::{BASE64_STANDARD, Engine};
use fleetwright_testbed::rke2::{ClusterOptions, Hosts};
use fleetwright_testbed::{Authority, Proxy};

use super::harness::*;

const NAME: &str = "edge";
const SECRET_TYPE: &str = "cluster.x-k8s.io/secret";

const IN_ORDER: State = State("CertificatesAvailable", "True", "Available");
const BROKEN: State = State("CertificatesAvailable", "False", "InternalError");
const ETCD_HEALTHY: State = State("EtcdClusterHealthy", "True", "Healthy");
const NOT_INSPECTED: State = State("EtcdClusterHealthy", "Unknown", "InspectionFailed");

fn secret(tenant: &Tenant, purpose: &str) -> Live {
    tenant.object("v1", "Secret", &format!("{NAME}-{purpose}"))
}

fn holding_authority(authority: &Authority) -> Value {
    json!({"stringData": {"tls.crt": authority.pem(), "tls.key": authority.key_pem()}})
}

#[track_caller]
fn until_reissued(secret: &Live, before: &Value) -> Value {
    secret.until("is reissued", |now| now["data"] != before["data"])
}

fn settled(tenant: &Tenant, replicas: usize) -> (Servers, Vec<Value>) {
    let servers = tenant.prepare(NAME, pooled()).create(json!({"replicas": replicas}));
    let machines = servers.until_settled(replicas);
    (servers, machines)
}

#[test]
fn a_supplied_ca_stays_as_it_is_the_others_are_made_and_the_kubeconfig_logs_in() {
    let tenant = Tenant::new();
    let (own, root) = (Authority::new().unwrap(), Authority::new().unwrap());
    let [chain, key] = [own.pem() + &root.pem(), own.key_pem()].map(|pem| pem.replace('\n', "\r\n"));
    let supplied = tenant.create(&tenant.secret("edge-ca", json!({"tls.crt": chain, "tls.key": key}))).get();
    let servers = tenant.simulate(NAME, json!({}));
    servers.until_settled(1);
    servers.assert_state(IN_ORDER);

    assert_eq!(secret(&tenant, "ca").get(), supplied);
    for purpose in ["cca", "etcd", "peer-etcd", "kubeconfig"] {
        let made = secret(&tenant, purpose).get();
        let owner = &made["metadata"]["ownerReferences"][0];
        assert_eq!((&owner["uid"], &owner["controller"]), (&json!(servers.get().uid()), &json!(true)));
        assert_eq!((made["type"].as_str(), made.label(CLUSTER_NAME)), (Some(SECRET_TYPE), Some(NAME)));
    }
    let stored = secret(&tenant, "kubeconfig").get();
    assert_eq!(kubeconfig(&stored)["current-context"], "edge-admin@edge");
    let file = tenant.plane().scratch().write("kubeconfig", secret_text(&stored, "value")).unwrap();
    let arguments = ["--kubeconfig", file.to_str().unwrap(), "auth", "whoami"];
    assert_mentions(
        &tenant.plane().kubectl().run(arguments).unwrap(),
        &["kubernetes-admin", "system:masters"],
    );
}

#[test]
fn a_kubeconfig_with_a_hundred_days_left_is_reissued_unless_the_user_owns_it() {
    let tenant = Tenant::new();
    let [_, client_ca, ..] = ["ca", "cca", "etcd", "peer-etcd"].map(|it| tenant.supply_authority(NAME, it));
    let ByHand { control_plane, .. } = tenant.by_hand(NAME);
    let stored = secret(&tenant, "kubeconfig");
    let config = kubeconfig(&stored.until_present());
    let ending_in = |days: u32| holding(&expiring(&config, &client_ca, DAY * days));

    let young = stored.edit(ending_in(200));
    tenant.settle();
    assert_eq!(stored.get(), young);
    until_reissued(&stored, &stored.edit(ending_in(100)));

    stored.edit(json!({"metadata": {"ownerReferences": null}}));
    let the_users = stored.edit(ending_in(100));
    tenant.settle();
    control_plane.assert_state(IN_ORDER);
    assert_eq!(stored.get(), the_users);
    let junk = stored.edit(json!({"stringData": {"value": "[planted-s3cret"}}));
    let said = control_plane.until_said(BROKEN);
    assert!(said.contains("edge-kubeconfig") && !said.contains("s3cret"), "{said}");
    assert_eq!(stored.get(), junk);
}

#[test]
fn a_kubeconfig_follows_the_endpoint_and_both_cas_is_mended_and_keeps_its_type() {
    let tenant = Tenant::new();
    tenant.supply_authorities(NAME);
    let ByHand { cluster, control_plane } = tenant.by_hand(NAME);
    let stored = secret(&tenant, "kubeconfig");
    stored.until_present();

    // One as upstream makes it, but broken and without its label.
    cluster.edit(json!({"spec": {"paused": true}}));
    control_plane.until_state(State("Paused", "True", "Paused"));
    stored.delete();
    let opaque = tenant.secret("edge-kubeconfig", json!({"value": "junk", "note": "kept"}));
    let opaque = tenant.create(&controlled_by(&opaque, &control_plane.get())).get();
    cluster.edit(json!({"spec": {"paused": false}}));
    let mut last = until_reissued(&stored, &opaque);
    assert_eq!((last["type"].as_str(), last.label(CLUSTER_NAME)), (Some("Opaque"), Some(NAME)));
    assert_eq!(secret_text(&last, "note"), "kept");

    let elsewhere = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = elsewhere.local_addr().unwrap();
    cluster.edit(json!({"spec": {"controlPlaneEndpoint": {"port": address.port()}}}));
    last = until_reissued(&stored, &last);
    assert_eq!(kubeconfig(&last)["clusters"][0]["cluster"]["server"], format!("https://{address}"));

    let renewed = Authority::new().unwrap();
    for purpose in ["ca", "cca"] {
        secret(&tenant, purpose).edit(holding_authority(&renewed));
        last = until_reissued(&stored, &last);
    }
    let trusted = &kubeconfig(&last)["clusters"][0]["cluster"]["certificate-authority-data"];
    assert_eq!(*trusted, BASE64_STANDARD.encode(renewed.pem()));
    tenant.settle();
    assert_eq!(stored.get(), last);
}

#[test]
fn a_ca_that_is_broken_or_lacks_a_key_that_must_sign_is_named() {
    let tenant = Tenant::new();
    let all = ["ca", "cca", "etcd", "peer-etcd"];
    let [_, client_ca, etcd_ca, _] = all.map(|it| tenant.supply_authority(NAME, it));
    for purpose in ["ca", "cca"] {
        secret(&tenant, purpose).edit(json!({"data": {"tls.key": null}}));
    }
    secret(&tenant, "etcd").edit(json!({"stringData": {"tls.key": client_ca.key_pem()}}));
    let ByHand { control_plane, .. } = tenant.by_hand(NAME);
    control_plane.until_message(BROKEN, "edge-etcd cannot be used as a CA: tls.key is not the key");
    secret(&tenant, "etcd").edit(json!({"data": {"tls.key": null}}));
    control_plane.until_message(BROKEN, "edge-etcd has no tls.key");
    secret(&tenant, "etcd").edit(holding_authority(&etcd_ca));
    control_plane.until_message(BROKEN, "edge-cca cannot be used as a CA: it has no tls.key");
    secret(&tenant, "cca").edit(holding_authority(&client_ca));
    control_plane.until_state(IN_ORDER);
    secret(&tenant, "kubeconfig").until_present();
}

#[test]
fn a_ca_that_is_deleted_after_initialization_is_missed_and_never_replaced() {
    let tenant = Tenant::new();
    let (servers, _) = settled(&tenant, 1);
    let lost = secret(&tenant, "peer-etcd");
    let backup = json!({"data": lost.get()["data"]});
    lost.delete();
    assert_mentions(&servers.until_said(BROKEN), &["edge-peer-etcd", "restore"]);
    tenant.settle();
    assert!(!lost.exists());
    tenant.create(&tenant.manifest("v1", "Secret", "edge-peer-etcd").with(backup));
    servers.until_state(IN_ORDER);
}

#[test]
fn etcd_is_reached_with_an_ec_ca_and_a_recreated_cluster_with_its_new_one() {
    let tenant = Tenant::new();
    let [first, second] = [(); 2].map(|()| {
        let (servers, _) = settled(&tenant, 1);
        let authority = secret(&tenant, "etcd").get();
        servers.remove();
        secret_text(&authority, "tls.crt")
    });
    assert_ne!(first, second);
}

#[test]
fn an_etcd_server_that_another_ca_has_signed_is_refused() {
    let tenant = Tenant::new();
    let (servers, _) = settled(&tenant, 1);
    let authority = secret(&tenant, "etcd");
    let right = json!({"data": authority.get()["data"]});
    authority.edit(holding_authority(&Authority::new().unwrap()));
    servers.until_message(NOT_INSPECTED, "its certificate is not signed by the cluster's etcd CA");
    authority.edit(right);
    servers.until_state(ETCD_HEALTHY);
}

#[test]
fn a_users_kubeconfig_needs_its_label_and_its_proxy_and_server_name_also_lead_to_etcd() {
    let tenant = Tenant::new();
    let (servers, _) = settled(&tenant, 1);
    let stored = secret(&tenant, "kubeconfig");
    stored.edit(json!({"metadata": {"ownerReferences": null, "labels": null}}));
    servers.until_message(
        NOT_INSPECTED,
        &format!("edge-kubeconfig does not exist, or lacks the label {CLUSTER_NAME}"),
    );

    let proxy = Proxy::tunnel(servers.sim.endpoint()).unwrap();
    let way = json!({
        "server": format!("https://{}", tenant.hub().closed_port.address()),
        "proxy-url": format!("http://{}", proxy.address()),
        "tls-server-name": "another.invalid",
    });
    let config = changed(&kubeconfig(&stored.get()), "cluster", way);
    stored.edit(holding(&config).labelled(CLUSTER_NAME, NAME));
    servers.until_message(NOT_INSPECTED, "another.invalid");
    stored.edit(holding(&changed(&config, "cluster", json!({"tls-server-name": "localhost"}))));
    servers.until_state(ETCD_HEALTHY);
}

#[test]
fn a_member_is_asked_although_its_node_is_not_labelled() {
    let tenant = Tenant::new();
    let (servers, machines) = settled(&tenant, 2);
    let (machine, nodes) = (machines[1].name(), servers.sim.workload().unwrap().resource("v1", "Node"));
    let unlabelled = json!({"metadata": {"labels": {"node-role.kubernetes.io/control-plane": null}}});
    nodes.patch(&servers.sim.node_of(machine).unwrap(), &unlabelled).unwrap();
    // A new connection knows nothing of the Node from before.
    servers.sim.set_reachable(false);
    servers.until_state(NOT_INSPECTED);
    servers.sim.set_reachable(true);
    servers.until_state(ETCD_HEALTHY);
    servers.machine(machine).until_state(State("EtcdMemberHealthy", "True", "Healthy"));
}

#[test]
fn a_member_whose_host_hangs_is_unhealthy_alone_and_nothing_is_rewritten_meanwhile() {
    let tenant = Tenant::new();
    let (servers, machines) = settled(&tenant, 3);
    let leader = servers.sim.leader().unwrap();
    let hung = machines.iter().map(Manifest::name).find(|name| *name != leader).unwrap();
    let (nodes, node) =
        (servers.sim.workload().unwrap().resource("v1", "Node"), servers.sim.node_of(hung).unwrap());
    let kubelet = json!({"daemonEndpoints": nodes.get(&node).unwrap()["status"]["daemonEndpoints"]});
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = silent.local_addr().unwrap().port();
    nodes.patch_status(&node, &json!({"daemonEndpoints": {"kubeletEndpoint": {"Port": port}}})).unwrap();
    servers.sim.stop_member(hung).unwrap();

    let unhealthy = State("EtcdMemberHealthy", "False", "NotHealthy");
    servers.machine(hung).until_message(unhealthy, &format!("etcd-{node}"));
    servers.machine(&leader).until_state(State("EtcdMemberHealthy", "True", "Healthy"));
    tenant.settle();
    let mark = tenant.mark();
    // Each attempt is a connection that we hold and never answer.
    silent.set_nonblocking(true).unwrap();
    let mut held: Vec<_> = std::iter::from_fn(|| silent.accept().ok()).collect();
    held.push(eventually("the host is tried again", || silent.accept()));
    tenant.assert_no_writes_since(mark);

    nodes.patch_status(&node, &kubelet).unwrap();
    servers.sim.restart_member(hung).unwrap();
    drop((held, silent));
    servers.until_settled(3);
}

#[test]
fn a_cluster_that_hangs_stalls_no_other() {
    let tenant = Tenant::alone(Contract::V1Beta2);
    // If a pass waited for the cluster, the only worker would never be free again.
    tenant.restart(Provider::ControlPlane, &["--rke2-control-plane-concurrency=1", "--remote-timeout=1h"]);
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    silent.set_nonblocking(true).unwrap();
    tenant.supply_authorities("hung");
    let hosts = Hosts::Imagined { port: Some(silent.local_addr().unwrap().port()) };
    let hung = tenant.prepare("hung", ClusterOptions::new(hosts)).create(json!({"replicas": 3}));
    let _held = eventually("the cluster is dialled", || silent.accept());
    hung.until("has a ready server", |it| it["status"]["readyReplicas"] == 1);
    settled(&tenant, 1);
}
