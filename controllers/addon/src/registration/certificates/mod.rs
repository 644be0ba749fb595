//! Approves the certificate requests of template add-ons, and signs those for their custom signers.

mod authority;
mod decision;
#[cfg(feature = "fuzzing")]
pub(crate) mod fuzzing;
mod request;
#[cfg(test)]
mod tests;

use std::{collections::HashMap, sync::Arc};

use base64::{Engine, prelude::BASE64_STANDARD};
use fleetwright_apply::json::{self, items, text};
use fleetwright_runtime::{
    Key,
    client::{ApiError, Query, RawObject, Resource},
    cluster::Namespaces,
    controller::Hub,
    events::Subject,
    links::{Links, Topic, digest},
    runner::{Failure, Next, Priority, Queue, Reconciler},
    watch::{Cache, Cause, Progress, Source, Update},
};
use jiff::Timestamp;
use parking_lot::Mutex;
use serde_json::{Value, json};
use time::OffsetDateTime;

use self::{
    authority::Authority,
    decision::{CLUSTER_LABEL, Open, Step},
    request::Request,
};
use super::{Limits, manifests::ADDON_LABEL, template::Template};

/// The `spec` of the template that a ManagedClusterAddOn refers to, if it, its cluster and that template exist.
pub(crate) type TemplateOf = Arc<dyn Fn(&Key) -> Option<Arc<Value>> + Send + Sync>;

/// The reconciler of CertificateSigningRequests.
pub(crate) struct Certificates {
    hub: Arc<Hub>,
    resource: Resource,
    limits: Limits,
    template_of: TemplateOf,
    open: Cache<Open>,
    by_addon: Arc<Links>,
    queue: Queue,
    /// A digest of the last Event on each open request.
    explained: Arc<Mutex<HashMap<Key, u64>>>,
}

impl Certificates {
    pub(crate) fn new(hub: Arc<Hub>, limits: Limits, template_of: TemplateOf) -> (Self, Queue) {
        let resource = Resource::cluster_scoped(
            "certificates.k8s.io/v1",
            "CertificateSigningRequest",
            "certificatesigningrequests",
        );
        let (queue, by_addon) = (Queue::new("addon-csr"), Arc::<Links>::default());
        let explained = Arc::<Mutex<HashMap<Key, u64>>>::default();
        let listener = {
            let (queue, by_addon, explained) = (queue.clone(), by_addon.clone(), explained.clone());
            move |update: Update<'_, Open>| {
                by_addon.set(update.key, update.after.map(|open| Topic::of(&open.addon)));
                if update.after.is_none() {
                    explained.lock().remove(update.key);
                } else if update.cause != Cause::Written {
                    queue.add(update.key, update.cause.into());
                }
            }
        };
        let query = Query::all().labels(format!("{ADDON_LABEL},{CLUSTER_LABEL}"));
        let source =
            Source { cluster: &hub.cluster, resource: &resource, namespaces: &Namespaces::all(), query };
        let open = Cache::new(&source, |raw: &RawObject| Open::of(raw.parse().ok()?), listener);
        (Self { hub, resource, limits, template_of, open, by_addon, queue: queue.clone(), explained }, queue)
    }

    pub(crate) fn progress(&self) -> &Progress {
        self.open.progress()
    }

    /// Looks again at the open requests of this ManagedClusterAddOn.
    pub(crate) fn addon_changed(&self, key: &Key) {
        for request in self.by_addon.get(Topic::of(key)) {
            self.queue.add(&request, Priority::Fresh);
        }
    }

    async fn approve(&self, key: &Key, open: &Open) -> Result<Option<Arc<Open>>, ApiError> {
        let mut conditions = items(&open.object["status"]["conditions"]).to_vec();
        conditions.push(json!({
            "type": "Approved",
            "status": "True",
            "reason": "AutoApprovedByHubCSRApprovingController",
            "message": format!("The cluster asks for the registered subject of add-on {}", open.addon),
            "lastUpdateTime": format!("{:.0}", Timestamp::now()),
        }));
        self.write(key, open, "approval", "conditions", conditions.into()).await
    }

    /// Reads the CA each time, so that its key is not kept and a new one counts at once.
    async fn sign(&self, request: &Request, key: &Key) -> Result<String, String> {
        let unreadable = |error: ApiError| format!("cannot read Secret {key}: {error}");
        let secret = self.hub.cluster.rest().get(&Resource::secrets(), key).await.map_err(unreadable)?;
        let secret = secret.ok_or_else(|| {
            format!("Secret {key} does not exist; create it, or correct signingCA in the AddOnTemplate")
        })?;
        let secret: Value = secret.parse().map_err(unreadable)?;
        let data = |name| BASE64_STANDARD.decode(text(&secret["data"][name])).unwrap_or_default();
        Authority::read(&data("tls.crt"), &data("tls.key"))
            .and_then(|authority| authority.issue(request, OffsetDateTime::now_utc()))
            .map_err(|why| format!("Secret {key} cannot sign: {why}"))
    }

    /// Sets one field of the status. The version in `open` makes sure that this is the request that was checked.
    async fn write(
        &self,
        key: &Key,
        open: &Open,
        subresource: &str,
        field: &str,
        value: Value,
    ) -> Result<Option<Arc<Open>>, ApiError> {
        let mut object = open.object.clone();
        json::set(&mut object, &["status", field], &value);
        json::set(&mut object, &["apiVersion"], &self.resource.api_version().into());
        json::set(&mut object, &["kind"], &self.resource.kind().into());
        let ticket = self.open.before_write(key);
        let written =
            self.hub.cluster.rest().replace_subresource(&self.resource, key, subresource, &object).await?;
        Ok(self.open.written(ticket, &written))
    }

    fn explain(&self, key: &Key, open: &Open, reason: &str, message: &str) {
        let uid = text(&open.object["metadata"]["uid"]);
        let said = digest((uid, message));
        if self.open.get(key).is_some() && self.explained.lock().insert(key.clone(), said) != Some(said) {
            self.hub.events.warning(&Subject { resource: &self.resource, key, uid }, reason, message);
        }
    }

    fn failed(&self, key: &Key, open: &Open, reason: &str, failure: impl Into<Failure>) -> Failure {
        let failure = failure.into();
        if let Failure::Transient(why) = &failure {
            self.explain(key, open, reason, why);
        }
        failure
    }
}

impl Reconciler for Certificates {
    async fn reconcile(&self, key: &Key) -> Result<Next, Failure> {
        let Some(mut open) = self.open.get(key) else { return Ok(Next::OnChange) };
        // An add-on without a template approves its own requests.
        let Some(spec) = (self.template_of)(&open.addon) else { return Ok(Next::OnChange) };
        let template = Template::read(&spec);

        let mut step = decision::decide(&open, &template);
        if let Step::Approve = step {
            let approved = self.approve(key, &open).await;
            match approved.map_err(|error| self.failed(key, &open, "NotApproved", error))? {
                Some(approved) => open = approved,
                None => return Ok(Next::OnChange),
            }
            step = decision::decide(&open, &template);
        }
        match step {
            Step::Approve | Step::Leave => {}
            Step::Refuse(why) => {
                self.explain(key, &open, if open.is_approved { "NotSigned" } else { "NotApproved" }, &why);
            }
            Step::Sign { request, signing_ca } => {
                let secret = self.limits.signing_ca(signing_ca).map_err(|why| {
                    self.explain(key, &open, "NotSigned", &why);
                    Failure::Terminal(why)
                })?;
                let signed = self.sign(&request, &secret).await;
                let pem =
                    signed.map_err(|why| self.failed(key, &open, "NotSigned", Failure::Transient(why)))?;
                let written =
                    self.write(key, &open, "status", "certificate", BASE64_STANDARD.encode(pem).into());
                written.await.map_err(|error| self.failed(key, &open, "NotSigned", error))?;
            }
        }
        Ok(Next::OnChange)
    }
}
