//! The little that is kept of each watched object.

use std::sync::atomic::{AtomicBool, Ordering};

use fleetwright_apply::json;
use fleetwright_apply::selector::Labels;
use fleetwright_runtime::{FIELD_MANAGER, Key, client::RawObject, links::digest, watch::Aside};
use serde::{Deserialize, de::IgnoredAny};
use serde_json::Value;

use super::annotations::{Annotations, Port};

pub(super) const SERVICE_NAME: &str = "networking.resources.gardener.cloud/service-name";
pub(super) const SERVICE_NAMESPACE: &str = "networking.resources.gardener.cloud/service-namespace";
/// The fields of a policy's spec that are ours.
pub(super) const SPEC_FIELDS: [&str; 4] = ["podSelector", "policyTypes", "ingress", "egress"];

#[derive(Deserialize)]
struct Object<Spec> {
    metadata: Metadata,
    #[serde(default)]
    spec: Spec,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Metadata {
    labels: Labels,
    annotations: Labels,
    deletion_timestamp: Option<IgnoredAny>,
    managed_fields: Vec<Writer>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Writer {
    manager: String,
}

#[derive(Debug, Default, PartialEq)]
pub(super) struct Service {
    pub(super) uid: String,
    /// A label selector for its pods.
    pub(super) pods: Labels,
    pub(super) ports: Vec<ServicePort>,
    pub(super) annotations: Annotations,
}

#[derive(Debug, Default, Deserialize, PartialEq)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct ServicePort {
    name: String,
    port: u64,
    protocol: String,
    target_port: Value,
}

impl Service {
    /// `None` for one that calls for no policies: it is terminating, or selects no pods.
    pub(super) fn of(object: &RawObject) -> Option<Self> {
        #[derive(Default, Deserialize)]
        #[serde(default)]
        struct Spec {
            selector: Labels,
            ports: Vec<ServicePort>,
        }
        let uid = object.uid().to_owned();
        match object.parse::<Object<Spec>>() {
            Ok(it) if it.metadata.deletion_timestamp.is_some() || it.spec.selector.is_empty() => None,
            Ok(Object { metadata, spec }) => {
                let annotations = Annotations::read(&metadata.annotations);
                Some(Self { uid, pods: spec.selector, ports: spec.ports, annotations })
            }
            Err(error) => {
                let annotations =
                    Annotations { malformed: vec![error.to_string()], ..Annotations::default() };
                Some(Self { uid, annotations, ..Self::default() })
            }
        }
    }
}

impl ServicePort {
    pub(super) fn target(&self) -> Port {
        Port { protocol: self.protocol.clone(), port: self.target_port.clone(), end_port: None }
    }

    /// A Service's only port, if it has no name, answers to any number: some ingress controllers accept
    /// the pod's own.
    pub(super) fn answers(&self, backend: &Backend) -> bool {
        self.name == backend.port_name || self.port == backend.port_number
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Namespace {
    pub(super) labels: Labels,
    pub(super) terminating: bool,
}

impl Namespace {
    pub(super) fn of(object: &RawObject) -> Option<Self> {
        let Metadata { labels, deletion_timestamp, .. } = object.parse::<Object<IgnoredAny>>().ok()?.metadata;
        Some(Self { labels, terminating: deletion_timestamp.is_some() })
    }

    /// Whether the annotations of `service` make it a namespace of clients.
    pub(super) fn is_client_of(&self, service: &Service) -> bool {
        !self.terminating && service.annotations.client_namespaces.any_matches(&self.labels)
    }
}

/// Where a rule of an Ingress leads. The port has a name or a number; the other is empty or zero.
#[derive(Clone, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub(super) struct Backend {
    pub(super) service: String,
    pub(super) port_name: String,
    pub(super) port_number: u64,
}

impl Backend {
    pub(super) fn all_of(ingress: &RawObject) -> Option<Vec<Self>> {
        let spec = ingress.parse::<Object<Value>>().ok()?.spec;
        let paths = json::items(&spec["rules"]).iter().flat_map(|rule| json::items(&rule["http"]["paths"]));
        let backend = |path: &Value| {
            let service = &path["backend"]["service"];
            Some(Self {
                service: service["name"].as_str()?.to_owned(),
                port_name: json::text(&service["port"]["name"]).to_owned(),
                port_number: service["port"]["number"].as_u64().unwrap_or(0),
            })
        };
        let mut backends: Vec<_> = paths.filter_map(backend).collect();
        backends.sort();
        backends.dedup();
        Some(backends)
    }
}

/// A NetworkPolicy. Those of other people are kept too, to know which names are taken.
#[derive(Debug, Default, PartialEq)]
pub(super) struct Existing {
    /// The Service that its labels name.
    pub(super) owner: Option<Key>,
    pub(super) spec: u64,
    pub(super) uid: String,
    pub(super) version: Aside<String>,
    /// The last field manager other than ours.
    pub(super) rival: Aside<String>,
    /// It is terminating, or we have deleted it and the watch has yet to say so.
    leaving: Aside<AtomicBool>,
}

impl Existing {
    pub(super) fn of(object: &RawObject) -> Self {
        let Ok(Object { metadata, spec }) = object.parse::<Object<Value>>() else { return Self::default() };
        let label = |key: &str| metadata.labels.get(key).filter(|value| !value.is_empty());
        let Some((namespace, name)) = label(SERVICE_NAMESPACE).zip(label(SERVICE_NAME)) else {
            return Self::default();
        };
        let mut managers = metadata.managed_fields.into_iter().map(|writer| writer.manager);
        Self {
            owner: Some(Key::new(namespace, name)),
            spec: spec_digest(&spec),
            uid: object.uid().to_owned(),
            version: Aside(object.version().to_owned()),
            rival: Aside(managers.rfind(|manager| manager != FIELD_MANAGER).unwrap_or_default()),
            leaving: Aside(metadata.deletion_timestamp.is_some().into()),
        }
    }

    pub(super) fn is_leaving(&self) -> bool {
        self.leaving.0.load(Ordering::Relaxed)
    }

    pub(super) fn mark_deleted(&self) {
        self.leaving.0.store(true, Ordering::Relaxed);
    }
}

pub(super) fn spec_digest(spec: &Value) -> u64 {
    digest(SPEC_FIELDS.map(|field| &spec[field]))
}
