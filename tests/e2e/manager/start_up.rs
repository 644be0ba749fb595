//! What the manager says when it cannot start, and what it waits for when it can.

use std::net::TcpListener;

use fleetwright_testbed::{Authority, Port, Proxy, Scratch};
use serde_json::json;

use super::*;

#[test]
fn a_missing_or_broken_kubeconfig_is_explained_and_not_quoted() {
    let run = Launch::bare(BINARY).args(["run"]).on_loopback();
    assert_mentions(&failure_of(&run), &["no kubeconfig", "--kubeconfig", "KUBECONFIG"]);
    assert_mentions(&failure_of(&run.clone().env("KUBECONFIG", "/no/such")), &["/no/such", "check the path"]);

    let scratch = Scratch::new().unwrap();
    let broken = scratch.write("kubeconfig", "users:\n- name: a\n  user: {token: hunter2\n").unwrap();
    let line = failure_of(&Launch::run(BINARY, &broken));
    assert!(line.contains("malformed at line") && !line.contains("hunter2"), "{line}");

    let other_context = Launch::run(BINARY, hub().kubeconfig()).args(["--context=other"]);
    assert_mentions(&failure_of(&other_context), &["no context \"other\"", "testbed"]);
}

#[test]
fn a_kubeconfig_saved_on_windows_works() {
    let (site, scratch) = (Site::new(), Scratch::new().unwrap());
    let (launch, access) = replica(&site, "a");
    let text = format!("\u{feff}# ours\n{}\n", access.kubeconfig_text()).replace('\n', "\r\n");
    let file = scratch.write("kubeconfig", text).unwrap();

    until_controller(&launch.args([format!("--kubeconfig={}", file.display())]).start().unwrap(), "running");
}

#[test]
fn an_unreachable_server_is_named_with_the_cause() {
    let closed = Port::claim().unwrap();
    let line = failure_of(&Launch::run(BINARY, &hub().admin().via(closed.address()).kubeconfig().unwrap()));
    assert_mentions(&line, &[&closed.address().to_string(), "refused", "check that it is running"]);
}

#[test]
fn a_server_with_another_ca_is_not_trusted() {
    let impostor = hub().admin().via(second_cluster().admin().server);
    assert_mentions(
        &failure_of(&Launch::run(BINARY, &impostor.kubeconfig().unwrap())),
        &["certificate", "CA"],
    );
}

#[test]
fn a_taken_port_is_named_with_its_flag() {
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = taken.local_addr().unwrap().to_string();
    for flag in ["--metrics-bind-address", "--health-probe-bind-address", "--webhook-bind-address"] {
        let line = failure_of(&Launch::run(BINARY, hub().kubeconfig()).args([format!("{flag}={address}")]));
        assert_mentions(&line, &[&address, "in use", flag]);
    }
}

#[test]
fn a_missing_permission_or_namespace_for_the_process_itself_ends_it() {
    let site = Site::new();
    let nobody = launch_as(&site, &site.cluster.user("nobody", None).unwrap());
    let (admin, _) = replica(&site, "a");
    for (only, what) in [("--webhook-bind-address=0", "leases"), ("--leader-elect=false", "secrets")] {
        assert_mentions(&failure_of(&nobody.clone().args([only])), &["\"nobody\" cannot list", what, "Role"]);
        let line = failure_of(&admin.clone().args([only, "--namespace=absent"]));
        assert_mentions(&line, &["\"absent\" not found", "--namespace"]);
    }
}

#[test]
fn a_controller_waits_for_a_missing_permission_and_starts_when_it_is_granted() {
    let site = Site::new();
    let all_on = |groups| json!([{"apiGroups": groups, "resources": ["*"], "verbs": ["*"]}]);
    let access = user_with(site.cluster, &site.namespace, all_on(json!(["", "apiextensions.k8s.io"])));
    let manager =
        launch_as(&site, &access).args(["--leader-elect=false", "--webhook-bind-address=0"]).start().unwrap();
    eventually("the probe names the permission", || {
        until_controller(&manager, "waiting").contains("cannot list resource \"managedresources\"")
    });

    user_with(site.cluster, &site.namespace, all_on(json!(["*"])));

    site.deploy(&[&site.config_map("a")]);
    until_controller(&manager, "running");
}

#[test]
fn an_outage_of_the_api_server_fails_no_probe_and_loses_no_change() {
    let site = Site::new();
    let (_, access) = replica(&site, "a");
    let proxy = Proxy::start(access.server).unwrap();
    let manager = launch_as(&site, &access.via(proxy.address())).start().unwrap();
    let (kept, edited) = (site.config_map("kept"), site.config_map("edited"));
    let bundle = site.deploy(&[&kept, &edited]);

    proxy.cut();
    site.live(&edited).set_value("by hand");
    bundle.write(&[&kept.holding("new"), &edited]);
    eventually("it knows that its caches are behind", || {
        until_controller(&manager, "waiting").contains("cannot reach")
    });
    assert_eq!([manager.probe("/healthz").unwrap().0, manager.probe("/readyz").unwrap().0], [200, 200]);
    proxy.restore();

    site.live(&kept).until_value("new");
    site.live(&edited).until_value("original");
}

#[test]
fn a_certificate_folder_must_hold_a_matching_pair() {
    let (scratch, authority) = (Scratch::new().unwrap(), Authority::new().unwrap());
    let launch = Launch::run(BINARY, hub().kubeconfig())
        .args([format!("--webhook-cert-path={}", scratch.path().display())]);
    assert_mentions(&failure_of(&launch), &["--webhook-cert-path", "tls.crt"]);

    std::fs::write(scratch.path().join("tls.crt"), authority.issue_server().unwrap().certificate).unwrap();
    std::fs::write(scratch.path().join("tls.key"), authority.issue_server().unwrap().key).unwrap();
    assert_mentions(&failure_of(&launch), &["--webhook-cert-path", "its private key"]);
}
