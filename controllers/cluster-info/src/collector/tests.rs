use fleetwright_runtime::client::RawObject;
use serde_json::{Value, json};

use super::{
    detect::vendors,
    facts::Facts,
    logging::Exposure,
    nodes::{Node, Nodes},
    openshift,
    reader::Unread,
};
use crate::{fields::Field, flags::HistoryOrder};

fn nodes(bytes: usize, all: &[Value]) -> Nodes {
    let mut nodes = Nodes::within(bytes);
    all.iter().for_each(|node| nodes.add(&Node::of(&RawObject::new(node.to_string()).unwrap()).unwrap()));
    nodes
}

/// Each word of `signs` is a fact, or `key=value`.
fn facts<'a>(version: &'a str, signs: &str) -> Facts<'a> {
    let has = |sign| signs.split(' ').any(|word| word == sign);
    let value = |key: &str| signs.split(' ').find_map(|word| word.strip_prefix(key)).unwrap_or("");
    let labels =
        if has("control-plane") { json!({"node-role.kubernetes.io/control-plane": ""}) } else { json!({}) };
    let all = [
        json!({"metadata": {"labels": labels}, "status": {"nodeInfo": {"architecture": value("arch=")}}}),
        json!({"spec": {"providerID": value("provider=")}}),
    ];
    let absent = || Ok(Value::Null);
    Facts {
        version,
        nodes: if has("no-nodes") { Err(Unread) } else { Ok(nodes(1000, &all)) },
        is_openshift: if has("no-discovery") { Err(Unread) } else { Ok(has("openshift")) },
        is_rosa: Ok(has("rosa")),
        is_aro: Ok(has("aro")),
        is_dedicated: Ok(has("dedicated")),
        microshift: Ok(value("microshift=").to_owned()),
        cluster_id: Ok(String::new()),
        cluster_version: absent(),
        infrastructure: Ok(json!({"status": {"platformStatus": {"type": value("platform=")}}})),
        console: Ok(String::new()),
        server_ca: Ok(String::new()),
        logging: Exposure { ingress: absent(), service: absent(), route: absent() },
    }
}

#[test]
fn the_first_sign_of_a_cloud_decides_and_an_unread_fact_before_it_decides_nothing() {
    for (version, signs, expected) in [
        ("v1.29.3-eks-adc7111", "no-nodes no-discovery", "EKS Amazon"),
        ("v1.30.1-gke.100", "provider=aws:///x", "GKE Google"),
        ("v1.28.2+IKS", "openshift", "IKS IBM"),
        ("v1.13.5+icp-ee", "", "ICP IBM"),
        ("v1.30.2+rke2r1", "provider=aws:///x", "Other Amazon"),
        ("v1", "rosa openshift dedicated platform=GCP", "OpenShift Amazon"),
        ("v1", "aro openshift", "OpenShift Azure"),
        ("v1", "openshift dedicated platform=GCP no-nodes", "OpenShiftDedicated Google"),
        ("v1", "openshift dedicated platform=IBMCloud", "OpenShift IBM"),
        ("v1", "openshift platform=oVirt", "OpenShift RHV"),
        ("v1", "openshift platform=KubeVirt provider=aws:///x", "OpenShift Other"),
        ("v1", "openshift platform=None arch=s390x", "OpenShift IBMZPlatform"),
        ("v1", "openshift provider=azure:///x", "OpenShift Azure"),
        ("v1", "platform=AWS arch=ppc64le provider=ibm://x", "Other IBMPowerPlatform"),
        ("v1", "microshift=4.16 provider=vsphere://x", "MicroShift VSphere"),
        ("v1", "provider=azure:///x", "AKS Azure"),
        ("v1", "provider=azure:///x control-plane", "Other Azure"),
        ("v1.30.2+k3s1", "provider=azure:///x", "Other Azure"),
        ("v1", "provider=gce://x", "Other Google"),
        ("v1", "provider=kind://x", "Other Other"),
        ("v1", "no-discovery provider=gce://x", "unread"),
        ("v1", "no-nodes", "unread"),
    ] {
        let found =
            vendors(&facts(version, signs)).map(|it| format!("{} {}", it.kube_vendor(), it.cloud_vendor()));
        assert_eq!(found.as_deref().unwrap_or("unread"), expected, "{version} {signs}");
    }
}

#[test]
fn a_node_list_is_the_longest_prefix_that_fits() {
    let all = ["a", "a-much-longer-name", "b"]
        .map(|name| json!({"metadata": {"name": name}, "status": {"capacity": {"cpu": "2"}}}));
    let whole = nodes(1000, &all).list;
    for bytes in 2..300 {
        let Nodes { list, count, .. } = nodes(bytes, &all);
        let fitting = (0..=3).rfind(|&length| json!(whole[..length]).to_string().len() <= bytes).unwrap();
        assert_eq!(
            (&list[..], count.listed, count.total, count.worker_cores),
            (&whole[..fitting], fitting as u64, 3, 6000)
        );
    }
}

#[test]
fn the_version_is_the_one_that_completed_last_and_only_a_change_of_it_can_fail() {
    let done = |version, time| json!({"state": "Completed", "version": version, "completionTime": time});
    let history = [
        json!({"state": "Partial", "version": "4.10.0"}),
        done("4.8.0", "2020-01-01T00:00:00Z"),
        done("4.9.1", "2021-01-01T00:00:00Z"),
    ];
    for (desired, has_failed) in [("4.10.0", true), ("4.9.1", false)] {
        let status = json!({"desired": {"version": desired}, "history": history, "conditions": [{"type": "Failing", "status": "True"}]});
        let fields = std::collections::BTreeMap::from(openshift::distribution(
            &json!({"status": status}),
            HistoryOrder::Version,
        ));
        assert_eq!(
            (&fields[&Field::OcpVersion], &fields[&Field::UpgradeFailed]),
            (&json!("4.9.1"), &json!(has_failed))
        );
    }
}

#[test]
fn any_reason_of_upgradeable_becomes_one_that_an_info_accepts() {
    for (given, expected) in
        [("", "Unspecified"), ("A::B", "A::B"), ("1 Admin-Ack é,", "AdminAck"), ("12", "Unspecified")]
    {
        let version =
            json!({"status": {"conditions": [{"type": "Upgradeable", "status": "False", "reason": given}]}});
        assert_eq!(openshift::upgradeable(&version).unwrap().reason, expected);
    }
}

#[test]
fn a_named_certificate_matches_the_host_in_any_case_but_no_wildcard() {
    let named = |names: Value, name| json!({"names": names, "servingCertificate": {"name": name}});
    let all = [named(json!(["*.example.com"]), "wild"), named(json!(["x", "API.example.com"]), "exact")];
    let server = json!({"spec": {"servingCerts": {"namedCertificates": all}}});
    assert_eq!(openshift::named_certificate(&server, "https://api.example.com:6443"), Some("exact"));
    assert_eq!(openshift::named_certificate(&server, "https://other.example.com"), None);
}
