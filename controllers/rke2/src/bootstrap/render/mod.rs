//! From a spec and the objects that it names to a node's bootstrap data. No I/O.

mod registries;
mod settings;
#[cfg(test)]
mod tests;

use fleetwright_apply::json::{items, text};
use serde_json::Value;

use super::references::{Content, Found, Kind};
use crate::{
    capi::Cluster,
    userdata::{self, Data, File, Node, Role},
};

const CONFIG_DIR: &str = "/etc/rancher/rke2";
const SERVER_DIR: &str = "/var/lib/rancher/rke2/server";

/// The suffix of each CA's Secret, and the name of its files. A legacy cluster has the first two.
pub(super) const AUTHORITIES: [(&str, &str); 4] =
    [("ca", "server-ca"), ("cca", "client-ca"), ("peer-etcd", "etcd/peer-ca"), ("etcd", "etcd/server-ca")];

/// All that a node's data depends on.
pub(super) struct Order<'a> {
    pub(super) is_server: bool,
    pub(super) start: Start,
    pub(super) token: &'a str,
    pub(super) version: &'a str,
    /// The RKE2Config's.
    pub(super) spec: &'a Value,
    /// The spec of the RKE2ControlPlane.
    pub(super) control_plane: &'a Value,
    pub(super) cluster: &'a Cluster,
    pub(super) found: &'a Found<'a>,
}

pub(super) enum Start {
    /// It founds the cluster, with these files of its CAs.
    Init(Vec<File>),
    /// It joins at this address.
    Join(String),
}

pub(super) fn data(order: &Order<'_>) -> Result<Data, String> {
    let role = if order.is_server { Role::Server } else { Role::Agent };
    userdata::render(&Node { role, version: order.version, spec: order.spec, files: files(order)? })
}

/// Whether `version` names a release of RKE2, and not only of Kubernetes.
pub(super) fn is_release(version: &str) -> bool {
    version.contains("+rke2r")
}

/// Manifests for v1alpha1 give their Machines a bare version, and the config the release.
pub(super) fn version<'a>(of_owner: &'a str, spec: &'a Value) -> &'a str {
    let of_config = text(&spec["agentConfig"]["version"]);
    if is_release(of_owner) || of_config.is_empty() { of_owner } else { of_config }
}

/// The two files of a CA.
pub(super) fn authority(name: &str, secret: &Content) -> Result<[File; 2], String> {
    let part = |key, ending, permissions| {
        if !secret.has(key) {
            return Err(format!("{secret} has nothing in key {key:?}; restore it"));
        }
        Ok(file(format!("{SERVER_DIR}/tls/{name}.{ending}"), secret.bytes(key)?, permissions))
    };
    Ok([part("tls.crt", "crt", "0640")?, part("tls.key", "key", "0600")?])
}

fn files(order: &Order<'_>) -> Result<Vec<File>, String> {
    let (settings, mut files) = settings::of(order)?;
    files.extend(registries::files(&order.spec["privateRegistriesConfig"], order.found)?);
    for wanted in items(&order.spec["files"]) {
        files.push(users_file(wanted, order.found)?);
    }
    if order.is_server
        && let Some(manifests) =
            order.found.get(Kind::ConfigMap, &order.control_plane["manifestsConfigMapReference"])?
    {
        let manifest = |(key, content)| file(format!("{SERVER_DIR}/manifests/{key}"), content, "0644");
        files.extend(manifests.all().map(manifest));
    }
    if let Start::Init(authorities) = &order.start {
        files.extend(authorities.iter().cloned());
    }
    files.push(file(format!("{CONFIG_DIR}/config.yaml"), userdata::yaml(&settings), "0640"));
    Ok(files)
}

fn users_file(wanted: &Value, found: &Found<'_>) -> Result<File, String> {
    let mut content = text(&wanted["content"]).as_bytes();
    for (kind, field) in [(Kind::ConfigMap, "configMap"), (Kind::Secret, "secret")] {
        let reference = &wanted["contentFrom"][field];
        if let Some(source) = found.get(kind, reference)? {
            content = source.bytes(text(&reference["key"]))?;
        }
    }
    let [path, encoding, owner, permissions] =
        ["path", "encoding", "owner", "permissions"].map(|field| text(&wanted[field]).to_owned());
    Ok(File { path, content: content.to_vec(), encoding, owner, permissions })
}

fn file(path: String, content: impl Into<Vec<u8>>, permissions: &str) -> File {
    let (owner, permissions) = ("root:root".to_owned(), permissions.to_owned());
    File { path, content: content.into(), encoding: String::new(), owner, permissions }
}

/// Adds an entry, unless its value is false or empty.
fn put(map: &mut Value, key: &str, value: impl Into<Value>) {
    let value = value.into();
    let is_empty = match &value {
        Value::Null | Value::Bool(false) => true,
        Value::Bool(true) => false,
        Value::Number(number) => number.as_u64() == Some(0),
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(entries) => entries.is_empty(),
    };
    if !is_empty {
        map[key] = value;
    }
}
