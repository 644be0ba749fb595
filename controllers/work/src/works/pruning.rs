//! Deletes or orphans the objects that a work no longer wants.

use fleetwright_apply::{ObjectRef, target::Pruned};
use fleetwright_runtime::runner::Failure;
use serde_json::Value;

use super::{
    fate::{Judge, Unwanted},
    orphans::{Search, is_orphan},
    pass::{Halt, Pass, describe},
    record::Entry,
    site::Site,
    spec::Spec,
};
use crate::clusters::Access;

#[derive(Default)]
pub(super) struct Pruning {
    /// What has to stay on record.
    pub(super) left: Vec<Entry>,
    pub(super) problems: Vec<String>,
    /// Otherwise the end of each problem will be announced.
    pub(super) has_failed: bool,
    /// An object waits for another work to go. Nothing would announce that it stays after all.
    pub(super) awaits_peer: bool,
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
        let works = self.read_works().await?;
        let peers = self.peers_among(&works).await?;
        let judge = Judge::new(self.key.namespace(), spec, &peers, &unwanted);
        let decide = |object: &ObjectRef<'_>, live: &Value| judge.decide(object, live);
        let manage = |it: &Unwanted| site.target.manage(&it.resource, it.entry.object().key(), true);
        let mut objects: Vec<_> = unwanted.iter().map(manage).collect();
        let mut borrowed: Vec<_> = objects.iter_mut().collect();
        let mut results =
            site.ask_at_length("deleting objects", site.target.prune(&mut borrowed, &decide)).await?;

        // A search takes many requests, so it comes only when nothing else stands in the way.
        let unsearched = std::mem::take(&mut judge.notes.lock().unsearched);
        for (index, live) in unsearched {
            let (search, object) = (Search::new(site, judge.cluster, &works), unwanted[index].entry.object());
            let finish = async {
                let orphan = search.within(&object, &live).await?;
                judge.notes.lock().searched.insert(index, orphan);
                site.target.prune(&mut [&mut objects[index]], &decide).await.remove(0)
            };
            results[index] = site.ask_at_length("deleting objects", finish).await?;
        }

        let notes = judge.notes.into_inner();
        pruning.awaits_peer = notes.awaits_peer;
        for (object, why) in notes.spared {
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
