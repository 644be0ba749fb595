//! Objects that a work no longer wants: which are deleted, and which stay.

use std::{collections::HashMap, sync::Arc};

use fleetwright_apis::addon::names::DEFAULT_INSTALL_NAMESPACE;
use fleetwright_apply::{
    ObjectRef,
    json::{annotation, items},
    target::{Disposal, Pruned},
};
use fleetwright_runtime::{
    Key,
    client::{Query, RawObject, Resource},
    runner::Failure,
};
use parking_lot::Mutex;
use serde_json::Value;

use super::{
    pass::{Halt, Pass, describe},
    record::Entry,
    sharing::{self, Peer},
    site::{OWNER, Site},
    spec::{Spec, Strategy},
    work::Work,
};
use crate::clusters::Access;

/// The cluster needs them, or all its add-ons do.
const LASTING_NAMESPACES: [&str; 5] =
    ["default", "kube-node-lease", "kube-public", "kube-system", DEFAULT_INSTALL_NAMESPACE];

#[derive(Default)]
pub(super) struct Pruning {
    /// What has to stay on record.
    pub(super) left: Vec<Entry>,
    pub(super) problems: Vec<String>,
    /// Otherwise the end of each problem will be announced.
    pub(super) has_failed: bool,
}

struct Unwanted {
    entry: Entry,
    resource: Arc<Resource>,
    is_orphan: bool,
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

impl Pass<'_> {
    /// Asks the hub, since a cache may not know yet that the cluster is being detached.
    pub(super) async fn confirm_removal(&self) -> Result<(), Failure> {
        match self.works.clusters.for_removal(self.cluster()).await? {
            Access::Ready(_) => Ok(()),
            _ => Err(Failure::Stale),
        }
    }

    pub(super) async fn prune(
        &mut self,
        site: &Site,
        spec: &Spec,
        entries: Vec<Entry>,
    ) -> Result<Pruning, Halt> {
        let mut pruning = Pruning::default();
        let unwanted = resolve(site, spec, entries, &mut pruning).await?;
        if unwanted.is_empty() {
            self.memory.leaving.clear();
            return Ok(pruning);
        }
        let (peers, spared) = (self.read_peers().await?, Mutex::new(HashMap::new()));
        let by_topic: HashMap<_, _> = unwanted.iter().map(|it| (it.entry.object().topic(), it)).collect();
        let cluster = self.key.namespace();
        let decide = |object: &ObjectRef<'_>, live: &Value| {
            let orphan = Disposal::Annotate(vec![(OWNER, None)]);
            match by_topic
                .get(&object.topic())
                .map_or(Fate::Leave, |it| it.fate(live, cluster, spec, &peers, &unwanted))
            {
                Fate::Leave => Disposal::Leave,
                Fate::Orphan => orphan,
                Fate::Spare(why) => {
                    spared.lock().insert(object.to_string(), why);
                    orphan
                }
                Fate::Await(work) => Disposal::Wait(format!(
                    "it waits until the hub's garbage collector has deleted ManifestWork {work:?}"
                )),
                Fate::Delete => Disposal::Delete { finalize_after: Ok(None), with_claims: false },
            }
        };
        let manage = |it: &Unwanted| site.target.manage(&it.resource, it.entry.object().key(), true);
        let mut objects: Vec<_> = unwanted.iter().map(manage).collect();
        let mut borrowed: Vec<_> = objects.iter_mut().collect();
        let results =
            site.ask_at_length("deleting objects", site.target.prune(&mut borrowed, &decide)).await?;

        for (object, why) in spared.lock().drain() {
            self.note("Kept", &format!("{object} stays on the cluster, since {why}."));
        }
        self.memory.leaving.clear();
        for ((unwanted, managed), result) in unwanted.iter().zip(objects).zip(results) {
            let object = unwanted.entry.object();
            match result {
                Ok(Pruned::Done) => continue,
                Ok(Pruned::Queued) => {}
                Ok(Pruned::Pending { why, .. }) => {
                    pruning.problems.push(format!("{object} is being deleted: {why}"))
                }
                Err(error) => pruning.fail(&object, &describe(&unwanted.resource, &error)),
            }
            self.memory.leaving.push(managed);
            pruning.left.push(unwanted.entry.clone());
        }
        Ok(pruning)
    }

    /// Reads the cluster's works afresh, since one may have asked for an object a moment ago.
    async fn read_peers(&self) -> Result<Vec<Peer>, Failure> {
        let (mut peers, mut is_current) = (Vec::new(), false);
        let each = |raw: RawObject| {
            is_current |= raw.uid() == self.work.uid() && raw.version() == self.work.version();
            peers.extend(Work::of(&raw).and_then(|work| Peer::of(raw.key().name(), &work)));
            Ok(())
        };
        self.works.hub.cluster.rest().list(&self.works.resource, self.cluster(), &Query::all(), each).await?;
        if !is_current {
            return Err(Failure::Stale);
        }
        let kinship = self.work.kinship().filter(|_| self.work.is_deleted());
        if kinship.is_some() && peers.iter().any(|it| it.kinship == kinship) && self.has_lost_addon().await? {
            peers.iter_mut().for_each(|peer| peer.is_doomed = peer.kinship == kinship);
        }
        Ok(peers)
    }

    /// Whether the garbage collector is deleting all works of this one's add-on.
    async fn has_lost_addon(&self) -> Result<bool, Failure> {
        let Some((name, uid)) = self.work.addon() else { return Ok(false) };
        let (rest, key) = (self.works.hub.cluster.rest(), Key::new(self.cluster(), name));
        let found =
            rest.get(&Resource::managed_cluster_addons(), &key).await?.filter(|addon| addon.uid() == uid);
        let found = found.map(|addon| addon.parse::<Value>()).transpose()?;
        Ok(found.is_none_or(|it| items(&it["metadata"]["finalizers"]).contains(&"foregroundDeletion".into())))
    }
}

impl Pruning {
    fn fail(&mut self, object: &ObjectRef<'_>, why: &str) {
        self.problems.push(format!("Cannot delete {object}: {why}"));
        self.has_failed = true;
    }
}

async fn resolve(
    site: &Site,
    spec: &Spec,
    entries: Vec<Entry>,
    pruning: &mut Pruning,
) -> Result<Vec<Unwanted>, Halt> {
    let mut unwanted = Vec::new();
    for entry in entries {
        let object = entry.object();
        let served = site.target.cluster().discovery().resolve_any_version(object.api_version, object.kind);
        match site.try_ask(&object.to_string(), served).await? {
            Ok(Some(resource)) => {
                let is_orphan = is_orphan(spec, &resource, &entry);
                unwanted.push(Unwanted { entry, resource, is_orphan });
            }
            // A kind that is no longer served has no objects.
            Ok(None) => {}
            Err(error) => {
                pruning.fail(&object, &error.to_string());
                pruning.left.push(entry);
            }
        }
    }
    Ok(unwanted)
}

/// For an object that has left the work, the rules that it had count too.
fn is_orphan(spec: &Spec, resource: &Resource, entry: &Entry) -> bool {
    let object = entry.object();
    spec.orphans(resource, &object)
        || match spec.manifest_of(&object) {
            Some(_) => spec.settings(resource, &object).strategy == Strategy::ReadOnly,
            None => entry.orphan,
        }
}

impl Unwanted {
    /// Pure. `all` are the objects that leave the work together.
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
            let peer = Peer { name: "peer".to_owned(), spec, kinship: None, is_doomed: false };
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
