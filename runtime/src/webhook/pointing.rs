//! Keeps the objects through which the API server calls us pointed at this instance.
//!
//! Any replica points them when it starts, since a leader may need the webhooks to get going. Afterwards
//! only the leader does, so that two replicas with different settings do not take turns.

use std::{collections::BTreeMap, time::Duration};

use k8s_openapi::{
    ByteString,
    apiextensions_apiserver::pkg::apis::apiextensions::v1::{ServiceReference, WebhookClientConfig},
    apimachinery::pkg::apis::meta::v1::ObjectMeta,
};
use tokio::{
    sync::watch,
    time::{Instant, sleep},
};

use crate::{FIELD_MANAGER, Key, client::ApiError, leader::Role, tls::Serving};

pub(crate) const REVIEW_VERSIONS: [&str; 2] = ["v1", "v1beta1"];
pub(crate) const RETRY: Duration = Duration::from_secs(2);
/// So many repairs in a row, each within `CALM` of the last, mean that somebody undoes them.
const FIGHT: u32 = 5;
const CALM: Duration = Duration::from_secs(60);

/// Whether the API server calls a controller's webhooks.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Pointing {
    /// The first attempt has not ended.
    Pending,
    /// It does, or the leader is about to see to it.
    Done,
    /// What the controller must wait for.
    Blocked(String),
}

/// How the API server reaches this instance.
#[derive(Clone)]
pub(crate) struct Address {
    pub(crate) instance: Key,
    pub(crate) url: Option<http::Uri>,
}

impl Address {
    /// As in annotation `served-by`.
    pub(crate) fn id(&self) -> String {
        format!("{}/{}", self.instance.namespace(), self.instance.name())
    }

    /// Admission webhooks have a field of the same shape.
    pub(crate) fn client_config(&self, path: &str, ca_bundle: Option<ByteString>) -> WebhookClientConfig {
        WebhookClientConfig {
            url: self.url.as_ref().map(|base| url_under(base, path)),
            service: self.url.is_none().then(|| ServiceReference {
                namespace: self.instance.namespace().to_owned(),
                name: format!("{}-webhook", self.instance.name()),
                path: Some(path.to_owned()),
                port: Some(443),
            }),
            ca_bundle,
        }
    }
}

pub(crate) fn url_under(base: &http::Uri, path: &str) -> String {
    format!("{}{path}", base.to_string().trim_end_matches('/'))
}

/// Who else last wrote an object, other than its status.
pub(crate) fn last_writer(metadata: &ObjectMeta) -> String {
    let others = (metadata.managed_fields.iter().flatten())
        .filter(|entry| entry.subresource.is_none() && entry.manager.as_deref() != Some(FIELD_MANAGER));
    let last = others.max_by_key(|entry| &entry.time);
    last.and_then(|entry| entry.manager.clone()).unwrap_or_else(|| "unknown".to_owned())
}

/// Some objects that name our webhooks.
pub(crate) trait Pointer {
    /// Completes "waiting for".
    fn goal(&self) -> String;

    /// Looks at them, and points them if `attempt` may.
    async fn sync(&mut self, attempt: &mut Attempt) -> Result<Pointing, ApiError>;

    /// Completes when there is reason to look again.
    async fn changed(&mut self);
}

/// What one look at the objects goes by.
#[derive(Default)]
pub(crate) struct Attempt {
    pub(crate) may_write: bool,
    /// Empty if the certificate came without one.
    ca: Vec<u8>,
    /// For each object, when we last wrote it, and how often in a row.
    repairs: BTreeMap<String, (Instant, u32)>,
}

impl Attempt {
    /// Without a CA of our own, something like cert-manager may have `injected` one.
    pub(crate) fn ca_bundle(&self, injected: Option<ByteString>) -> Option<ByteString> {
        if self.ca.is_empty() { injected } else { Some(ByteString(self.ca.clone())) }
    }

    /// Whether to leave an object to the rival that keeps changing it.
    pub(crate) fn gives_way(&self, name: &str) -> bool {
        self.repairs.get(name).is_some_and(|repairs| is_fight(repairs) && repairs.0.elapsed() < CALM)
    }

    pub(crate) fn wrote(&mut self, name: &str) {
        let count = self.repairs.get(name).map_or(0, |(_, count)| *count);
        self.repairs.insert(name.to_owned(), (Instant::now(), count.saturating_add(1)));
    }

    /// For when what we want has changed: writing that is not a repair.
    pub(crate) fn start_afresh(&mut self) {
        self.repairs.clear();
    }
}

fn is_fight((_, count): &(Instant, u32)) -> bool {
    *count >= FIGHT
}

/// Runs for ever, and reports to `state`.
pub(crate) async fn keep_pointed(
    mut pointer: impl Pointer,
    serving: Serving,
    mut role: watch::Receiver<Role>,
    state: watch::Sender<Pointing>,
) {
    let (mut authority, mut attempt) = (serving.authority(), Attempt::default());
    let (mut is_starting, mut last_error) = (true, String::new());
    loop {
        let _ = authority.wait_for(Option::is_some).await;
        let ca = authority.borrow_and_update().clone().unwrap_or_default();
        if std::mem::replace(&mut attempt.ca, ca) != attempt.ca {
            attempt.start_afresh();
        }
        attempt.may_write = *role.borrow_and_update() != Role::Standby || is_starting;
        attempt
            .repairs
            .retain(|_, repairs| repairs.0.elapsed() < CALM * if is_fight(repairs) { 2 } else { 1 });
        let result = pointer.sync(&mut attempt).await;
        let retry = result.is_err() || attempt.repairs.values().any(is_fight);
        match result {
            Ok(pointing) => {
                (is_starting, last_error) = (false, String::new());
                state.send_if_modified(|state| std::mem::replace(state, pointing) != *state);
            }
            Err(error) if error.is_conflict() => {}
            // An outage stops no controller that is running.
            Err(error) if *state.borrow() == Pointing::Done && error.code() != Some(403) => {
                if std::mem::replace(&mut last_error, error.to_string()) != last_error {
                    tracing::warn!("cannot get {}: {error}", pointer.goal());
                }
            }
            Err(error) => {
                state.send_replace(Pointing::Blocked(format!("{}: {error}", pointer.goal())));
            }
        }
        tokio::select! {
            () = pointer.changed() => {}
            Ok(()) = authority.changed() => {}
            Ok(()) = role.changed() => {}
            () = sleep(RETRY), if retry => {}
        }
    }
}
