//! Reads all that a report is made from. Each fact fails by itself.

use fleetwright_apply::json::{items, text};
use fleetwright_runtime::{Key, client::Resource};
use k8s_openapi::ByteString;
use serde_json::{Value, json};

use super::{
    logging::Exposure,
    nodes::Nodes,
    openshift,
    reader::{Paths, Read, Reader},
};
use crate::flags::Flags;

const CONFIG: &str = "config.openshift.io/v1";
/// Far more than a ServiceAccount has, so that a cluster cannot have us start any number of watches.
const MAX_TOKEN_SECRETS: usize = 4;

/// An object is null if it does not exist.
pub(super) struct Facts<'a> {
    pub(super) version: &'a str,
    pub(super) nodes: Read<Nodes>,
    pub(super) is_openshift: Read<bool>,
    pub(super) is_rosa: Read<bool>,
    pub(super) is_aro: Read<bool>,
    pub(super) is_dedicated: Read<bool>,
    /// Its version; empty for any other product.
    pub(super) microshift: Read<String>,
    pub(super) cluster_id: Read<String>,
    pub(super) cluster_version: Read<Value>,
    pub(super) infrastructure: Read<Value>,
    /// The console's settings, as YAML.
    pub(super) console: Read<String>,
    /// The CA of the API server's public address, in base64.
    pub(super) server_ca: Read<String>,
    pub(super) logging: Exposure,
}

pub(super) async fn gather<'a>(reader: &Reader, flags: &Flags, version: &'a str) -> Facts<'a> {
    let is_served = async |api_version, kind| Ok(reader.served(api_version, kind).await?.is_some());
    let version_paths: Paths = &[
        &["spec", "clusterID"],
        &["spec", "channel"],
        &["status", "desired"],
        &["status", "history"],
        &["status", "availableUpdates"],
        &["status", "conditions"],
    ];
    let infrastructure_paths: Paths = &[&["status", "apiServerURL"], &["status", "platformStatus", "type"]];
    let (is_openshift, is_aro, is_dedicated, is_rosa, microshift, cluster_version, infrastructure, logging) = tokio::join!(
        is_served("project.openshift.io/v1", "Project"),
        is_served("aro.openshift.io/v1alpha1", "Cluster"),
        is_served("managed.openshift.io/v1alpha1", "SubjectPermission"),
        is_rosa(reader),
        config_map(reader, "kube-public", "microshift-version", &[&["data", "version"]]),
        reader.custom(CONFIG, "ClusterVersion", Key::new("", "version"), version_paths),
        reader.custom(CONFIG, "Infrastructure", Key::new("", "cluster"), infrastructure_paths),
        exposure(reader, flags),
    );
    let console = async {
        if !is_openshift? {
            return Ok(String::new());
        }
        config_map(reader, "openshift-console", "console-config", &[&["data", "console-config.yaml"]]).await
    };
    let cluster_id = async {
        let id = text(&cluster_version.as_ref().map_err(|it| *it)?["spec"]["clusterID"]);
        if id.is_empty() && !microshift.clone()?.is_empty() {
            reader.system_uid().await
        } else {
            Ok(id.to_owned())
        }
    };
    let (console, cluster_id, server_ca, nodes) =
        tokio::join!(console, cluster_id, server_ca(reader, &infrastructure), reader.nodes());
    let nodes = nodes.map(|cache| {
        let mut nodes = Nodes::within(flags.node_list_bytes as usize);
        cache.for_each("", |_, node| nodes.add(node));
        nodes
    });
    Facts {
        version,
        nodes,
        is_openshift,
        is_rosa,
        is_aro,
        is_dedicated,
        microshift,
        cluster_id,
        cluster_version,
        infrastructure,
        console,
        server_ca,
        logging,
    }
}

/// The one value that `path` picks, or the empty string.
async fn config_map(reader: &Reader, namespace: &str, name: &str, path: Paths) -> Read<String> {
    let map = reader.object(&Resource::config_maps(), Key::new(namespace, name), path).await?;
    Ok(path.iter().map(|path| text(fleetwright_apply::json::at(&map, path))).collect())
}

async fn is_rosa(reader: &Reader) -> Read<bool> {
    let (maps, brand): (_, Paths) = (Resource::config_maps(), &[&["spec", "customization", "brand"]]);
    let (logo, console) = tokio::join!(
        reader.object(&maps, Key::new("openshift-config", "rosa-brand-logo"), &[]),
        reader.custom("operator.openshift.io/v1", "Console", Key::new("", "cluster"), brand),
    );
    match (logo.map(|logo| !logo.is_null()), console.map(|it| it["spec"]["customization"]["brand"] == "ROSA"))
    {
        (Ok(true), _) | (_, Ok(true)) => Ok(true),
        (logo, console) => logo.and(console),
    }
}

/// From the first source that has one. The later ones are not even read, so they need no permission.
async fn server_ca(reader: &Reader, infrastructure: &Read<Value>) -> Read<String> {
    let status = &infrastructure.as_ref().map_err(|it| *it)?["status"];
    let url = text(&status["apiServerURL"]);
    if url.is_empty() {
        return Ok(String::new());
    }
    let (secrets, serving): (_, Paths) =
        (Resource::secrets(), &[&["spec", "servingCerts", "namedCertificates"]]);
    let server = reader.custom(CONFIG, "APIServer", Key::new("", "cluster"), serving).await?;
    if let Some(name) = openshift::named_certificate(&server, url) {
        let secret = reader
            .object(&secrets, Key::new("openshift-config", name), &[&["type"], &["data", "tls.crt"]])
            .await?;
        if secret["type"] == "kubernetes.io/tls" && !text(&secret["data"]["tls.crt"]).is_empty() {
            return Ok(text(&secret["data"]["tls.crt"]).to_owned());
        }
    }
    let root = config_map(reader, "kube-public", "kube-root-ca.crt", &[&["data", "ca.crt"]]).await?;
    if !root.is_empty() || status["platformStatus"]["type"] == "IBMCloud" {
        return Ok(text(&json!(ByteString(root.into_bytes()))).to_owned());
    }
    let accounts = Resource::service_accounts();
    let account = reader.object(&accounts, Key::new("kube-system", "default"), &[&["secrets"]]).await?;
    let names = items(&account["secrets"]).iter().map(|secret| text(&secret["name"]).to_owned());
    for name in Vec::from_iter(names.filter(|name| !name.is_empty()).take(MAX_TOKEN_SECRETS)) {
        let secret = reader
            .object(&secrets, Key::new("kube-system", &name), &[&["type"], &["data", "ca.crt"]])
            .await?;
        if secret["type"] == "kubernetes.io/service-account-token"
            && !text(&secret["data"]["ca.crt"]).is_empty()
        {
            return Ok(text(&secret["data"]["ca.crt"]).to_owned());
        }
    }
    Ok(String::new())
}

async fn exposure(reader: &Reader, flags: &Flags) -> Exposure {
    let paths: Paths = &[
        &["spec", "type"],
        &["spec", "ports"],
        &["spec", "rules"],
        &["spec", "host"],
        &["status", "loadBalancer"],
    ];
    let built_in = async |key: Option<Key>, resource: Resource| match key {
        Some(key) => reader.object(&resource, key, paths).await,
        None => Ok(Value::Null),
    };
    let route = async {
        match flags.logging_route.clone() {
            Some(key) => reader.custom("route.openshift.io/v1", "Route", key, paths).await,
            None => Ok(Value::Null),
        }
    };
    let (ingress, service, route) = tokio::join!(
        built_in(flags.logging_ingress.clone(), Resource::ingresses()),
        built_in(flags.logging_service.clone(), Resource::services()),
        route,
    );
    Exposure { ingress, service, route }
}
