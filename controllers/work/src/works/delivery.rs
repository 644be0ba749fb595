//! Makes a cluster match a work: record the intent, apply, observe, prune, and write one status.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
    time::Duration,
};

use fleetwright_apply::{ObjectRef, json::text, order, target::Target};
use fleetwright_runtime::{
    client::{RawObject, Resource, split_api_version},
    runner::{Failure, Next},
};
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
use tokio::time::Instant;

use super::{
    applying::{Context, Obstacle},
    memory::slot,
    on,
    pass::{Halt, Pass},
    record::{self, Entry},
    sharing::is_container,
    site::Site,
    spec::{self, Settings, Spec, Strategy, as_written, is_same},
    status::{self, APPLIED, COMPLETE, PRUNED, Report, Said},
    work::{KLUSTERLET_FINALIZER, claim, tenancy},
};

/// A new CRD is served within moments, and another controller may be about to create a namespace. Reported
/// at once, either would count as a failure in an add-on's rollout.
const PATIENCE: Duration = Duration::from_secs(3);

/// A manifest whose object can be addressed.
pub(super) struct Wanted<'a> {
    pub(super) ordinal: usize,
    pub(super) manifest: &'a Value,
    pub(super) object: ObjectRef<'a>,
    pub(super) resource: Arc<Resource>,
    pub(super) settings: Settings<'a>,
    /// What was on record before this pass.
    pub(super) before: Option<&'a Entry>,
}

/// A manifest whose object cannot.
struct Stray<'a> {
    ordinal: usize,
    written: ObjectRef<'a>,
    obstacle: Obstacle,
}

impl Wanted<'_> {
    pub(super) fn identity(&self) -> Value {
        identity(self.ordinal, &self.object, &spec::plural(&self.resource))
    }

    /// `None` if we never write the object.
    fn entry(&self, spec: &Spec) -> Option<Entry> {
        let orphan = spec.orphans(&self.resource, &self.object);
        (self.settings.strategy != Strategy::ReadOnly).then(|| Entry::of(&self.object, self.manifest, orphan))
    }

    fn intent(&self, spec: &Spec) -> Option<Entry> {
        Some(self.entry(spec)?.following(self.before))
    }
}

impl Stray<'_> {
    fn report(&self, before: &Value) -> Report {
        let (why, identity) = (self.obstacle.to_string(), identity(self.ordinal, &self.written, ""));
        // Only the status remembers that it has run.
        let (complete, values) = status::completion(before, &identity).unzip();
        Report {
            identity,
            title: self.written.to_string(),
            exists: if matches!(self.obstacle, Obstacle::Failed(_)) { Err(why.clone()) } else { Ok(false) },
            applied: Err(why),
            values: values.unwrap_or_default(),
            conditions: Vec::from_iter(complete),
        }
    }
}

fn identity(ordinal: usize, object: &ObjectRef<'_>, plural: &str) -> Value {
    let (group, version) = split_api_version(object.api_version);
    json!({
        "ordinal": ordinal, "group": group, "version": version, "kind": object.kind, "resource": plural,
        "namespace": object.namespace, "name": object.name,
    })
}

impl Pass<'_> {
    pub(super) async fn deliver(&mut self, site: &Site) -> Result<Next, Halt> {
        let spec = Spec::read(self.work.spec()).map_err(Halt::Refused)?;
        if let Some(why) = &spec.refusal {
            return Err(Halt::Refused(why.clone()));
        }
        let recorded = record::read(self.work.record()).map_err(Halt::Refused)?;
        let (wanted, strays) = place(site, &spec, &recorded).await?;
        let listed = wanted.iter().map(|it| it.object).chain(strays.iter().map(|it| it.written));
        self.follow(listed.chain(recorded.iter().map(Entry::object)));

        let written = wanted.iter().filter(|it| it.settings.strategy != Strategy::ReadOnly);
        let written: HashSet<_> = written.map(|it| it.object.topic()).collect();
        let unlisted = recorded.iter().filter(|entry| !written.contains(&entry.object().topic()));
        let unlisted: Vec<_> = unlisted.cloned().collect();
        self.record_intent(wanted.iter().filter_map(|it| it.intent(&spec)).chain(unlisted.clone()).collect())
            .await?;

        let mut context = Context::new(self, &wanted);
        context.is_taken_over = !strays.iter().any(|stray| matches!(stray.obstacle, Obstacle::Failed(_)));
        let mut reports: Vec<_> =
            strays.iter().map(|stray| (stray.ordinal, stray.report(self.work.status()))).collect();
        // The rules of a stray are unknown, and it may not have run yet.
        let may_expire = strays.is_empty();
        let mut obstacles: Vec<_> = strays.into_iter().map(|stray| (stray.written, stray.obstacle)).collect();
        let mut entries = Vec::new();
        for wanted in &wanted {
            let outcome = self.apply(site, wanted, &mut context).await?;
            reports.push((wanted.ordinal, self.observe(site, wanted, &outcome).await?));
            entries.extend(if outcome.is_ok() { wanted.entry(&spec) } else { wanted.intent(&spec) });
            obstacles.extend(outcome.err().map(|obstacle| (wanted.object, obstacle)));
        }
        reports.sort_by_key(|(ordinal, _)| *ordinal);
        let reports: Vec<_> = reports.into_iter().map(|(_, report)| report).collect();

        let (doubtful, dropped): (Vec<_>, _) = unlisted.into_iter().partition(|entry| {
            obstacles.iter().any(|(object, obstacle)| may_mean(object, obstacle, &entry.object()))
        });
        if !dropped.is_empty() {
            self.confirm_removal().await?;
        }
        let pruning = self.prune(site, &spec, dropped).await?;
        let slots: HashSet<_> = wanted.iter().map(|it| slot(&it.resource, &it.object)).collect();
        self.memory.objects.retain(|slot, _| slots.contains(slot));
        self.memory.followed.retain(|slot, _| slots.contains(slot));
        self.memory.namespaces.retain(|name, _| obstacles.iter().any(|(object, _)| object.namespace == name));
        self.record_intent([entries, doubtful, pruning.left].concat()).await?;
        if context.is_taken_over && self.work.holds(KLUSTERLET_FINALIZER) {
            self.drop_finalizers(&[KLUSTERLET_FINALIZER]).await?;
            self.note(
                "TakenOver",
                "The work's objects no longer depend on the klusterlet that applied them.",
            );
        }

        let obstacles: Vec<_> = obstacles.into_iter().map(|(_, obstacle)| obstacle).collect();
        if self.is_patient(&obstacles) {
            return Err(Failure::Stale.into());
        }
        let reason = if pruning.has_failed { "DeletionFailed" } else { "DeletionPending" };
        let unpruned = (!pruning.problems.is_empty())
            .then(|| Said::new(PRUNED, Some(false), reason, status::summary(&pruning.problems)));
        self.write_status(status::of(self.work.status(), &reports, unpruned, self.moment())).await?;

        let expires_in = if may_expire { self.expire(&spec).await? } else { None };
        let failures = [
            (APPLIED, obstacles.iter().any(Obstacle::calls_for_retry)),
            (status::AVAILABLE, reports.iter().any(|report| report.exists.is_err())),
            (PRUNED, pruning.has_failed),
        ];
        let pauses = obstacles.iter().filter_map(Obstacle::pause);
        let next = pauses.chain(expires_in).min();
        let Some((kind, _)) = failures.into_iter().find(|(_, has_failed)| *has_failed) else {
            return Ok(next.map_or(Next::OnChange, Next::After));
        };
        next.into_iter().for_each(|delay| self.works.triggers.queue.add_after(self.key, delay));
        let message = &status::find(&self.work.status()["conditions"], kind)["message"];
        Err(Failure::Transient(text(message).to_owned()).into())
    }

    /// Asks for a pass whenever one of `objects` changes, or its namespace, its kind or a claim on it.
    pub(super) fn follow<'o>(&self, objects: impl Iterator<Item = ObjectRef<'o>>) {
        let cluster = self.cluster();
        let topics = objects.flat_map(|object| {
            let namespace =
                ObjectRef { api_version: "v1", kind: "Namespace", namespace: "", name: object.namespace };
            let remote = [object.topic(), namespace.topic(), Target::group_topic(object.group())];
            // A Namespace or CRD may wait for the other works that are going.
            let tenants = (self.work.is_deleted() && is_container(&object)).then(|| tenancy(cluster));
            remote.map(|topic| on(cluster, topic)).into_iter().chain([claim(cluster, &object)]).chain(tenants)
        });
        self.works.triggers.interests.set(self.key, topics);
    }

    async fn record_intent(&mut self, entries: Vec<Entry>) -> Result<(), Failure> {
        match self.write_record(entries).await {
            Err(error) if error.status().is_some() && !error.is_conflict() && !error.is_not_found() => {
                // An admission webhook's words may quote a manifest.
                let message = format!(
                    "The hub has refused annotation {} with status {}; if it is too large, split the work.",
                    record::ANNOTATION,
                    error.code().unwrap_or_default()
                );
                self.say(&[Said::not_applied(&message)]).await?;
                Err(Failure::Transient(message))
            }
            result => Ok(result?),
        }
    }

    fn is_patient(&mut self, obstacles: &[Obstacle]) -> bool {
        let is_missing = |obstacle: &Obstacle| matches!(obstacle, Obstacle::Missing(_));
        let is_secondary = |obstacle: &Obstacle| matches!(obstacle, Obstacle::Behind(_));
        let generation = self.work.generation();
        let started = self.memory.patience.take().filter(|(of, _)| *of == generation);
        if !obstacles.iter().any(is_missing) {
            return false;
        }
        let (_, until) =
            *self.memory.patience.insert(started.unwrap_or((generation, Instant::now() + PATIENCE)));
        Instant::now() < until
            && obstacles.iter().all(|obstacle| is_missing(obstacle) || is_secondary(obstacle))
    }

    /// Deletes a work that has been complete for long enough, or says how long that is from now.
    async fn expire(&self, spec: &Spec) -> Result<Option<Duration>, Failure> {
        let complete = status::find(&self.work.status()["conditions"], COMPLETE);
        let since = text(&complete["lastTransitionTime"]).parse::<Timestamp>().ok();
        let due = since.filter(|_| complete["status"] == "True").zip(spec.seconds_to_live());
        let due = due.and_then(|(since, seconds)| since.checked_add(SignedDuration::from_secs(seconds)).ok());
        let Some(due) = due else { return Ok(None) };
        if let Ok(remaining) = Duration::try_from(Timestamp::now().duration_until(due)) {
            return Ok(Some(remaining));
        }
        let work = RawObject::identified(self.key, self.work.uid(), self.work.version());
        self.works.hub.cluster.rest().delete(&self.works.resource, &work, None).await?;
        self.note("Expired", "The work is complete, and its ttlSecondsAfterFinished have passed.");
        Ok(None)
    }
}

/// Finds out which object each manifest means. Those that are found come in the order of applying.
async fn place<'a>(
    site: &Site,
    spec: &'a Spec,
    recorded: &'a [Entry],
) -> Result<(Vec<Wanted<'a>>, Vec<Stray<'a>>), Halt> {
    let recorded: HashMap<_, _> = recorded.iter().map(|entry| (entry.object().topic(), entry)).collect();
    let (mut kinds, mut firsts) = (HashMap::new(), HashMap::new());
    let (mut wanted, mut strays) = (Vec::new(), Vec::new());
    for (ordinal, manifest) in spec.manifests.iter().enumerate() {
        let written = as_written(manifest);
        let (api_version, kind) = (written.api_version, written.kind);
        let served = match kinds.get(&(api_version, kind)).cloned() {
            Some(known) => known,
            None => {
                let resolve = site.target.cluster().discovery().resolve(api_version, kind);
                site.try_ask(&format!("API {api_version:?}"), resolve).await?
            }
        };
        kinds.insert((api_version, kind), served.clone());
        let obstacle = match served {
            _ if written.name.is_empty() => Obstacle::Mistake("it has no metadata.name".to_owned()),
            Ok(Some(resource)) if resource.is_namespaced() && written.namespace.is_empty() => {
                Obstacle::Mistake("it has no metadata.namespace".to_owned())
            }
            Ok(Some(resource)) => {
                let object =
                    if resource.is_namespaced() { written } else { ObjectRef { namespace: "", ..written } };
                let first = *firsts.entry(object.topic()).or_insert(ordinal);
                if spec.manifests[first] == *manifest {
                    let (settings, before) =
                        (spec.settings(&resource, &object), recorded.get(&object.topic()).copied());
                    wanted.push(Wanted { ordinal, manifest, object, resource, settings, before });
                    continue;
                }
                Obstacle::Mistake(format!("manifests {first} and {ordinal} differ; remove one"))
            }
            Ok(None) => Obstacle::Missing(format!(
                "the cluster serves no such kind in {api_version:?}; install its CRD, or correct apiVersion and kind"
            )),
            Err(error) => Obstacle::Failed(format!("cannot discover {api_version:?}: {error}")),
        };
        strays.push(Stray { ordinal, written, obstacle });
    }
    wanted.sort_by_key(|wanted| order::apply_rank(&wanted.object));
    Ok((wanted, strays))
}

/// Whether a manifest that was not applied may be the one of `recorded`, perhaps mistyped.
fn may_mean(object: &ObjectRef<'_>, obstacle: &Obstacle, recorded: &ObjectRef<'_>) -> bool {
    match obstacle {
        Obstacle::Missing(_) | Obstacle::Mistake(_) => object.name.is_empty() || object.name == recorded.name,
        _ => is_same(object, recorded),
    }
}
