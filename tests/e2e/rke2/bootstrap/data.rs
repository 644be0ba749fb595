//! What the data holds, for a spec that has been through the API server.

use std::io::Read;

use super::*;

#[track_caller]
fn assert_in_order(text: &str, parts: &[&str]) {
    let positions = Vec::from_iter(parts.iter().map(|part| text.find(part).expect(part)));
    assert!(positions.is_sorted(), "not in the order {parts:?}:\n{text}");
}

fn gunzip(packed: &[u8]) -> String {
    let mut text = String::new();
    flate2::read::GzDecoder::new(packed).read_to_string(&mut text).unwrap();
    text
}

#[test]
fn a_worker_gets_the_cloud_provider_but_nothing_else_of_the_servers() {
    let stage = Stage::running(Tenant::new());
    stage.tenant.create(&stage.tenant.config_map("cloud", json!({"cloud-config": "[Global]"})));
    stage.tenant.create(&stage.tenant.config_map("manifests", json!({"app.yaml": "kind: Pod"})));
    stage
        .cluster
        .edit(json!({"spec": {"clusterNetwork": {"pods": {"cidrBlocks": ["10.42.0.0/16", "fd42::/56"]}}}}));
    stage.control_plane.edit(json!({"spec": {
        "manifestsConfigMapReference": {"name": "manifests"},
        "serverConfig": {
            "cloudProviderName": "external", "cloudProviderConfigMap": {"name": "cloud"},
            "cni": "calico", "cniMultusEnable": true, "pauseImage": "pause",
            "kubeAPIServer": {"extraEnv": {"A": "1"}, "extraMounts": {"/a": "/b"}},
        },
    }}));
    stage.tenant.settle();
    let (worker, server) =
        (stage.worker("worker", json!({})).data(), stage.server("server", json!({})).data());
    let shared = json!({
        "token": "t0ken", "server": "https://127.0.0.9:9345",
        "cloud-provider-name": "external", "cloud-provider-config": "/etc/rancher/rke2/cloud-provider-config",
    });
    assert_eq!(worker.settings(), shared);
    assert_eq!(worker.file("/etc/rancher/rke2/cloud-provider-config"), "[Global]");
    assert_eq!(worker.paths_under("/var/lib/"), [""; 0]);
    let more = json!({
        "cni": ["multus", "calico"], "pause-image": "pause", "tls-san": ["127.0.0.1"],
        "cluster-cidr": "10.42.0.0/16,fd42::/56",
        "kube-apiserver-extra-env": ["A=1"], "kube-apiserver-extra-mount": ["/a:/b"],
    });
    assert_eq!(server.settings(), shared.with(more));
    assert_eq!(server.file("/var/lib/rancher/rke2/server/manifests/app.yaml"), "kind: Pod");
}

#[test]
fn a_worker_installs_its_own_version_and_cis_profiles_are_held_to_it() {
    let stage = Stage::running(Tenant::new());
    let machine = stage.machine("worker").with_spec(json!({"version": "v1.30.8+rke2r1"}));
    let worker = stage.node(&machine, json!({"agentConfig": {"cisProfile": "cis-1.6"}}));
    assert_mentions(&worker.waits("cis-1.6"), &["v1.25", "v1.30.8"]);
    worker.config.edit(json!({"spec": {"agentConfig": {"cisProfile": "cis", "format": "ignition"}}}));
    let steps =
        ["INSTALL_RKE2_VERSION=v1.30.8+rke2r1", "/opt/rke2-cis-script.sh", "systemctl start rke2-agent"];
    assert_in_order(&worker.data().commands(), &steps);
    assert_eq!(secret_text(&worker.secret.get(), "format"), "ignition");
}

#[test]
fn a_bare_version_is_completed_by_a_v1alpha1_config_or_warned_about() {
    let stage = Stage::running(Tenant::new());
    let bare = |name| stage.machine(name).with_spec(json!({"version": "v1.28.9"}));
    let config = in_version(&stage.tenant.config("demo", "old"), "v1alpha1");
    let old = stage
        .node_from(&bare("old"), &config.with_spec(json!({"agentConfig": {"version": "v1.28.9+rke2r1"}})));
    let stored = Node { config: stage.tenant.object(BOOTSTRAP_API, "RKE2Config", "old"), ..old };
    assert_mentions(&stored.data().commands(), &["INSTALL_RKE2_VERSION=v1.28.9+rke2r1"]);
    stage.node(&bare("new"), json!({})).config.until_warning("names no RKE2 release");
}

#[test]
fn a_control_plane_owner_of_any_version_makes_a_server() {
    let stage = Stage::running(Tenant::new());
    let machine =
        controlled_by(&stage.machine("server"), &in_version(&stage.control_plane.get(), "v1alpha1"));
    assert_mentions(&stage.node(&machine, json!({})).data().commands(), &["systemctl start rke2-server"]);
}

#[test]
fn an_air_gapped_node_checks_its_artifacts_before_installing_and_downloads_nothing() {
    let (stage, checksum) = (Stage::running(Tenant::new()), "ab".repeat(32));
    let spec = json!({"agentConfig": {"airGapped": true, "airGappedChecksum": checksum}});
    let commands = stage.worker("worker", spec).data().commands();
    assert_in_order(&commands, &[&checksum, "/opt/install.sh"]);
    assert!(!commands.contains("curl"));
}

#[test]
fn awkward_content_survives_both_formats_and_gzip() {
    let stage = Stage::running(Tenant::new());
    let content = "  leading: spaces\n\ttab: \"and\" # more\n\n";
    for format in ["cloud-config", "ignition"] {
        let spec =
            json!({"agentConfig": {"format": format}, "files": [{"path": "/awkward", "content": content}]});
        let plain = stage.worker(format, spec.clone()).data();
        assert_eq!(plain.file("/awkward"), content);

        let packed =
            stage.worker(&format!("packed-{format}"), spec.with(json!({"gzipUserData": true}))).bytes();
        let packed = match serde_json::from_slice::<Value>(&packed) {
            Ok(wrapper) => from_data_url(&wrapper["ignition"]["config"]["replace"]["source"]),
            Err(_) => packed,
        };
        assert_eq!(gunzip(&packed), plain.0);
    }
}

#[test]
fn jinja_stays_verbatim_and_user_data_cannot_replace_our_commands() {
    let stage = Stage::running(Tenant::new());
    let argument = "provider-id=openstack:///{{ ds.meta_data.uuid }}";
    let additional = json!({"config": "runcmd: [intruder]\nusers: [{name: me}]\n"});
    let spec =
        json!({"agentConfig": {"kubelet": {"extraArgs": [argument]}, "additionalUserData": additional}});
    let data = stage.worker("worker", spec).data();
    assert_mentions(&data.0, &["## template: jinja\n", argument]);
    assert_eq!(data.document()["users"], json!([{"name": "me"}]));
    assert!(!data.0.contains("intruder"));
}
