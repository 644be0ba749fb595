//! An instance's MutatingWebhookConfiguration or ValidatingWebhookConfiguration.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::{sync::watch, time::sleep};

use super::{LabelSelectorRequirement, Phase, Webhook};
use crate::{
    Key,
    client::{ApiError, RawObject, Resource, Rest},
    cluster::{Cluster, Namespaces},
    controller::PART_OF,
    leader::Role,
    webhook::pointing::{RETRY, REVIEW_VERSIONS, last_writer},
};

impl Phase {
    pub(super) fn resource(self) -> Resource {
        let kind = format!("{self:?}WebhookConfiguration");
        Resource::cluster_scoped(
            "admissionregistration.k8s.io/v1",
            &kind,
            &format!("{}s", kind.to_lowercase()),
        )
    }
}

/// Instances in two namespaces may share a name. The chart derives the same one for the hub. A target's
/// differs, since its kubeconfig may lead to the hub as well.
pub(crate) fn configuration_key(instance: &Key, is_hub: bool) -> Key {
    let suffix = if is_hub { "" } else { ".target" };
    Key::new("", &format!("{}.{}{suffix}", instance.name(), instance.namespace()))
}

/// What is cached of one.
#[derive(PartialEq)]
pub(super) struct Configuration {
    uid: String,
    pub(super) version: String,
    pub(super) is_ours: bool,
    /// Whether something like Helm made it, and will delete it.
    is_installed: bool,
    pub(super) webhooks: Vec<Value>,
    pub(super) last_writer: String,
}

impl Configuration {
    pub(super) fn read(object: &RawObject) -> Option<Self> {
        #[derive(Deserialize)]
        struct Whole {
            metadata: ObjectMeta,
            #[serde(default)]
            webhooks: Vec<Value>,
        }
        let Whole { metadata, webhooks } = object.parse().ok()?;
        let label = |key| metadata.labels.as_ref()?.get(key).map(String::as_str);
        Some(Self {
            uid: object.uid().to_owned(),
            version: object.version().to_owned(),
            is_ours: label(PART_OF.0) == Some(PART_OF.1),
            is_installed: label("app.kubernetes.io/managed-by").is_some(),
            webhooks,
            last_writer: last_writer(&metadata),
        })
    }

    pub(super) fn entry(&self, name: &str) -> Option<&Value> {
        self.webhooks.iter().find(|entry| entry["name"] == name)
    }

    /// Deletes it if we made it, and empties it otherwise. False if there was nothing of ours in it.
    pub(super) async fn clear(&self, rest: &Rest, phase: Phase, key: &Key) -> Result<bool, ApiError> {
        let resource = phase.resource();
        if !self.is_ours || self.webhooks.is_empty() {
            return Ok(false);
        } else if self.is_installed {
            let patch = json!({ "metadata": { "resourceVersion": self.version }, "webhooks": null });
            rest.patch(&resource, key, &patch).await?;
        } else {
            rest.delete(&resource, &RawObject::identified(key, &self.uid, &self.version), None).await?;
        }
        tracing::info!(name = key.name(), "withdrew the webhooks of {}", resource.kind());
        Ok(true)
    }
}

/// A webhook as the API server stores it, less its address. Every default is spelled out, so that the two compare.
pub(super) fn entry(webhook: &Webhook, watched: &Namespaces) -> Value {
    let (mut namespace_selector, limit) =
        (webhook.namespace_selector.clone(), webhook.namespaces.as_ref().unwrap_or(watched));
    if *limit != Namespaces::all() {
        namespace_selector.match_expressions.get_or_insert_default().push(LabelSelectorRequirement {
            key: "kubernetes.io/metadata.name".to_owned(),
            operator: "In".to_owned(),
            values: Some(limit.scopes()),
        });
    }
    let rules = webhook.rules.iter().map(|rule| {
        json!({
            "apiGroups": [rule.group],
            "apiVersions": rule.versions,
            "resources": [rule.resource],
            "operations": rule.operations,
            "scope": "*",
        })
    });
    json!({
        "name": webhook.name,
        "rules": Value::from_iter(rules),
        "namespaceSelector": namespace_selector,
        "objectSelector": webhook.object_selector,
        "failurePolicy": webhook.failure_policy,
        "matchPolicy": webhook.match_policy,
        "timeoutSeconds": webhook.timeout.as_secs().clamp(1, 30),
        "sideEffects": "None",
        "admissionReviewVersions": REVIEW_VERSIONS,
    })
}

/// For an instance without webhooks of `phase` in `cluster`: each new leader withdraws those of an earlier run.
pub(crate) async fn withdraw(cluster: Cluster, phase: Phase, key: Key, mut role: watch::Receiver<Role>) {
    let attempt = async || {
        let left = cluster.rest().get(&phase.resource(), &key).await?;
        match left.as_ref().and_then(Configuration::read) {
            Some(left) => left.clear(cluster.rest(), phase, &key).await,
            None => Ok(false),
        }
    };
    loop {
        let is_leader = *role.borrow_and_update() != Role::Standby;
        let result = if is_leader { attempt().await } else { Ok(false) };
        // Such an instance needs no right to these objects.
        let retry = result.is_err_and(|error| error.code() != Some(403));
        tokio::select! {
            Ok(()) = role.changed() => {}
            () = sleep(RETRY), if retry => {}
            else => std::future::pending().await,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{super::*, *};

    #[test]
    fn the_namespace_limit_is_added_to_a_webhooks_own_selector() {
        let mut webhook = Webhook::new(Phase::Mutating, "", "/", Vec::new(), |_| async { Answer::allow() });
        let selector = |webhook: &Webhook, watched| entry(webhook, &watched)["namespaceSelector"].take();
        assert_eq!(selector(&webhook, Namespaces::all()), json!({}));

        let own = json!({ "key": "consider", "operator": "Exists" });
        let limit =
            |name| json!({ "key": "kubernetes.io/metadata.name", "operator": "In", "values": [name] });
        webhook.namespace_selector = serde_json::from_value(json!({ "matchExpressions": [own] })).unwrap();
        assert_eq!(selector(&webhook, Namespaces::only(["a"]))["matchExpressions"], json!([own, limit("a")]));

        webhook.namespaces = Some(Namespaces::only(["b"]));
        assert_eq!(selector(&webhook, Namespaces::only(["a"]))["matchExpressions"], json!([own, limit("b")]));
    }
}
