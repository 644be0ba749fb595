//! One of a release's objects, and the kinds that rendering knows.

use std::fmt;

use fleetwright_apply::json::{self, text};
use fleetwright_runtime::client::split_api_version;
use serde_json::Value;

/// A group and a kind.
pub(super) type Kind<'a> = (&'a str, &'a str);

pub(super) const NAMESPACE: Kind = ("", "Namespace");
pub(super) const SECRET: Kind = ("", "Secret");
pub(super) const SERVICE: Kind = ("", "Service");
pub(super) const DAEMON_SET: Kind = ("apps", "DaemonSet");
pub(super) const DEPLOYMENT: Kind = ("apps", "Deployment");
pub(super) const CLUSTER_ROLE: Kind = ("rbac.authorization.k8s.io", "ClusterRole");
pub(super) const CLUSTER_ROLE_BINDING: Kind = ("rbac.authorization.k8s.io", "ClusterRoleBinding");
pub(super) const ROLE_BINDING: Kind = ("rbac.authorization.k8s.io", "RoleBinding");
pub(super) const CRD: Kind = ("apiextensions.k8s.io", "CustomResourceDefinition");
pub(super) const CERTIFICATE: Kind = ("cert-manager.io", "Certificate");
pub(super) const ISSUER: Kind = ("cert-manager.io", "Issuer");
const API_SERVICE: Kind = ("apiregistration.k8s.io", "APIService");
const MUTATING_WEBHOOKS: Kind = ("admissionregistration.k8s.io", "MutatingWebhookConfiguration");
const VALIDATING_WEBHOOKS: Kind = ("admissionregistration.k8s.io", "ValidatingWebhookConfiguration");

/// A message may name these: any other kind could be a variable's value.
const NAMEABLE: [Kind; 11] = [
    NAMESPACE,
    SERVICE,
    DAEMON_SET,
    DEPLOYMENT,
    CLUSTER_ROLE,
    CRD,
    CERTIFICATE,
    ISSUER,
    API_SERVICE,
    MUTATING_WEBHOOKS,
    VALIDATING_WEBHOOKS,
];

/// Holds `<namespace>/<name>` of the Certificate whose CA an object is to trust.
pub(super) const INJECT_CA_FROM: [&str; 3] = ["metadata", "annotations", "cert-manager.io/inject-ca-from"];

pub(super) const POD: [&str; 3] = ["spec", "template", "spec"];

/// Displays as its number, never as its name.
pub(super) struct Object {
    /// From 1, through the release and then the additional manifests.
    pub(super) number: usize,
    pub(super) value: Value,
}

impl Object {
    pub(super) fn number(values: Vec<Value>) -> Vec<Self> {
        values.into_iter().zip(1..).map(|(value, number)| Self { number, value }).collect()
    }

    pub(super) fn kind(&self) -> Kind<'_> {
        kind_of(&self.value)
    }

    pub(super) fn is(&self, kind: Kind<'_>) -> bool {
        self.kind() == kind
    }

    pub(super) fn name(&self) -> &str {
        text(&self.value["metadata"]["name"])
    }

    pub(super) fn namespace(&self) -> &str {
        text(&self.value["metadata"]["namespace"])
    }

    /// Leaves out the namespace, as a release has only one.
    pub(super) fn identity(&self) -> (Kind<'_>, &str) {
        (self.kind(), self.name())
    }

    /// Null removes it.
    pub(super) fn set(&mut self, path: &[&str], new: impl Into<Value>) {
        json::set(&mut self.value, path, &new.into());
    }

    /// One list of its pod template: `containers` or `initContainers`.
    pub(super) fn containers(&mut self, list: &str) -> &mut [Value] {
        json::at_mut(&mut self.value, &POD).map_or(&mut [], |pod| json::items_mut(pod, &[list]))
    }
}

impl fmt::Display for Object {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "object {}", self.number)?;
        NAMEABLE.iter().find(|kind| self.is(**kind)).map_or(Ok(()), |(_, kind)| write!(f, " ({kind})"))
    }
}

fn kind_of(object: &Value) -> Kind<'_> {
    (split_api_version(text(&object["apiVersion"])).0, text(&object["kind"]))
}

/// The parts of an object that tell the API server whom to call: each may have a `service` and a `caBundle`.
pub(super) fn callees(object: &mut Value) -> Vec<&mut Value> {
    let found: Vec<_> = match kind_of(object) {
        MUTATING_WEBHOOKS | VALIDATING_WEBHOOKS => json::items_mut(object, &["webhooks"])
            .iter_mut()
            .filter_map(|webhook| webhook.get_mut("clientConfig"))
            .collect(),
        CRD => json::at_mut(object, &["spec", "conversion", "webhook", "clientConfig"]).into_iter().collect(),
        API_SERVICE => object.get_mut("spec").into_iter().collect(),
        _ => Vec::new(),
    };
    found.into_iter().filter(|callee| callee.is_object()).collect()
}
