//! A [`Site`] whose manager runs chosen controllers in its own namespaces, and whose webhooks are called.

use std::ops::{Deref, DerefMut};

use fleetwright_testbed::{ApiError, ControlPlane, Port, Process, Proxy, eventually};
use serde_json::{Value, json};

use crate::support::release::only_controllers;
use crate::support::*;

pub struct Extras {
    site: Site,
    /// All that the manager serves. The first is the site's, and the second is for probing.
    namespaces: Vec<String>,
    _port: Port,
}

pub struct Line {
    pub proxy: Proxy,
    _kubectl: (Process, Port),
}

/// Setting up.
impl Extras {
    /// On the hub, with a manager that has yet to [`Self::run`].
    pub fn new(controllers: &[&str]) -> Self {
        Self::of(Site::new(), controllers)
    }

    /// The same, acting on namespaces of the same names in the second cluster.
    pub fn with_separate_target(controllers: &[&str]) -> Self {
        let target = second_cluster();
        Self::of(Site::new().delivering_to(target, target.admin().server), controllers)
    }

    /// For a site that was prepared in some other way.
    pub fn of(site: Site, controllers: &[&str]) -> Self {
        let (mut site, port) = (site.confined(), Port::claim().unwrap());
        site.add_flag(format!("--webhook-bind-address={}", port.address()));
        site.merge_values(json!({
            "controllers": only_controllers(controllers),
            "webhook": {"url": format!("https://{}", port.address())},
        }));
        let mut extras = Self { namespaces: vec![site.namespace.clone()], site, _port: port };
        extras.add_namespace();
        extras
    }

    /// Merges chart values under `controllers.<controller>`.
    pub fn set(mut self, controller: &str, settings: Value) -> Self {
        self.merge_values(json!({"controllers": {controller: settings}}));
        self
    }

    /// Creates one more namespace, which the manager serves from its next start.
    pub fn add_namespace(&mut self) -> String {
        let name = fresh_namespace(self.cluster);
        if !std::ptr::eq(self.cluster, self.target) {
            self.target.create_namespace(&name).unwrap();
        }
        self.namespaces.push(name.clone());
        self.site.merge_values(json!({
            "watchNamespaces": self.namespaces,
            "controllers": {"managed-resource": {"targetNamespaces": self.namespaces}},
        }));
        name
    }

    /// Gives the manager, as that flag, a kubeconfig whose watches can be made to lag.
    pub fn connect_through_a_line(&mut self, flag: &str) -> Line {
        // Behind kubectl's proxy the requests are plain, so that a watch can be told from the rest.
        let (port, scratch) = (Port::claim().unwrap(), self.cluster.scratch());
        let mut plain = self.cluster.kubectl().command().unwrap();
        plain.args(["proxy", &format!("--port={}", port.address().port())]);
        let plain = scratch.spawn(plain).unwrap();
        eventually("kubectl listens", || std::net::TcpStream::connect(port.address()));
        let proxy = Proxy::start(port.address()).unwrap();
        let kubeconfig = json!({
            "clusters": [{"name": "line", "cluster": {"server": format!("http://{}", proxy.address())}}],
            "contexts": [{"name": "line", "context": {"cluster": "line", "namespace": self.namespace}}],
            "current-context": "line",
        });
        let kubeconfig = scratch.write("lagging", kubeconfig.to_string()).unwrap();
        self.add_flag(format!("{flag}={}", kubeconfig.display()));
        Line { proxy, _kubectl: (plain, port) }
    }

    /// Starts the manager, and waits until its controllers run and the API server calls its webhooks.
    pub fn run(mut self) -> Self {
        self.resume();
        self
    }

    /// The same after a stop.
    pub fn resume(&mut self) {
        self.site.resume();
        // The API server loads a configuration whole, so one call stands for all.
        if let Some(webhook) = self.webhooks().first() {
            self.until_called(webhook);
        }
    }

    /// Its labels are the harness's to set.
    pub fn probing_namespace(&self) -> &str {
        &self.namespaces[1]
    }

    fn until_called(&self, webhook: &Value) {
        let (probing, rule) = (self.probing_namespace(), &webhook["rules"][0]);
        let labels = |selector: &str| {
            let required = items(&webhook[selector]["matchExpressions"]).iter();
            (required.filter(|it| it["operator"] == "In" && it["key"] != "kubernetes.io/metadata.name"))
                .map(|it| (it["key"].as_str().unwrap(), it["values"][0].clone()))
                .collect::<Value>()
        };
        self.namespace_object(probing).edit(json!({"metadata": {"labels": labels("namespaceSelector")}}));
        let [group, version, resource] = [&rule["apiGroups"], &rule["apiVersions"], &rule["resources"]]
            .map(|list| list[0].as_str().unwrap());
        let root = if group.is_empty() { "api".to_owned() } else { format!("apis/{group}") };
        let path = format!("/{root}/{version}/namespaces/{probing}/{resource}?dryRun=All");
        // It need not be valid, since mutation comes first.
        let probe = json!({"metadata": {"name": "probe", "labels": labels("objectSelector")}});
        eventually("the API server calls the webhooks", || {
            let answer = self.target.client().request("POST", &path, "application/json", &probe);
            let metrics = self.manager().metrics().unwrap();
            metrics.sum("controller_runtime_webhook_requests_total", &[]).ok_or(format!("{answer:?}"))
        });
    }
}

/// The target cluster.
impl Extras {
    pub fn namespace_object(&self, name: &str) -> Live {
        self.live(&cluster_object("v1", "Namespace", name))
    }

    /// The manager's MutatingWebhookConfiguration.
    pub fn configuration(&self) -> Live {
        let name = self.configuration_name();
        self.live(&cluster_object("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration", &name))
    }

    fn configuration_name(&self) -> String {
        let suffix = if std::ptr::eq(self.cluster, self.target) { "" } else { ".target" };
        format!("{}.{}{suffix}", self.release_name(), self.namespace)
    }

    /// Its entries.
    pub fn webhooks(&self) -> Vec<Value> {
        let configuration = Some(self.configuration()).filter(Live::exists);
        configuration.map(|it| items(&it.get()["webhooks"]).to_vec()).unwrap_or_default()
    }

    /// What the admission chain makes of a new object, which is not stored.
    pub fn try_admit(&self, object: &Value) -> Result<Value, ApiError> {
        rehearse(self.target, object)
    }

    #[track_caller]
    pub fn admit(&self, object: &Value) -> Value {
        self.try_admit(object).unwrap()
    }
}

/// A dry run of creating `object`.
pub fn rehearse(cluster: &ControlPlane, object: &Value) -> Result<Value, ApiError> {
    let path = format!("{}?dryRun=All", cluster.client().resource_of(object).path()?);
    cluster.client().request("POST", &path, "application/json", object)
}

impl Deref for Extras {
    type Target = Site;

    fn deref(&self) -> &Site {
        &self.site
    }
}

impl DerefMut for Extras {
    fn deref_mut(&mut self) -> &mut Site {
        &mut self.site
    }
}

impl Drop for Extras {
    fn drop(&mut self) {
        let kind =
            self.target.client().resource("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration");
        // A running manager would register its webhooks again.
        self.site.halt();
        let _ = kind.delete(&self.configuration_name());
    }
}
