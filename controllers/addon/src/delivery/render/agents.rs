//! What the pods of Deployments and DaemonSets are given.
//!
//! The order of every list is fixed: another order would restart the agents of a hub that we take over.

use base64::{Engine, prelude::BASE64_STANDARD};
use fleetwright_apply::json::{at_mut, items, items_mut, set, text};
use serde_json::{Value, json};

use super::{Budget, Part, resources::Requirements, variables::Variables};
use crate::delivery::{manifest::Identity, names::DEFAULT_NAMESPACE};

const CA_FOLDER: &str = "/managed/proxy-ca";
const CA_FILE: &str = "ca-bundle.crt";

pub(super) struct AgentSettings<'a> {
    env: Vec<Value>,
    volumes: Vec<Value>,
    mounts: Vec<Value>,
    placement: &'a Value,
    requirements: Requirements<'a>,
}

impl<'a> AgentSettings<'a> {
    pub(super) fn new(
        addon: &str,
        template: &Value,
        config: &'a Value,
        variables: &Variables<'_>,
    ) -> Result<Self, String> {
        let mut settings = Self {
            env: Vec::new(),
            volumes: Vec::new(),
            mounts: Vec::new(),
            placement: &config["nodePlacement"],
            requirements: Requirements::new(config)?,
        };
        let built_in = [
            ("HUB_KUBECONFIG", template["registration"].is_array()),
            ("CLUSTER_NAME", true),
            ("INSTALL_NAMESPACE", !text(&config["agentInstallNamespace"]).is_empty()),
        ];
        for (name, _) in built_in.into_iter().filter(|(_, is_defined)| *is_defined) {
            settings.add_env(name, variables.get(name).unwrap_or(""));
        }
        for registration in items(&template["registration"]) {
            settings.add_credentials(addon, registration)?;
        }
        settings.add_proxy(addon, &config["proxyConfig"]);
        Ok(settings)
    }

    fn add_env(&mut self, name: &str, value: &str) {
        self.env.push(json!({"name": name, "value": value}));
    }

    fn add_volume(&mut self, name: &str, folder: &str, kind: &str, source: Value) {
        self.volumes.push(json!({"name": name, kind: source}));
        self.mounts.push(json!({"name": name, "mountPath": folder}));
    }

    fn add_credentials(&mut self, addon: &str, registration: &Value) -> Result<(), String> {
        let signer = text(&registration["customSigner"]["signerName"]).replace('/', "-");
        let (volume, folder, secret) = match text(&registration["type"]) {
            "KubeClient" => {
                ("hub-kubeconfig".to_owned(), "hub-kubeconfig", format!("{addon}-hub-kubeconfig"))
            }
            "CustomSigner" if signer.is_empty() => {
                return Err("a CustomSigner registration needs customSigner.signerName".to_owned());
            }
            "CustomSigner" => (
                format!("cert-{}", signer.replace('.', "-")),
                &*signer,
                format!("{addon}-{signer}-client-cert"),
            ),
            _ => return Ok(()),
        };
        self.add_volume(&volume, &format!("/managed/{folder}"), "secret", json!({"secretName": secret}));
        Ok(())
    }

    fn add_proxy(&mut self, addon: &str, proxy: &Value) {
        let without_proxy = self.env.len();
        for (field, name) in
            [("httpProxy", "HTTP_PROXY"), ("httpsProxy", "HTTPS_PROXY"), ("noProxy", "NO_PROXY")]
        {
            let value = text(&proxy[field]);
            if !value.is_empty() {
                self.add_env(name, value);
                self.add_env(&name.to_lowercase(), value);
            }
        }
        if self.env.len() > without_proxy && !text(&proxy["caBundle"]).is_empty() {
            self.add_env("CA_BUNDLE_FILE_PATH", &format!("{CA_FOLDER}/{CA_FILE}"));
            self.add_volume("proxy-ca-bundle", CA_FOLDER, "configMap", json!({"name": ca_name(addon)}));
        }
    }

    pub(super) fn apply(&self, manifest: &mut Value, part: Part, budget: &mut Budget) -> Result<(), String> {
        let identity = Identity::of(manifest);
        if !identity.is_agent() {
            return Ok(());
        }
        let (resource, name) = (identity.resource(), identity.name.to_owned());
        let Some(pod) = at_mut(manifest, &["spec", "template", "spec"]) else { return Ok(()) };
        for container in items_mut(pod, &["containers"]) {
            append(container, "env", &self.env, None, budget)?;
            append(container, "volumeMounts", &self.mounts, Some("mountPath"), budget)?;
            if let Some(resources) = self.requirements.of([&resource, &name, text(&container["name"])]) {
                set(container, &["resources"], budget.spend_on(resources)?);
            }
        }
        append(pod, "volumes", &self.volumes, Some("name"), budget)?;

        let (selector, tolerations) = (&self.placement["nodeSelector"], &self.placement["tolerations"]);
        if !selector.is_null() {
            set(pod, &["nodeSelector"], budget.spend_on(selector)?);
        }
        if !selector.is_null() || (!tolerations.is_null() && part != Part::AsTakenOver) {
            set(pod, &["tolerations"], budget.spend_on(tolerations)?);
        }
        Ok(())
    }
}

/// An item is left out if its `unique` field is taken: the cluster would refuse the pod.
fn append(
    parent: &mut Value,
    field: &str,
    new: &[Value],
    unique: Option<&str>,
    budget: &mut Budget,
) -> Result<(), String> {
    let Some(parent) = parent.as_object_mut() else { return Ok(()) };
    for item in new {
        budget.spend_on(item)?;
        match parent.entry(field).or_insert(Value::Null) {
            Value::Array(list) if unique.is_some_and(|key| list.iter().any(|old| old[key] == item[key])) => {}
            Value::Array(list) => list.push(item.clone()),
            absent @ Value::Null => *absent = json!([item]),
            _ => return Err(format!("{field} is not a list")),
        }
    }
    Ok(())
}

fn ca_name(addon: &str) -> String {
    format!("{addon}-proxy-ca")
}

/// The ConfigMap with the proxy's CA, if the config has one.
pub(super) fn proxy_ca(addon: &str, config: &Value) -> Result<Option<Value>, String> {
    let encoded = text(&config["proxyConfig"]["caBundle"]).replace(['\r', '\n'], "");
    let bundle = BASE64_STANDARD.decode(encoded).map_err(|_| "proxyConfig.caBundle is not base64")?;
    Ok((!bundle.is_empty()).then(|| {
        json!({
            "apiVersion": "v1",
            "kind": "ConfigMap",
            "metadata": {"name": ca_name(addon), "namespace": DEFAULT_NAMESPACE},
            "data": {CA_FILE: String::from_utf8_lossy(&bundle)},
        })
    }))
}
