//! Objects that a work no longer wants: which are deleted, and which stay. Pure.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use fleetwright_apis::addon::names::DEFAULT_INSTALL_NAMESPACE;
use fleetwright_apply::{ObjectRef, json::annotation, target::Disposal};
use fleetwright_runtime::{client::Resource, links::Topic};
use parking_lot::Mutex;
use serde_json::Value;

use super::{
    record::Entry,
    sharing::{self, Peer},
    site::OWNER,
    spec::Spec,
};

/// The cluster needs them, or all its add-ons do.
const LASTING_NAMESPACES: [&str; 5] =
    ["default", "kube-node-lease", "kube-public", "kube-system", DEFAULT_INSTALL_NAMESPACE];

pub(super) struct Unwanted {
    pub(super) entry: Entry,
    pub(super) resource: Arc<Resource>,
    pub(super) is_orphan: bool,
}

#[derive(Debug, PartialEq)]
enum Fate {
    /// It is not ours, or another work has it.
    Leave,
    Orphan,
    /// It is orphaned although no rule says so, for this reason.
    Spare(String),
    /// It goes once the work of this name is deleted too.
    Await(String),
    Delete,
}

/// Says what becomes of each object that leaves a work.
pub(super) struct Judge<'a> {
    pub(super) cluster: &'a str,
    spec: &'a Spec,
    peers: &'a [Peer],
    unwanted: &'a [Unwanted],
    indexes: HashMap<Topic, usize>,
    pub(super) notes: Mutex<Notes>,
}

#[derive(Default)]
pub(super) struct Notes {
    /// By index: the Namespaces and CRDs that go unless they hold an orphan, and the orphan that each holds.
    pub(super) unsearched: BTreeMap<usize, Value>,
    pub(super) searched: HashMap<usize, Option<String>>,
    /// Why each is orphaned.
    pub(super) spared: HashMap<String, String>,
    pub(super) awaits_peer: bool,
}

impl<'a> Judge<'a> {
    pub(super) fn new(cluster: &'a str, spec: &'a Spec, peers: &'a [Peer], unwanted: &'a [Unwanted]) -> Self {
        let indexes = unwanted.iter().map(|it| it.entry.object().topic()).zip(0..).collect();
        Self { cluster, spec, peers, unwanted, indexes, notes: Mutex::default() }
    }

    pub(super) fn decide(&self, object: &ObjectRef<'_>, live: &Value) -> Disposal {
        let Some(&index) = self.indexes.get(&object.topic()) else { return Disposal::Leave };
        let mut fate = self.unwanted[index].fate(live, self.cluster, self.spec, self.peers, self.unwanted);
        let mut notes = self.notes.lock();
        if fate == Fate::Delete
            && sharing::is_container(object)
            && live["metadata"]["deletionTimestamp"].is_null()
        {
            match notes.searched.get(&index) {
                Some(None) => {}
                Some(Some(orphan)) => {
                    fate = Fate::Spare(format!("it would take along {orphan}, which is orphaned"))
                }
                None => {
                    notes.unsearched.insert(index, live.clone());
                    return Disposal::Wait("it may hold orphans".to_owned());
                }
            }
        }
        let orphan = Disposal::Annotate(vec![(OWNER, None)]);
        match fate {
            Fate::Leave => Disposal::Leave,
            Fate::Orphan => orphan,
            Fate::Spare(why) => {
                notes.spared.insert(object.to_string(), why);
                orphan
            }
            Fate::Await(work) => {
                notes.awaits_peer = true;
                Disposal::Wait(format!("it waits until the hub has deleted ManifestWork {work:?}"))
            }
            Fate::Delete => Disposal::Delete { finalize_after: Ok(None), with_claims: false },
        }
    }
}

impl Unwanted {
    /// `all` are the objects that leave the work together.
    fn fate(&self, live: &Value, cluster: &str, spec: &Spec, peers: &[Peer], all: &[Self]) -> Fate {
        let object = self.entry.object();
        let holds =
            |other: &&Self| other.is_orphan && sharing::contains(&object, live, &other.entry.object());
        let tenants = || peers.iter().filter(|peer| peer.lives_in(&object, live));
        if annotation(live, OWNER) != cluster || peers.iter().any(|peer| peer.wants(&self.resource, &object))
        {
            Fate::Leave
        } else if self.is_orphan
            || ((object.group(), object.kind) == ("", "Namespace")
                && LASTING_NAMESPACES.contains(&object.name))
        {
            Fate::Orphan
        } else if let Some(peer) = tenants().find(|peer| !peer.is_doomed) {
            Fate::Spare(format!("it would take along an object of ManifestWork {:?}", peer.name))
        } else if let Some(orphan) = all.iter().find(holds) {
            Fate::Spare(format!("it would take along {}, which is orphaned", orphan.entry.object()))
        } else if let Some(rule) = spec.orphaning_rule_within(&object) {
            Fate::Spare(format!(
                "it would take along {} {:?}, which a rule orphans",
                rule.resource, rule.name
            ))
        } else if let Some(peer) = tenants().next() {
            Fate::Await(peer.name.clone())
        } else {
            Fate::Delete
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::{super::spec::as_written, *};

    fn manifest(kind: &str, namespace: &str, name: &str) -> Value {
        json!({"apiVersion": "v1", "kind": kind, "metadata": {"namespace": namespace, "name": name}})
    }

    fn unwanted(manifest: &Value, is_orphan: bool) -> Unwanted {
        Unwanted {
            entry: Entry::of(&as_written(manifest), manifest, false),
            resource: Arc::new(Resource::namespaces()),
            is_orphan,
        }
    }

    #[test]
    fn a_namespace_goes_only_if_it_is_ours_and_nothing_that_stays_needs_it() {
        let (namespace, tenant) = (manifest("Namespace", "", "n"), manifest("Secret", "n", "s"));
        let fate = |object: &Value, owner: &str, spec: Value, other: Unwanted| {
            let spec = Spec::read(&spec).unwrap();
            let peer = Peer { name: "peer".to_owned(), spec, is_doomed: false };
            let live = json!({"metadata": {"annotations": {OWNER: owner}}});
            unwanted(object, false).fate(&live, "ours", &Spec::read(&Value::Null).unwrap(), &[peer], &[other])
        };
        let lists = |manifest: &Value| json!({"workload": {"manifests": [manifest]}});
        let mut reads = lists(&namespace);
        reads["manifestConfigs"] = json!([{"resourceIdentifier": {"resource": "namespaces", "name": "n"}, "updateStrategy": {"type": "ReadOnly"}}]);
        let leaving = || unwanted(&tenant, false);

        assert_eq!(fate(&namespace, "ours", json!({}), leaving()), Fate::Delete);
        assert_eq!(fate(&namespace, "ours", reads, leaving()), Fate::Delete);
        assert_eq!(fate(&namespace, "", json!({}), leaving()), Fate::Leave);
        assert_eq!(fate(&namespace, "theirs", json!({}), leaving()), Fate::Leave);
        assert_eq!(
            fate(&namespace, "ours", lists(&manifest("Namespace", "stray", "n")), leaving()),
            Fate::Leave
        );
        assert_eq!(fate(&manifest("Namespace", "", "default"), "ours", json!({}), leaving()), Fate::Orphan);
        assert!(matches!(fate(&namespace, "ours", lists(&tenant), leaving()), Fate::Spare(_)));
        assert!(matches!(fate(&namespace, "ours", json!({}), unwanted(&tenant, true)), Fate::Spare(_)));
    }
}
