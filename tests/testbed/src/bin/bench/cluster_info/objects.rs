//! ManagedClusters as a klusterlet leaves them, and Nodes as a kubelet on AWS does.

use fleetwright_testbed::fleet::CLUSTER_API;
use fleetwright_testbed::{Access, Client, Resource};
use serde_json::{Value, json};

pub const NODES: usize = 10;
/// A node label that an Info lists.
pub const INSTANCE_TYPE: &str = "node.kubernetes.io/instance-type";

const CONTROL_PLANE_NODES: usize = 3;
/// The most that a kubelet reports by default.
const IMAGES: usize = 50;
const SINCE: &str = "2025-01-01T00:00:00Z";
const KUBERNETES: &str = "v1.31.6";

pub fn managed_clusters(hub: &Client) -> Resource {
    hub.resource(CLUSTER_API, "ManagedCluster")
}

pub fn infos(hub: &Client) -> Resource {
    hub.resource("internal.open-cluster-management.io/v1beta1", "ManagedClusterInfo")
}

pub fn nodes(remote: &Client) -> Resource {
    remote.as_field_manager("kubelet").resource("v1", "Node")
}

pub fn cluster_name(number: usize) -> String {
    format!("cluster-{number:05}")
}

pub fn node_name(number: usize) -> String {
    format!("ip-10-0-128-{number}.eu-west-1.compute.internal")
}

pub fn managed_cluster(number: usize) -> Value {
    let name = cluster_name(number);
    let labels = json!({
        "name": name,
        "cloud": "auto-detect",
        "vendor": "auto-detect",
        "environment": "production",
        "region": "eu-west-1",
        "cluster.open-cluster-management.io/clusterset": format!("set-{}", number % 20),
        "feature.open-cluster-management.io/addon-application-manager": "available",
        "feature.open-cluster-management.io/addon-config-policy-controller": "available",
        "feature.open-cluster-management.io/addon-governance-policy-framework": "available",
    });
    // Base64, and as long as one certificate.
    let config = json!({"url": format!("https://api.{name}.invalid:6443"), "caBundle": "Q0Eg".repeat(380)});
    json!({
        "apiVersion": CLUSTER_API,
        "kind": "ManagedCluster",
        "metadata": {"name": name, "labels": labels},
        "spec": {"hubAcceptsClient": true, "leaseDurationSeconds": 60, "managedClusterClientConfigs": [config]},
    })
}

pub fn cluster_status(number: usize) -> Value {
    let (name, id) = (cluster_name(number), uuid(number));
    let claims = [
        ("id.k8s.io", id.as_str()),
        ("kubeversion.open-cluster-management.io", KUBERNETES),
        ("platform.open-cluster-management.io", "AWS"),
        ("product.open-cluster-management.io", "OpenShift"),
        ("consoleurl.cluster.open-cluster-management.io", &format!("https://console.apps.{name}.invalid")),
        ("controlplanetopology.openshift.io", "HighlyAvailable"),
        ("id.openshift.io", &id),
        ("region.open-cluster-management.io", "eu-west-1"),
        ("schedulable.open-cluster-management.io", "true"),
        ("version.openshift.io", "4.18.5"),
    ]
    .map(|(name, value)| json!({"name": name, "value": value}));
    let conditions = [
        ("HubAcceptedManagedCluster", "HubClusterAdminAccepted", "An administrator accepted the cluster"),
        ("ManagedClusterJoined", "ManagedClusterJoined", "The cluster has joined the hub"),
        ("ManagedClusterConditionAvailable", "ManagedClusterAvailable", "The cluster's API server answers"),
        (
            "ManagedClusterConditionClockSynced",
            "ManagedClusterClockSynced",
            "Its clock agrees with the hub's",
        ),
    ]
    .map(|(kind, reason, message)| condition(kind, "True", reason, message));
    json!({
        "version": {"kubernetes": KUBERNETES},
        "capacity": resources(NODES),
        "allocatable": resources(NODES),
        "clusterClaims": claims,
        "conditions": conditions,
    })
}

pub fn kubeconfig_secret(number: usize, access: &Access) -> Value {
    json!({
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": {"name": "fleetwright-kubeconfig", "namespace": cluster_name(number)},
        "stringData": {"kubeconfig": access.kubeconfig_text()},
    })
}

pub fn node(number: usize) -> Value {
    let (name, instance) = (node_name(number), format!("i-{number:017x}"));
    let zone = format!("eu-west-1{}", ["a", "b", "c"][number % 3]);
    let role = if number < CONTROL_PLANE_NODES { "control-plane" } else { "worker" };
    let labels = json!({
        "beta.kubernetes.io/arch": "amd64",
        "beta.kubernetes.io/instance-type": "m6i.2xlarge",
        "beta.kubernetes.io/os": "linux",
        "failure-domain.beta.kubernetes.io/region": "eu-west-1",
        "failure-domain.beta.kubernetes.io/zone": zone,
        "kubernetes.io/arch": "amd64",
        "kubernetes.io/hostname": name,
        "kubernetes.io/os": "linux",
        format!("node-role.kubernetes.io/{role}"): "",
        INSTANCE_TYPE: "m6i.2xlarge",
        "topology.ebs.csi.aws.com/zone": zone,
        "topology.kubernetes.io/region": "eu-west-1",
        "topology.kubernetes.io/zone": zone,
    });
    let annotations = json!({
        "csi.volume.kubernetes.io/nodeid": json!({"ebs.csi.aws.com": instance}).to_string(),
        "node.alpha.kubernetes.io/ttl": "0",
        "volumes.kubernetes.io/controller-managed-attach-detach": "true",
    });
    json!({
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": name, "labels": labels, "annotations": annotations},
        "spec": {"providerID": format!("aws:///{zone}/{instance}"), "podCIDR": format!("10.244.{number}.0/24")},
        "status": node_status(number),
    })
}

/// The part of a node's status that a kubelet renews although nothing happened.
pub fn heartbeat(minute: usize) -> Value {
    let mut conditions = [
        condition("MemoryPressure", "False", "KubeletHasSufficientMemory", "the node has enough memory"),
        condition("DiskPressure", "False", "KubeletHasNoDiskPressure", "the node has enough disk space"),
        condition("PIDPressure", "False", "KubeletHasSufficientPID", "the node has enough process ids"),
        condition("Ready", "True", "KubeletReady", "the kubelet is ready to run pods"),
    ];
    for condition in &mut conditions {
        condition["lastHeartbeatTime"] = format!("2025-01-01T00:{minute:02}:00Z").into();
    }
    json!({"conditions": conditions})
}

fn node_status(number: usize) -> Value {
    let image = |image: usize| {
        let repository = format!("registry.invalid/platform/component-{image}");
        let names = [format!("{repository}@sha256:{image:064x}"), format!("{repository}:v1.{image}.0")];
        json!({"names": names, "sizeBytes": (IMAGES - image) * 10_000_000})
    };
    let system = json!({
        "architecture": "amd64",
        "bootID": uuid(number),
        "containerRuntimeVersion": "containerd://1.7.25",
        "kernelVersion": "6.8.0-1024-aws",
        "kubeProxyVersion": KUBERNETES,
        "kubeletVersion": KUBERNETES,
        "machineID": format!("{number:032x}"),
        "operatingSystem": "linux",
        "osImage": "Ubuntu 24.04.2 LTS",
        "systemUUID": uuid(number),
    });
    json!({
        "addresses": [
            {"type": "InternalIP", "address": format!("127.78.0.{}", number + 1)},
            {"type": "InternalDNS", "address": node_name(number)},
            {"type": "Hostname", "address": node_name(number)},
        ],
        "capacity": resources(1),
        "allocatable": resources(1),
        "conditions": heartbeat(0)["conditions"],
        "daemonEndpoints": {"kubeletEndpoint": {"Port": 10250}},
        "images": (0..IMAGES).map(image).collect::<Value>(),
        "nodeInfo": system,
    })
}

fn resources(nodes: usize) -> Value {
    json!({
        "cpu": (8 * nodes).to_string(),
        "ephemeral-storage": format!("{}Ki", 125_238_252 * nodes),
        "hugepages-1Gi": "0",
        "hugepages-2Mi": "0",
        "memory": format!("{}Ki", 32_212_916 * nodes),
        "pods": (110 * nodes).to_string(),
    })
}

fn condition(kind: &str, status: &str, reason: &str, message: &str) -> Value {
    json!({"type": kind, "status": status, "reason": reason, "message": message, "lastTransitionTime": SINCE})
}

fn uuid(number: usize) -> String {
    format!("5f0c1a7e-3b2d-4c8a-9e61-{number:012x}")
}
