//! The policies that one Service calls for. Pure.

use std::collections::{BTreeMap, BTreeSet, btree_map::Entry};

use aws_lc_rs::digest::{SHA256, digest};
use fleetwright_apply::selector::{LABEL_LIMIT, is_dns_label};
use fleetwright_runtime::{Key, text::hex};
use serde_json::{Value, json};

use super::{
    annotations::{PREFIX, Port},
    observed::{Backend, Service, spec_digest},
    settings::IngressController,
};

const HASH_DIGITS: usize = 5;

/// What the rest of the cluster means to one Service.
#[derive(Default)]
pub(super) struct Surroundings<'a> {
    /// The namespaces that its annotation selects.
    pub(super) clients: Vec<String>,
    /// The rules of Ingresses that lead to it.
    pub(super) backends: Vec<Backend>,
    pub(super) ingress_controller: Option<&'a IngressController>,
}

#[derive(Debug)]
pub(super) struct Policy {
    /// Exactly as the API server would store it, so that digests can be compared.
    pub(super) spec: Value,
    pub(super) digest: u64,
    /// Written with the spec and never compared, so that another program's wording causes no write.
    pub(super) description: String,
}

#[derive(Debug, Default)]
pub(super) struct Wanted {
    pub(super) policies: BTreeMap<Key, Policy>,
    /// The client labels that were too long, and what stands for each.
    pub(super) shortened: BTreeMap<String, String>,
    /// Names that two different policies of this Service would have. The first has it.
    pub(super) ambiguous: BTreeSet<Key>,
    /// A part of the Service cannot be read, so it may call for more than these.
    pub(super) incomplete: bool,
}

/// Pods that may connect.
struct Clients<'a> {
    namespace: &'a str,
    selector: Value,
    in_words: String,
}

struct Builder<'a> {
    key: &'a Key,
    service: &'a Service,
    wanted: Wanted,
}

pub(super) fn wanted(key: &Key, service: &Service, around: &Surroundings<'_>) -> Wanted {
    let annotations = &service.annotations;
    let wanted = Wanted { incomplete: !annotations.malformed.is_empty(), ..Wanted::default() };
    let mut builder = Builder { key, service, wanted };
    let others = around.clients.iter().map(String::as_str).filter(|name| *name != key.namespace());
    for namespace in std::iter::once(key.namespace()).chain(others) {
        for port in &service.ports {
            builder.admit_labelled(namespace, &port.target(), None);
        }
        for (group, port) in &annotations.groups {
            builder.admit_labelled(namespace, port, Some(group));
        }
    }
    if let Some(ports) = &annotations.from_world {
        builder.admit_world(ports);
    }
    if let Some(controller) = around.ingress_controller {
        let port_of = |backend| service.ports.iter().find(|port| port.answers(backend));
        for port in around.backends.iter().filter_map(port_of) {
            builder.admit_ingress_controller(controller, &port.target());
        }
    }
    builder.wanted
}

/// The namespaces whose clients a policy may be for: its own, and each that its name may end with.
pub(super) fn possible_clients(policy: &Key) -> impl Iterator<Item = &str> {
    let name = policy.name();
    let endings = name.match_indices('-').filter_map(|(at, _)| name[at..].strip_prefix("-from-"));
    endings.filter(|ending| is_dns_label(ending)).chain([policy.namespace()])
}

impl Builder<'_> {
    fn admit_labelled(&mut self, namespace: &str, port: &Port, group: Option<&str>) {
        let (home, id) = (self.key.namespace(), self.id(port));
        let (mut label, mut from) = (format!("to-{}", group.unwrap_or(&id)), String::new());
        if namespace != home {
            let alias = self.service.annotations.alias.as_deref().unwrap_or(home);
            label = format!("to-{alias}-{}", group.unwrap_or(&id));
            from = format!("-from-{namespace}");
        }
        if let Some(short) = shorten(&label) {
            self.wanted.shortened.insert(std::mem::replace(&mut label, short.clone()), short);
        }
        let label = format!("{PREFIX}{label}");
        let clients = Clients {
            namespace,
            in_words: format!("pods labelled {label}=allowed"),
            selector: json!({"matchLabels": {label: "allowed"}}),
        };
        let id = group.map_or_else(|| id.clone(), |group| format!("{id}-via-{group}"));
        self.add_pair(&format!("{id}{from}"), &id, &clients, port);
    }

    fn admit_ingress_controller(&mut self, controller: &IngressController, port: &Port) {
        let clients = Clients {
            namespace: &controller.namespace,
            selector: controller.pod_selector.clone(),
            in_words: "the ingress controller".to_owned(),
        };
        let id = format!("{}-from-ingress-controller", self.id(port));
        self.add_pair(&id, &id, &clients, port);
    }

    fn admit_world(&mut self, ports: &[Port]) {
        let rule = if ports.is_empty() { json!({}) } else { json!({"ports": ports}) };
        self.add(
            Key::new(self.key.namespace(), &format!("ingress-to-{}-from-world", self.key.name())),
            json!({"podSelector": self.servers(), "policyTypes": ["Ingress"], "ingress": [rule]}),
            format!("Opens the pods of Service {} to any source.", self.key),
        );
    }

    /// One policy lets the connection into the Service's pods, and one lets it out of the clients.
    fn add_pair(&mut self, ingress_id: &str, egress_id: &str, clients: &Clients<'_>, port: &Port) {
        let (home, servers) = (self.key.namespace(), self.servers());
        let is_local = clients.namespace == home;
        let peer = |pods: &Value, namespace: &str| {
            let mut peer = json!({"podSelector": pods});
            if !is_local {
                peer["namespaceSelector"] =
                    json!({"matchLabels": {"kubernetes.io/metadata.name": namespace}});
            }
            peer
        };
        let description = format!(
            "Lets {} in namespace {} reach the pods of Service {} on {} port {}.",
            clients.in_words, clients.namespace, self.key, port.protocol, port.port
        );

        let rule = json!({"from": [peer(&clients.selector, clients.namespace)], "ports": [port]});
        self.add(
            Key::new(home, &format!("ingress-to-{ingress_id}")),
            json!({"podSelector": servers, "policyTypes": ["Ingress"], "ingress": [rule]}),
            description.clone(),
        );
        let rule = json!({"to": [peer(&servers, home)], "ports": [port]});
        let name =
            if is_local { format!("egress-to-{egress_id}") } else { format!("egress-to-{home}-{egress_id}") };
        self.add(
            Key::new(clients.namespace, &name),
            json!({"podSelector": clients.selector, "policyTypes": ["Egress"], "egress": [rule]}),
            description,
        );
    }

    fn add(&mut self, key: Key, spec: Value, description: String) {
        let digest = spec_digest(&spec);
        match self.wanted.policies.entry(key) {
            Entry::Vacant(free) => {
                free.insert(Policy { spec, digest, description });
            }
            Entry::Occupied(taken) if taken.get().digest != digest => {
                self.wanted.ambiguous.insert(taken.key().clone());
            }
            Entry::Occupied(_) => {}
        }
    }

    fn servers(&self) -> Value {
        json!({"matchLabels": self.service.pods})
    }

    fn id(&self, port: &Port) -> String {
        let number_or_name = port.port.as_str().map_or_else(|| port.port.to_string(), str::to_owned);
        format!("{}-{}-{number_or_name}", self.key.name(), port.protocol.to_ascii_lowercase())
    }
}

/// What stands for a label's name if that is too long. Client pods carry the result, so the rule is API.
fn shorten(name: &str) -> Option<String> {
    (name.len() > LABEL_LIMIT).then(|| {
        let kept = &name[..name.floor_char_boundary(LABEL_LIMIT - HASH_DIGITS - 1)];
        format!("{kept}-{}", &hex(digest(&SHA256, name.as_bytes()))[..HASH_DIGITS])
    })
}
