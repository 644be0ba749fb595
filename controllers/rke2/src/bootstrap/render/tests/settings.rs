use super::*;

fn component() -> Value {
    json!({
        "extraArgs": ["v=2"], "overrideImage": "image",
        "extraEnv": {"B": "2", "A": "1"}, "extraMounts": {"/host": "/pod:ro"},
    })
}

fn settings_of_component(prefix: &str) -> Value {
    json!({
        format!("{prefix}-arg"): ["v=2"], format!("{prefix}-image"): "image",
        format!("{prefix}-extra-env"): ["A=1", "B=2"], format!("{prefix}-extra-mount"): ["/host:/pod:ro"],
    })
}

#[test]
fn each_agent_field_gives_its_setting_on_every_node() {
    let rows = [
        (json!({"dataDir": "/data"}), json!({"data-dir": "/data"})),
        (json!({"snapshotter": "native"}), json!({"snapshotter": "native"})),
        (json!({"containerRuntimeEndpoint": "/cri"}), json!({"container-runtime-endpoint": "/cri"})),
        (json!({"kubeletPath": "/kubelet"}), json!({"kubelet-path": "/kubelet"})),
        (json!({"runtimeImage": "image"}), json!({"runtime-image": "image"})),
        (json!({"systemDefaultRegistry": "r.test"}), json!({"system-default-registry": "r.test"})),
        (json!({"protectKernelDefaults": true}), json!({"protect-kernel-defaults": true})),
        (
            json!({"podSecurityAdmissionConfigFile": "/p"}),
            json!({"pod-security-admission-config-file": "/p"}),
        ),
        (json!({"nodeLabels": ["b=1", "a=2"]}), json!({"node-label": ["b=1", "a=2"]})),
        (json!({"nodeTaints": ["a=b:NoSchedule"]}), json!({"node-taint": ["a=b:NoSchedule"]})),
        (json!({"loadBalancerPort": 6444}), json!({"lb-server-port": 6444})),
        (json!({"enableContainerdSElinux": true}), json!({"selinux": true})),
        (json!({"cisProfile": "cis"}), json!({"profile": "cis"})),
        (json!({"kubelet": component()}), json!({"kubelet-arg": ["v=2"]})),
        (json!({"kubeProxy": component()}), settings_of_component("kube-proxy")),
        (json!({"nodeName": "renamed", "ntp": {"enabled": true}}), json!({})),
    ];
    for (agent, expected) in rows {
        for node in [server, worker] {
            assert_eq!(node(json!({"agentConfig": agent})).settings(), expected);
        }
    }
}

#[test]
fn each_server_field_gives_its_setting_on_servers_only() {
    let backup = |config: Value| json!({"etcd": {"backupConfig": config}});
    let disabled = |name: &str| json!({"disableComponents": {"kubernetesComponents": [name]}});
    let rows = [
        (json!({"advertiseAddress": "10.0.0.2"}), json!({"advertise-address": "10.0.0.2"})),
        (json!({"bindAddress": "::"}), json!({"bind-address": "::"})),
        (json!({"serviceNodePortRange": "1-2"}), json!({"service-node-port-range": "1-2"})),
        (json!({"clusterDomain": "c.test"}), json!({"cluster-domain": "c.test"})),
        (json!({"embeddedRegistry": true}), json!({"embedded-registry": true})),
        (json!({"supervisorMetrics": true}), json!({"supervisor-metrics": true})),
        (json!({"ingressController": ["traefik"]}), json!({"ingress-controller": ["traefik"]})),
        (json!({"clusterDNS": "10.43.0.10"}), json!({"cluster-dns": "10.43.0.10"})),
        (json!({"tlsSan": ["a.test"]}), json!({"tls-san": ["a.test"]})),
        (json!({"cni": "cilium"}), json!({"cni": ["cilium"]})),
        (json!({"cni": "calico", "cniMultusEnable": true}), json!({"cni": ["multus", "calico"]})),
        (
            json!({"disableComponents": {"pluginComponents": ["rke2-coredns"]}}),
            json!({"disable": ["rke2-coredns"]}),
        ),
        (disabled("kubeProxy"), json!({"disable-kube-proxy": true})),
        (disabled("scheduler"), json!({"disable-scheduler": true})),
        (disabled("cloudController"), json!({"disable-cloud-controller": true})),
        (json!({"kubeAPIServer": component()}), settings_of_component("kube-apiserver")),
        (json!({"kubeScheduler": component()}), settings_of_component("kube-scheduler")),
        (json!({"kubeControllerManager": component()}), settings_of_component("kube-controller-manager")),
        (json!({"etcd": {"customConfig": component()}}), settings_of_component("etcd")),
        (
            json!({"cloudControllerManager": component()}),
            json!({
                "cloud-controller-manager-extra-env": ["A=1", "B=2"],
                "cloud-controller-manager-extra-mount": ["/host:/pod:ro"],
            }),
        ),
        (json!({"etcd": {"exposeMetrics": true}}), json!({"etcd-expose-metrics": true})),
        (backup(json!({"disableAutomaticSnapshots": true})), json!({"etcd-disable-snapshots": true})),
        (backup(json!({"disableAutomaticSnapshots": false})), json!({"etcd-disable-snapshots": false})),
        (backup(json!({"directory": "/snap"})), json!({"etcd-snapshot-dir": "/snap"})),
        (backup(json!({"snapshotName": "snap"})), json!({"etcd-snapshot-name": "snap"})),
        (backup(json!({"retention": "5"})), json!({"etcd-snapshot-retention": "5"})),
        (
            backup(json!({"scheduleCron": "*/5 * * * *"})),
            json!({"etcd-snapshot-schedule-cron": "*/5 * * * *"}),
        ),
        (
            backup(json!({"s3": {"endpoint": "e", "bucket": "b", "region": "r", "folder": "f"}})),
            json!({
                "etcd-s3": true, "etcd-s3-endpoint": "e", "etcd-s3-bucket": "b", "etcd-s3-region": "r",
                "etcd-s3-folder": "f", "etcd-s3-skip-ssl-verify": true,
            }),
        ),
        (backup(json!({"s3": {"enforceSslVerify": true}})), json!({"etcd-s3": true})),
        (
            json!({"secretsEncryption": {"provider": "secretbox"}}),
            json!({"secrets-encryption-provider": "secretbox"}),
        ),
        (json!({"pauseImage": "pause"}), json!({"pause-image": "pause"})),
    ];
    for (config, expected) in rows {
        let spec = json!({"serverConfig": config});
        assert_eq!(server(spec.clone()).settings(), expected);
        assert_eq!(worker(spec).settings(), json!({}), "{config}");
    }
}

#[test]
fn empty_and_false_values_are_left_out() {
    let node = server(json!({
        "agentConfig": {"dataDir": "", "nodeLabels": [], "loadBalancerPort": 0, "resolvConf": {}, "kubeProxy": {}},
        "serverConfig": {"embeddedRegistry": false, "disableComponents": {}, "etcd": {"backupConfig": {}}},
    }));
    assert_eq!(node.yaml("config.yaml"), json!({"token": "t0ken", "server": "https://10.0.0.1:9345"}));
}

#[test]
fn only_an_ipv6_address_is_bracketed() {
    for (address, host) in [("fd00::1", "[fd00::1]"), ("[fd00::1]", "[fd00::1]"), ("api.test", "api.test")] {
        let settings = Case { address, ..worker(json!({})) }.yaml("config.yaml");
        assert_eq!(settings["server"], format!("https://{host}:9345"));
    }
}

#[test]
fn the_cluster_gives_servers_their_networks_and_its_endpoint_once() {
    let cluster = Cluster {
        endpoint: Some(("api.test".into(), 6443)),
        pod_cidrs: vec!["10.42.0.0/16".into(), "fd42::/56".into()],
        service_cidrs: vec!["10.43.0.0/16".into()],
        ..Cluster::default()
    };
    for names in [json!(["a.test"]), json!(["a.test", "api.test"])] {
        let node = Case { cluster: cluster.clone(), ..server(json!({"serverConfig": {"tlsSan": names}})) };
        let expected = json!({
            "tls-san": ["a.test", "api.test"], "cluster-cidr": "10.42.0.0/16,fd42::/56", "service-cidr": "10.43.0.0/16",
        });
        assert_eq!(node.settings(), expected);
    }
    assert_eq!(Case { cluster, ..worker(json!({})) }.settings(), json!({}));
}

/// The key of the object, its setting, and the name and mode of its file if it has one.
type Drawn = (&'static str, &'static str, Option<(&'static str, &'static str)>);

/// Each reference, whether workers follow it, and what is drawn from it.
const REFERENCES: &[(&str, bool, &[Drawn])] = &[
    ("agentConfig.resolvConf", true, &[("resolv.conf", "resolv-conf", Some(("resolv.conf", "0644")))]),
    (
        "agentConfig.imageCredentialProviderConfigMap",
        true,
        &[
            (
                "credential-config.yaml",
                "image-credential-provider-config",
                Some(("credential-config.yaml", "0644")),
            ),
            ("credential-provider-binaries", "image-credential-provider-bin-dir", None),
        ],
    ),
    (
        "serverConfig.cloudProviderConfigMap",
        true,
        &[("cloud-config", "cloud-provider-config", Some(("cloud-provider-config", "0644")))],
    ),
    (
        "serverConfig.auditPolicySecret",
        false,
        &[("audit-policy.yaml", "audit-policy-file", Some(("audit-policy.yaml", "0644")))],
    ),
    (
        "serverConfig.etcd.backupConfig.s3.s3CredentialSecret",
        false,
        &[
            ("aws_access_key_id", "etcd-s3-access-key", None),
            ("aws_secret_access_key", "etcd-s3-secret-key", None),
        ],
    ),
    (
        "serverConfig.etcd.backupConfig.s3.endpointCAsecret",
        false,
        &[("ca.pem", "etcd-s3-endpoint-ca", Some(("etcd-s3-ca.crt", "0640")))],
    ),
    (
        "serverConfig.externalDatastoreSecret",
        false,
        &[
            ("endpoint", "datastore-endpoint", None),
            ("ca.pem", "datastore-cafile", Some(("datastore-ca.crt", "0640"))),
            ("cert.pem", "datastore-certfile", Some(("datastore-cert.crt", "0640"))),
            ("key.pem", "datastore-keyfile", Some(("datastore-key.crt", "0640"))),
        ],
    ),
];

fn referring(field: &str, drawn: &[Drawn]) -> Case {
    let spec = field.rsplit('.').fold(json!({"name": "source"}), |inner, key| json!({key: inner}));
    server(spec)
        .with("source", Value::from_iter(drawn.iter().map(|(key, ..)| (*key, format!("hidden {key}")))))
}

#[test]
fn each_reference_gives_its_settings_and_files() {
    for (field, for_workers, drawn) in REFERENCES {
        let node = referring(field, drawn);
        for (key, setting, file) in *drawn {
            let (value, content) = (node.settings()[setting].take(), format!("hidden {key}"));
            match file {
                Some((name, mode)) => {
                    assert_eq!(value, format!("/etc/rancher/rke2/{name}"));
                    assert_eq!(node.file(name), (content, mode.to_string()));
                }
                None => assert_eq!(value, content),
            }
        }
        let expected = if *for_workers { node.settings() } else { json!({}) };
        assert_eq!(Case { is_server: false, ..node }.settings(), expected, "{field}");
    }
}

#[test]
fn a_missing_key_is_named_with_its_object_and_no_value() {
    for (field, _, drawn) in REFERENCES {
        for (key, ..) in *drawn {
            let mut node = referring(field, drawn);
            node.objects["home/source"].as_object_mut().unwrap().remove(*key);
            if field.ends_with("externalDatastoreSecret") && matches!(*key, "ca.pem" | "cert.pem") {
                assert_eq!(node.settings()["datastore-endpoint"], "hidden endpoint");
            } else {
                let why = node.refusal();
                assert!(why.contains("home/source") && why.contains(key) && !why.contains("hidden"), "{why}");
            }
        }
    }
}

#[test]
fn an_empty_datastore_endpoint_is_refused() {
    let node = referring("serverConfig.externalDatastoreSecret", &[]).with("source", json!({"endpoint": ""}));
    assert!(node.refusal().contains("is empty"));
}

#[test]
fn the_encryption_key_goes_into_a_file_that_only_root_reads() {
    let encryption = json!({"provider": "secretbox", "encryptionKeySecret": {"name": "key"}});
    let node = server(json!({"serverConfig": {"secretsEncryption": encryption}}));
    let node = node.with("key", json!({"encryptionKey": "abc"}));
    let (content, mode) = node.file("/var/lib/rancher/rke2/server/cred/encryption-config.json");
    let providers =
        json!([{"secretbox": {"keys": [{"name": "enckey", "secret": "YWJj"}]}}, {"identity": {}}]);
    let expected = json!({
        "apiVersion": "apiserver.config.k8s.io/v1", "kind": "EncryptionConfiguration",
        "resources": [{"resources": ["secrets"], "providers": providers}],
    });
    assert_eq!((serde_json::from_str::<Value>(&content).unwrap(), mode.as_str()), (expected, "0400"));
}

#[test]
fn the_configs_version_counts_only_where_the_owners_names_no_release() {
    let spec = json!({"agentConfig": {"version": "v1.28.9+rke2r1"}});
    assert_eq!(version("v1.28.9", &spec), "v1.28.9+rke2r1");
    assert_eq!(version("", &spec), "v1.28.9+rke2r1");
    assert_eq!(version("v1.29.0+rke2r2", &spec), "v1.29.0+rke2r2");
    assert_eq!(version("v1.29.0", &json!({})), "v1.29.0");
}
