//! The `network-policy` controller. Tests that neither restart nor count share one manager.

mod bad_input;
mod deriving;
mod lifecycle;

use std::sync::LazyLock;

use fleetwright_testbed::eventually;
use serde_json::{Value, json};

use super::harness::*;
use crate::support::*;

const CONTROLLER: &str = "network-policy";
pub const NETWORKING: &str = "networking.k8s.io/v1";

/// A label or annotation of this API.
pub fn key(name: &str) -> String {
    format!("networking.resources.gardener.cloud/{name}")
}

/// A manager that serves the site's namespace and two more.
struct Network {
    site: Extras,
    other: String,
    /// The ingress controller's.
    edge: String,
}

impl Network {
    fn new() -> Self {
        Self::of(Extras::new(&[CONTROLLER]))
    }

    fn of(mut site: Extras) -> Self {
        let (other, edge) = (site.add_namespace(), site.add_namespace());
        let controller = json!({"namespace": edge, "podSelector": {"matchLabels": {"app": "edge"}}});
        Self { site: site.set(CONTROLLER, json!({"ingressControllerSelector": controller})), other, edge }
    }

    fn run(mut self) -> Self {
        self.site.resume();
        self
    }

    fn shared() -> &'static Self {
        static SHARED: LazyLock<Network> = LazyLock::new(|| Network::new().run());
        &SHARED
    }

    /// Port 80 leads to 8080. Its clients are also in the namespaces that are [`Self::invite`]d.
    fn service(&self, name: &str) -> Value {
        let selectors = json!([{"matchLabels": {name: self.site.namespace}}]);
        (self.site.service(name))
            .with_spec(json!({"ports": [{"name": "http", "port": 80, "targetPort": 8080}]}))
            .annotated(&key("namespace-selectors"), &selectors.to_string())
    }

    fn invite(&self, namespace: &str, service: &str) {
        self.site.namespace_object(namespace).label(service, self.site.namespace.as_str());
    }

    /// An Ingress with one rule for each port.
    fn ingress(&self, service: &str, ports: &[Value]) -> Value {
        let rule = |port| {
            let backend = json!({"service": {"name": service, "port": port}});
            json!({"http": {"paths": [{"path": "/", "pathType": "Prefix", "backend": backend}]}})
        };
        let rules: Value = ports.iter().map(rule).collect();
        self.site.object(NETWORKING, "Ingress", service).with_spec(json!({"rules": rules}))
    }

    fn manifest(&self, name: &str) -> Value {
        self.site.object(NETWORKING, "NetworkPolicy", name).with_spec(json!({"podSelector": {}}))
    }

    /// Labels a policy as that of a Service in the site's namespace.
    fn owned_by(&self, policy: &Value, service: &str) -> Value {
        policy
            .labelled(&key("service-name"), service)
            .labelled(&key("service-namespace"), &self.site.namespace)
    }

    fn policy(&self, name: &str) -> Live {
        self.policy_in(&self.site.namespace, name)
    }

    fn policy_in(&self, namespace: &str, name: &str) -> Live {
        self.site.live(&self.manifest(name).in_namespace(namespace))
    }

    /// In all namespaces.
    fn policies_of(&self, service: &str) -> Vec<Value> {
        let labels =
            format!("{}={service},{}={}", key("service-name"), key("service-namespace"), self.site.namespace);
        self.site.target.client().resource(NETWORKING, "NetworkPolicy").labelled(&labels).list().unwrap()
    }

    #[track_caller]
    fn until_count(&self, service: &str, count: usize) -> Vec<Value> {
        eventually(&format!("Service {service} has {count} policies"), || {
            let policies = self.policies_of(service);
            let names = policies.iter().map(Manifest::name).collect::<Vec<_>>().join(" ");
            if policies.len() == count { Ok(policies) } else { Err(names) }
        })
    }

    #[track_caller]
    fn until_idle(&self) {
        self.site.until_idle(CONTROLLER);
    }
}

fn pods(app: &str) -> Value {
    json!({"matchLabels": {"app": app}})
}

fn clients(label: &str) -> Value {
    json!({"matchLabels": {key(label): "allowed"}})
}

fn peer(pods: Value, namespace: Option<&str>) -> Value {
    let namespace = namespace.map(|name| json!({"matchLabels": {"kubernetes.io/metadata.name": name}}));
    json!({"podSelector": pods}).with(json!({"namespaceSelector": namespace}))
}

fn tcp(port: u16) -> Value {
    json!({"protocol": "TCP", "port": port})
}

fn ingress_spec(pods: Value, from: Value, port: Value) -> Value {
    json!({"podSelector": pods, "policyTypes": ["Ingress"], "ingress": [{"from": [from], "ports": [port]}]})
}

fn egress_spec(pods: Value, to: Value, port: Value) -> Value {
    json!({"podSelector": pods, "policyTypes": ["Egress"], "egress": [{"to": [to], "ports": [port]}]})
}

#[track_caller]
fn until_spec(policy: &Live, spec: &Value) -> Value {
    policy.until(&format!("has the spec {spec}"), |policy| policy["spec"] == *spec)
}
