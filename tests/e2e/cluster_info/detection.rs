//! Which vendor and cloud a collected cluster is taken for.

use super::harness::*;

fn vendors(kube: &str, cloud: &str) -> Value {
    json!({"kubeVendor": kube, "cloudVendor": cloud})
}

#[test]
fn a_cluster_without_nodes_is_in_sync_and_asked_only_for_kinds_that_it_serves() {
    let hub = Hub::shared();
    let remote = Remote::plain(&hub);
    let info = hub.collected(&remote).until_state(ALL_LISTED);
    let version = &remote.plane.client().get("/version").unwrap()["gitVersion"];
    let expected = vendors("Other", "Other").with(json!({"version": version, "nodeCount": 0}));
    assert_eq!(values(&info), expected);
    assert_eq!(message(&info, SYNCED), "Managed cluster info is synced");
    assert!(remote.requests().iter().all(|request| !request.uri.contains("openshift.io")));
}

#[test]
fn the_version_string_names_a_managed_service_and_an_upgrade_is_noticed() {
    let hub = Hub::shared();
    let remote = Remote::plain(&hub);
    remote.add(&node("n1").provided_by("aws:///x"));
    let (front, access) = remote.front();
    let real = remote.plane.client().get("/version").unwrap();
    let cluster = hub.cluster("a");
    cluster.connect(&access);
    for (version, kube, cloud) in [
        ("v1.30.2+rke2r1", "Other", "Amazon"),
        ("v1.29.3-eks-adc7111", "EKS", "Amazon"),
        ("v1.30.5-gke.1014001", "GKE", "Google"),
    ] {
        front.answer("/version", real.with(json!({"gitVersion": version})).to_string());
        cluster.until_status(vendors(kube, cloud).with(json!({"version": version})));
    }
}

#[test]
fn the_first_node_with_a_provider_decides_and_a_known_cloud_outlasts_its_nodes() {
    let hub = Hub::shared();
    let remote = Remote::plain(&hub);
    remote.add(&node("a"));
    let provided = [("b", "gce://project/zone/b"), ("c", "openstack:///c")]
        .map(|(name, id)| remote.add(&node(name).provided_by(id)));
    let cluster = hub.collected(&remote);
    cluster.managed.label("cloud", "auto-detect");
    cluster.until_labels(json!({"cloud": "Google"}));
    provided[0].delete();
    cluster.until_status(vendors("Other", "OpenStack"));
    provided[1].delete();
    assert_eq!(cluster.until_nodes(&["a"])["status"]["cloudVendor"], "OpenStack");
}

#[test]
fn a_cluster_on_azure_is_aks_unless_it_is_known_to_be_self_managed() {
    let hub = Hub::shared();
    let remote = Remote::plain(&hub);
    remote.add(&node("a").provided_by("azure:///subscriptions/a"));
    let (front, access) = remote.front();
    let cluster = hub.cluster("a");
    cluster.connect(&access);
    cluster.until_status(vendors("AKS", "Azure"));

    let control_plane = remote.add(&node("b").in_role("control-plane"));
    cluster.until_status(vendors("Other", "Azure"));
    control_plane.delete();
    cluster.until_nodes(&["a"]);
    let version = remote.plane.client().get("/version").unwrap().with(json!({"gitVersion": "v1.30.2+k3s1"}));
    front.answer("/version", version.to_string());
    cluster.until_status(vendors("Other", "Azure").with(json!({"version": "v1.30.2+k3s1"})));
}

#[test]
fn microshift_gets_its_version_label_and_the_id_of_kube_system() {
    let hub = Hub::shared();
    let remote = Remote::plain(&hub);
    let cluster = hub.collected(&remote);
    remote.add(&config_map("kube-public", "microshift-version", json!({"version": "4.15.2"})));
    let namespace = remote.live(&cluster_object("v1", "Namespace", "kube-system")).get();
    cluster.until_status(
        json!({"kubeVendor": "MicroShift", "clusterID": namespace.uid(), "distributionInfo": null}),
    );
    cluster.until_labels(json!({"microshiftVersion": "4.15.2", "clusterID": namespace.uid()}));
}

#[test]
fn openshifts_platform_names_the_cloud_and_else_its_nodes_do() {
    let hub = Hub::shared();
    let remote = Remote::openshift(&hub);
    remote.add(&node("n1").built_for("s390x"));
    let cluster = hub.collected(&remote);
    for (platform, cloud) in [
        (json!({"type": "IBMCloud"}), "IBM"),
        (json!({"type": "None"}), "IBMZPlatform"),
        (json!({"type": "oVirt"}), "RHV"),
        (Value::Null, "IBMZPlatform"),
        (json!({"type": "BareMetal"}), "BareMetal"),
    ] {
        remote.report(&infrastructure(), json!({"platformStatus": platform}));
        let info = cluster.until_status(vendors("OpenShift", cloud));
        assert!(shows(&info, SYNCED), "{info}");
    }
}

#[test]
fn managed_openshift_is_told_by_its_brand_and_its_apis() {
    let hub = Hub::shared();
    let remote = Remote::openshift(&hub);
    remote.report(&infrastructure(), json!({"platformStatus": {"type": "GCP"}}));
    let cluster = hub.collected(&remote);
    remote.serve("managed.openshift.io", "v1alpha1", "SubjectPermission");
    let dedicated =
        vendors("OpenShiftDedicated", "Google").with(json!({"distributionInfo": {"type": "OCP"}}));
    cluster.until_status(dedicated);

    remote.serve("aro.openshift.io", "v1alpha1", "Cluster");
    cluster.until_status(vendors("OpenShift", "Azure"));
    let console = cluster_object("operator.openshift.io/v1", "Console", "cluster");
    for brand in [
        config_map("openshift-config", "rosa-brand-logo", json!({})),
        console.with_spec(json!({"customization": {"brand": "ROSA"}})),
    ] {
        let brand = remote.add(&brand);
        cluster.until_status(vendors("OpenShift", "Amazon"));
        brand.delete();
        cluster.until_status(vendors("OpenShift", "Azure"));
    }
}
