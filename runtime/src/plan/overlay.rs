//! One cluster as it would be: what is stored there, under what has been planned.
//!
//! A watch lists once and then hears only of the plan, so a busy cluster cannot keep a plan from ending.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::Arc,
};

use futures::{FutureExt, TryFutureExt, future::BoxFuture};
use http::{Method, Request};
use kube::{Client, core::Status};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::sync::mpsc;

use super::{
    Busy, Change, ClusterPlan, Journal,
    address::{Address, Id},
    edit, selector,
};
use crate::{
    Key,
    client::{ApiError, Peer, Query, RawObject, Resource, Rest, split_api_version},
    remote::MANAGED_CLUSTER_SECRET,
};

pub(super) const CRDS: &str = "customresourcedefinitions.apiextensions.k8s.io";
const SECRETS: &str = "secrets";
/// Caches compare versions as numbers, and no server gets this far.
const FIRST_VERSION: u64 = 1 << 62;

pub(crate) struct Overlay {
    pub(super) is_hub: bool,
    server: String,
    peer: Peer,
    pub(super) journal: Arc<Journal>,
    pub(super) state: Mutex<State>,
}

#[derive(Default)]
pub(super) struct State {
    entries: BTreeMap<Id, Entry>,
    versions: u64,
    /// By kind.
    watchers: HashMap<String, Vec<Watcher>>,
    actions: BTreeSet<String>,
    /// The first Secret by name that leads here.
    secret: Option<Key>,
    /// Writes to one object take turns.
    pub(super) turns: HashMap<Id, Arc<tokio::sync::Mutex<()>>>,
    /// By stand-in token, the connection that asked for it.
    pub(super) issuers: HashMap<String, Client>,
}

/// An object that the plan has touched. Null stands for none.
#[derive(Clone, Default)]
pub(super) struct Entry {
    pub(super) before: Arc<Value>,
    pub(super) after: Arc<Value>,
    pub(super) is_status_planned: bool,
    pub(super) unchecked: Option<&'static str>,
    pub(super) controllers: BTreeSet<&'static str>,
}

impl Entry {
    /// Whether the server has the very object that the plan has.
    pub(super) fn is_stored(&self) -> bool {
        !self.after.is_null() && self.before["metadata"]["uid"] == self.after["metadata"]["uid"]
    }

    fn is_new(&self) -> bool {
        self.before.is_null() && !self.after.is_null()
    }
}

struct Watcher {
    resource: Resource,
    scope: String,
    query: Query,
    /// Each object, and whether it is there and matches.
    changes: mpsc::UnboundedSender<(RawObject, bool)>,
}

/// The touched objects among those that one list covers.
#[derive(Default)]
pub(crate) struct Touched(BTreeMap<Key, Arc<Value>>);

impl Touched {
    pub(crate) fn hides(&self, stored: &RawObject) -> bool {
        !self.0.is_empty() && self.0.contains_key(&stored.key())
    }

    pub(crate) fn matching(&self, resource: &Resource, query: &Query) -> Result<Vec<RawObject>, ApiError> {
        let found = self.0.values().filter(|object| !object.is_null() && selector::matches(query, object));
        found.map(|object| RawObject::new(in_version(object, resource.api_version()).to_string())).collect()
    }
}

impl Overlay {
    pub(super) fn new(server: String, is_hub: bool, peer: Peer, journal: Arc<Journal>) -> Self {
        Self { is_hub, server, peer, journal, state: Mutex::default() }
    }

    pub(super) fn name_after(&self, secret: &Key) {
        let known = &mut self.state.lock().secret;
        if known.as_ref().is_none_or(|known| secret < known) {
            *known = Some(secret.clone());
        }
    }

    pub(super) fn name(&self) -> String {
        let which = match &self.state.lock().secret {
            _ if self.is_hub => "the hub".to_owned(),
            Some(secret) if secret.name() == MANAGED_CLUSTER_SECRET => {
                format!("cluster {}", secret.namespace())
            }
            Some(secret) => format!("the cluster of Secret {secret}"),
            None => "the cluster".to_owned(),
        };
        format!("{which} at {}", self.server)
    }

    /// Stands in for the server. Boxed, or every request of a running manager would be as large.
    pub(crate) fn answer<'a>(
        &'a self,
        rest: &'a Rest,
        request: Request<Vec<u8>>,
    ) -> BoxFuture<'a, Result<String, ApiError>> {
        if request.method() == Method::GET {
            return self.read(rest, request).boxed();
        }
        self.write(rest, request).map_ok(|object| object.to_string()).boxed()
    }

    async fn read(&self, rest: &Rest, request: Request<Vec<u8>>) -> Result<String, ApiError> {
        // Probes repeat for ever. The link tells the journal of the first, and of failures.
        if request.uri().path() == "/version" {
            return rest.send(request).await;
        }
        let Some(address) = Address::parse(request.uri().path()) else {
            return self.ask(rest, request).await;
        };
        if let Some(entry) = self.entry(&address.id()) {
            let is_there = !entry.after.is_null();
            let planned = is_there.then(|| in_version(&entry.after, &address.api_version).to_string());
            return planned.ok_or_else(|| not_found(&address));
        }
        match self.ask(rest, request).await {
            answer if address.plural.is_empty() => self.with_planned_kinds(&address, answer),
            Err(error) if error.is_not_found() && address.name.is_empty() && self.defines(&address) => {
                let empty =
                    json!({"apiVersion": address.api_version, "kind": "List", "metadata": {}, "items": []});
                Ok(empty.to_string())
            }
            answer => answer,
        }
    }

    /// Sends a request. The plan is incomplete if that fails where a manager's might not.
    pub(super) async fn ask(&self, rest: &Rest, request: Request<Vec<u8>>) -> Result<String, ApiError> {
        let subject = format!("{} {}{}", request.method(), self.server, request.uri().path());
        let sends_a_secret = request.method() != Method::GET && is_about_secrets(&request);
        let answer = self.try_asking(rest, request).await;
        let is_problem = |error: &&ApiError| match error.status() {
            // A manager would act as the same account, and be refused too.
            Some(status) if status.code == 403 && rest.is_impersonating() => {
                status.message.contains("cannot impersonate")
            }
            // A remote cluster is used with the very credentials that a manager would have.
            Some(status)
                if status.code == 401 || (status.code == 403 && status.message.contains("\" cannot ")) =>
            {
                self.peer == Peer::Trusted
            }
            Some(status) => status.code == 429 || status.code >= 500,
            None => true,
        };
        let describe = |error: &ApiError| match error.code() {
            // Servers and webhooks quote what they refuse.
            Some(code @ 500..) if sends_a_secret => format!("{}: status {code} for {subject}", self.name()),
            _ => format!("{}: {error}", self.name()),
        };
        let problem = answer.as_ref().err().filter(is_problem).map(describe);
        self.journal.outcome(subject, problem);
        answer
    }

    /// Sends a request whose failure the caller can make up for.
    pub(super) async fn try_asking(
        &self,
        rest: &Rest,
        request: Request<Vec<u8>>,
    ) -> Result<String, ApiError> {
        let _busy = self.busy(&format!("{} {}", request.method(), request.uri()));
        let is_about_secrets = is_about_secrets(&request);
        let answer = rest.send(request).await?;
        if is_about_secrets {
            self.journal.note_secrets(&fleetwright_json::from_str(&answer)?);
        }
        Ok(answer)
    }

    pub(crate) fn busy(&self, what: &str) -> Busy {
        self.journal.busy(format!("{what} at {}", self.server))
    }

    pub(crate) fn act(&self, action: String) {
        self.state.lock().actions.insert(action);
    }

    pub(super) fn entry(&self, id: &Id) -> Option<Entry> {
        self.state.lock().entries.get(id).cloned()
    }

    /// Of one kind, in `namespace` or in all if that is empty.
    fn objects(&self, kind: &str, namespace: &str) -> BTreeMap<Key, Arc<Value>> {
        let state = self.state.lock();
        let from_first = state.entries.range((kind.to_owned(), Key::new(namespace, ""))..);
        from_first
            .take_while(|((found, key), _)| {
                found == kind && (namespace.is_empty() || key.namespace() == namespace)
            })
            .map(|((_, key), entry)| (key.clone(), entry.after.clone()))
            .collect()
    }

    pub(crate) fn touched(&self, resource: &Resource, namespace: &str) -> Touched {
        Touched(self.objects(&resource.to_string(), if resource.is_namespaced() { namespace } else { "" }))
    }

    pub(super) fn is_only_planned(&self, id: &Id) -> bool {
        self.entry(id).is_some_and(|entry| entry.is_new())
    }

    /// Whether a message quotes the name of an object that is only planned.
    pub(super) fn is_named_in(&self, message: &str) -> bool {
        let quoted: Vec<&str> = message.split('"').skip(1).step_by(2).collect();
        let state = self.state.lock();
        state.entries.iter().any(|((_, key), entry)| entry.is_new() && quoted.last() == Some(&key.name()))
    }

    /// Whether a planned CRD serves that kind in that version.
    pub(super) fn defines(&self, address: &Address) -> bool {
        let crd = self.entry(&(CRDS.to_owned(), Key::new("", &address.kind())));
        crd.is_some_and(|crd| serves(&crd.after, &address.api_version))
    }

    fn with_planned_kinds(
        &self,
        address: &Address,
        answer: Result<String, ApiError>,
    ) -> Result<String, ApiError> {
        let discovered = |crd: &Arc<Value>| {
            let (names, is_namespaced) = (&crd["spec"]["names"], crd["spec"]["scope"] == "Namespaced");
            let (name, kind) = (&names["plural"], &names["kind"]);
            json!({"name": name, "singularName": "", "kind": kind, "namespaced": is_namespaced, "verbs": []})
        };
        let crds = self.objects(CRDS, "");
        let mut kinds: Vec<Value> =
            crds.values().filter(|crd| serves(crd, &address.api_version)).map(discovered).collect();
        match answer {
            answer if kinds.is_empty() => return answer,
            Ok(text) => kinds
                .extend_from_slice(edit::items(&fleetwright_json::from_str::<Value>(&text)?["resources"])),
            Err(error) if error.is_not_found() => {}
            Err(error) => return Err(error),
        }
        Ok(json!({"groupVersion": address.api_version, "resources": kinds}).to_string())
    }

    pub(crate) fn watch(
        &self,
        resource: &Resource,
        scope: &str,
        query: &Query,
    ) -> mpsc::UnboundedReceiver<(RawObject, bool)> {
        let (changes, receiver) = mpsc::unbounded_channel();
        let watcher =
            Watcher { resource: resource.clone(), scope: scope.to_owned(), query: query.clone(), changes };
        self.state.lock().watchers.entry(resource.to_string()).or_default().push(watcher);
        receiver
    }

    /// Makes `object` the plan's, or with `is_gone` its last state. Gives it with its new version.
    pub(super) fn record(&self, id: Id, mut entry: Entry, mut object: Value, is_gone: bool) -> Value {
        // Renewals never end.
        if id.0 != "leases.coordination.k8s.io" {
            self.journal.news(format!("writing {} {} at {}", id.0, id.1, self.server));
        }
        // No server has answered with one that is unchecked.
        if id.0 == SECRETS {
            self.journal.note_secrets(&object);
        }
        let mut state = self.state.lock();
        edit::set_metadata(&mut object, "resourceVersion", state.next_version().into());
        state.announce(&id, &object, is_gone);
        entry.after = Arc::new(if is_gone { Value::Null } else { object.clone() });
        state.entries.insert(id, entry);
        object
    }

    /// Brings the watches up to date with an object that somebody else has written since their lists.
    pub(super) fn catch_up(&self, id: &Id, stored: &Value) {
        let mut state = self.state.lock();
        if stored.is_null() {
            let version = state.next_version();
            let metadata =
                json!({"namespace": id.1.namespace(), "name": id.1.name(), "resourceVersion": version});
            state.announce(id, &json!({"metadata": metadata}), true);
        } else {
            state.announce(id, stored, false);
        }
    }

    pub(super) fn plan(&self) -> ClusterPlan {
        let change = |entry: &Entry| {
            let mut after = Value::clone(&entry.after);
            // A new object's status is not the controller's doing.
            if !entry.is_stored() && !entry.is_status_planned {
                edit::set(&mut after, "status", Value::Null);
            }
            let (before, controllers) = (Value::clone(&entry.before), entry.controllers.clone());
            Change { before, after, controllers, unchecked: entry.unchecked }
        };
        let name = self.name();
        let state = self.state.lock();
        let actions = state.actions.iter().cloned().collect();
        ClusterPlan { name, changes: state.entries.values().map(change).collect(), actions }
    }
}

impl State {
    fn next_version(&mut self) -> String {
        self.versions += 1;
        (FIRST_VERSION + self.versions).to_string()
    }

    fn announce(&mut self, (kind, key): &Id, object: &Value, is_gone: bool) {
        let Some(watchers) = self.watchers.get_mut(kind) else { return };
        watchers.retain(|watcher| !watcher.changes.is_closed());
        for watcher in watchers.iter().filter(|it| it.scope.is_empty() || it.scope == key.namespace()) {
            if let Ok(raw) = RawObject::new(in_version(object, watcher.resource.api_version()).to_string()) {
                let _ = watcher.changes.send((raw, !is_gone && selector::matches(&watcher.query, object)));
            }
        }
    }
}

fn is_about_secrets(request: &Request<Vec<u8>>) -> bool {
    Address::parse(request.uri().path()).is_some_and(|address| address.kind() == SECRETS)
}

fn serves(crd: &Value, api_version: &str) -> bool {
    let (group, version) = split_api_version(api_version);
    crd["spec"]["group"] == group
        && edit::items(&crd["spec"]["versions"])
            .iter()
            .any(|it| it["name"] == version && it["served"] == true)
}

/// Only a server can convert an object, and it converts only what it has stored.
pub(super) fn in_version(object: &Value, api_version: &str) -> Value {
    let mut object = object.clone();
    edit::set(&mut object, "apiVersion", api_version.into());
    object
}

pub(super) fn refusal(code: u16, reason: &str, address: &Address, what: &str) -> ApiError {
    let message = format!("{} {:?} {what}", address.kind(), address.name);
    ApiError::Refused(Box::new(Status::failure(&message, reason).with_code(code)))
}

pub(super) fn not_found(address: &Address) -> ApiError {
    refusal(404, "NotFound", address, "not found")
}
