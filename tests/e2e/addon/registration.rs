//! The agents' identities and rights on the hub. The API server itself judges every certificate and token.

mod certificates;
mod klusterlet;
mod limits;
mod permissions;
mod tokens;

use klusterlet::*;

use super::harness::*;

const REGISTERED: State = State("RegistrationApplied", "True", "SetPermissionApplied");
const NOT_PERMITTED: State = State("RegistrationApplied", "False", "SetPermissionFailed");
const TOKEN_READY: State = State("TokenInfrastructureReady", "True", "TokenInfrastructureReady");
const RBAC: &str = "rbac.authorization.k8s.io/v1";
const ADDON_LABEL: &str = "open-cluster-management.io/addon-name";

fn role_ref(kind: &str, name: &str) -> Value {
    json!({"apiGroup": "rbac.authorization.k8s.io", "kind": kind, "name": name})
}

fn kube_client(permissions: &[Value]) -> Value {
    json!({"type": "KubeClient", "kubeClient": {"hubPermissions": permissions}})
}

/// Reading ConfigMaps in the cluster's namespace.
fn own_namespace(addon: &Addon) -> Value {
    json!({"type": "CurrentCluster", "currentCluster": {"clusterRoleName": addon.name}})
}

/// Reading ConfigMaps in the namespace that has the add-on's name.
fn shared_namespace(addon: &Addon) -> Value {
    let single = json!({"namespace": addon.name, "roleRef": role_ref("ClusterRole", &addon.name)});
    json!({"type": "SingleNamespace", "singleNamespace": single})
}

fn both_namespaces(addon: &Addon) -> Value {
    kube_client(&[own_namespace(addon), shared_namespace(addon)])
}

/// Everything but the ClusterManagementAddOn.
fn prepare(addon: &Addon, clusters: &[&str], registration: &[Value]) {
    let rule = json!({"apiGroups": [""], "resources": ["configmaps"], "verbs": ["list"]});
    create(&cluster_object(RBAC, "ClusterRole", &addon.name).with(json!({"rules": [rule]})));
    let template = addon.template(&usual_manifests()).with_spec(json!({"registration": registration}));
    addon.prepare(clusters, &template, json!({}));
}

#[track_caller]
fn install(addon: &Addon, clusters: &[&str], registration: &[Value]) {
    prepare(addon, clusters, registration);
    create(&addon.definition());
    for cluster in clusters {
        addon.on(cluster).until_state(REGISTERED);
        addon.complete(cluster);
    }
}

fn register(addon: &Addon, registration: &[Value]) {
    live(&addon.template(&[])).edit(json!({"spec": {"registration": registration}}));
}

/// A cluster's RoleBindings for hub permissions, in all namespaces.
fn bindings(addon: &Addon, cluster: &str) -> Vec<Value> {
    let labels = format!("{ADDON_LABEL}={},fleetwright.dev/cluster={}", addon.name, addon.cluster(cluster));
    let found = hub().client().resource(RBAC, "RoleBinding").labelled(&labels).list().unwrap();
    found.iter().map(|binding| binding.with(json!({"apiVersion": RBAC, "kind": "RoleBinding"}))).collect()
}

#[test]
fn registered_agents_cause_no_request_at_rest_or_after_a_restart() {
    let addon = Addon::alone();
    create(&signing_ca(&addon.name, "ca"));
    let signer = custom_signer(json!({"signingCA": {"namespace": addon.name, "name": "ca"}}));
    install(&addon, &["c1", "c2"], &[both_namespaces(&addon), signer]);
    let (c1, c2) = (Klusterlet::new(&addon, "c1"), Klusterlet::new(&addon, "c2"));
    c1.choose_driver("csr");
    c1.certificate(KUBE_SIGNER);
    c1.certificate(CUSTOM_SIGNER);
    c2.token();
    addon.settle();

    let mark = addon.mark();
    addon.on("c1").label("example.com/touched", "yes");
    live(&bindings(&addon, "c2")[0]).label("example.com/touched", "yes");
    addon.settle();
    addon.restart_manager(&[]);
    addon.settle();
    let mut requests = addon.requests(mark);
    requests.retain(|request| request.is_read() || request.is_write());
    assert_eq!(requests.iter().map(ToString::to_string).collect::<Vec<_>>(), [""; 0]);
}
