//! What the user of the extras writes.

use serde_json::{Value, json};

use crate::extras::network_policy::{NETWORKING, key};
use crate::extras::tokens::{INJECT_CA, NAME, NAMESPACE, PURPOSE, REQUESTOR, TARGET_NAME, TARGET_NAMESPACE};
use crate::support::{COLLECTABLE, Manifest, cluster_object};

pub const HOME: &str = "shop";
/// Its pods may be clients of the Service, and are the ingress controller.
pub const EDGE: &str = "edge";

#[derive(Clone, Debug)]
pub struct Spec {
    /// The token of `reporter` goes into Secret `moved`, not into its source.
    pub is_moved: bool,
    /// The static token of `robot` is void: its account mounts none, and its pod has gone.
    pub is_void: bool,
    pub is_invited: bool,
    pub has_ingress: bool,
    /// Of the Service's selector, and of the ConfigMap that the Deployment refers to.
    pub edition: u8,
}

pub fn core(kind: &str, name: &str) -> Value {
    cluster_object("v1", kind, name).in_namespace(HOME)
}

/// Asks for a token of the account with the same name.
pub fn source(name: &str, target: Option<&str>) -> Value {
    let annotations = json!({
        NAME: name, NAMESPACE: HOME, INJECT_CA: "true", TARGET_NAME: target, TARGET_NAMESPACE: target.map(|_| HOME),
    });
    core("Secret", name).labelled(PURPOSE, REQUESTOR).with(json!({"metadata": {"annotations": annotations}}))
}

pub fn account(name: &str, automounts: bool) -> Value {
    core("ServiceAccount", name).with(json!({"automountServiceAccountToken": automounts}))
}

pub fn static_token(name: &str) -> Value {
    let secret = core("Secret", name).annotated("kubernetes.io/service-account.name", name);
    secret.with(json!({"type": "kubernetes.io/service-account-token"}))
}

/// Mounts the static token with the same name. It runs as `legacy`, and so is given a projected token.
pub fn pod(name: &str) -> Value {
    core("Pod", name).with_spec(json!({
        "serviceAccountName": "legacy",
        "containers": [{"name": "main", "image": "app:1"}],
        "volumes": [{"name": "static", "secret": {"secretName": name}}],
    }))
}

pub fn service(edition: u8) -> Value {
    let spec =
        json!({"selector": {"edition": edition.to_string()}, "ports": [{"port": 80, "targetPort": 8080}]});
    let selectors = json!([{"matchLabels": {"invited": "yes"}}]).to_string();
    core("Service", "web").annotated(&key("namespace-selectors"), &selectors).with_spec(spec)
}

pub fn ingress() -> Value {
    let backend = json!({"service": {"name": "web", "port": {"number": 80}}});
    let rule = json!({"http": {"paths": [{"path": "/", "pathType": "Prefix", "backend": backend}]}});
    cluster_object(NETWORKING, "Ingress", "web").in_namespace(HOME).with_spec(json!({"rules": [rule]}))
}

pub fn settings(edition: u8) -> Value {
    core("ConfigMap", &format!("settings-{edition}")).labelled(COLLECTABLE, "true")
}

pub fn steady_secret() -> Value {
    core("Secret", "steady").labelled(COLLECTABLE, "true")
}

/// Keeps [`settings`] and [`steady_secret`] from being collected.
pub fn holder(edition: u8) -> Value {
    let pod = json!({"metadata": {"labels": {"app": "web"}}, "spec": {"containers": [{"name": "main", "image": "app:1"}]}});
    (cluster_object("apps/v1", "Deployment", "web").in_namespace(HOME))
        .annotated("reference.resources.gardener.cloud/configmap-0", settings(edition).name())
        .annotated("reference.resources.gardener.cloud/secret-0", steady_secret().name())
        .with_spec(json!({"selector": {"matchLabels": {"app": "web"}}, "template": pod}))
}
