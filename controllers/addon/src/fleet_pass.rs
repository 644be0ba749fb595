//! One pass over one add-on: plan its fleet, wake the clusters whose part has changed, write its status.

use std::{collections::HashMap, sync::Arc, time::Duration};

use fleetwright_apis::addon::v1beta1::ClusterManagementAddOnStatus;
use fleetwright_runtime::{
    Key, clock,
    events::Subject,
    runner::{Failure, Next, Priority, Reconciler},
};
use jiff::Timestamp;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::time::Instant;

use crate::{
    addon_status::{self, Layers},
    caches::{clusters_topic, config_topic, placement_topic},
    configs::{self, ConfigId},
    kinds,
    objects::{Addon, LIFECYCLE},
    placement::Selection,
    plan::{Assignment, Assignments, Base, Fleet, Placed, Plan},
    progressing::COMPLETED,
    rollout::Turn,
    shared::Shared,
    verdict,
};

/// A status in which only the counts have changed is written at most this often.
const COUNT_INTERVAL: Duration = Duration::from_secs(1);

pub(crate) struct Fleets {
    shared: Arc<Shared>,
    memories: Mutex<HashMap<Key, Memory>>,
}

#[derive(Default)]
struct Memory {
    written: Option<Instant>,
    /// The warnings that no condition carries, and that have been given.
    warned: Vec<(&'static str, String)>,
}

/// What a pass wants to store and to say.
#[derive(Default)]
struct Outcome {
    status: ClusterManagementAddOnStatus,
    /// For Events, once the status is stored: whether it is a warning, the reason and the message.
    news: Vec<(bool, &'static str, String)>,
    warnings: Vec<(&'static str, String)>,
    recheck: Option<Timestamp>,
}

impl Reconciler for Fleets {
    async fn reconcile(&self, key: &Key) -> Result<Next, Failure> {
        self.shared.synced().await?;
        let Some(addon) = self.shared.caches.addons.get(key).filter(|addon| !addon.is_deleted()) else {
            self.shared.plans.lock().remove(key.name());
            self.shared.caches.wiring.addons.interests.set(key, []);
            self.memories.lock().remove(key);
            return Ok(Next::OnChange);
        };
        let outcome = self.decide(key, &addon);
        // Before any write, whose failure must not lose the timer.
        if let Some(at) = outcome.recheck {
            self.shared.caches.wiring.addons.queue.add_after(key, clock::until(at));
        }
        if addon.is_template() && addon.annotation(LIFECYCLE) == Some("self") {
            let patch = json!({"metadata": {"annotations": {LIFECYCLE: ""}}});
            self.shared.caches.addons.patch(key, &addon.metadata.resource_version, patch).await?;
            return Ok(Next::After(Duration::ZERO));
        }
        self.store(key, &addon, outcome).await
    }

    fn begin_term(&self) {
        // Another leader may have used the grants.
        let planned = std::mem::take(&mut *self.shared.plans.lock());
        planned.keys().for_each(|name| {
            self.shared.caches.wiring.addons.queue.add(&Key::new("", name), Priority::Backlog)
        });
    }
}

impl Fleets {
    pub(crate) fn new(shared: Arc<Shared>) -> Self {
        Self { shared, memories: Mutex::default() }
    }

    fn decide(&self, key: &Key, addon: &Addon) -> Outcome {
        let caches = &self.shared.caches;
        let listed = if addon.uses_placements() { &addon.spec.install_strategy.placements[..] } else { &[] };
        let layers = listed.iter().map(|placement| &placement.configs).chain([&addon.spec.default_configs]);
        let configs = layers.flat_map(|layer| ConfigId::layer(layer)).map(|id| config_topic(&id));
        let placements = listed.iter().map(|it| placement_topic(&Key::new(&it.namespace, &it.name)));
        caches.wiring.addons.interests.set(key, configs.chain(placements).chain([clusters_topic()]));

        let layers = Layers { addon, hash_of: &|id| caches.config(id).map(|config| config.hash.clone()) };
        let defaults = layers.defaults();
        let mut outcome = Outcome { status: addon.status.clone(), ..Outcome::default() };
        outcome.status.default_config_references = addon_status::default_references(&defaults);
        if !addon.is_managed() {
            self.shared.plans.lock().remove(key.name());
            return outcome;
        }
        outcome.warnings.extend(
            layers.missing(&defaults).filter(|_| listed.is_empty()).map(|why| ("ConfigNotFound", why)),
        );

        let mistake = defaults.iter().find_map(|config| config.id.mistake()).filter(|_| listed.is_empty());
        outcome.warnings.extend(mistake.map(|why| ("InvalidConfigKind", why)));

        let place = |spec: &'_ fleetwright_apis::addon::v1beta1::PlacementStrategy| {
            let (placement, mut selection) =
                (caches.placements.get(&Key::new(&spec.namespace, &spec.name)), Selection::default());
            if placement.is_some() {
                caches.decisions.for_each(&spec.namespace, |key, decision| {
                    if decision.placement == spec.name {
                        selection.add(key.name(), decision);
                    }
                });
            }
            (placement, selection)
        };
        let placed: Vec<_> = (listed.iter().map(|spec| (spec, place(spec))))
            .map(|(spec, (placement, selection))| Placed {
                spec,
                base: Base::new(layers.of(spec)),
                placement,
                selection,
            })
            .collect();
        let now = Timestamp::now();
        let plan = self.plan(addon, Base::new(configs::overlay(&[], defaults)), &placed, now);

        outcome.recheck = plan.recheck;
        outcome.status.install_progressions.clear();
        for (placed, report) in placed.iter().zip(&plan.reports) {
            let (progression, changed) =
                addon_status::next_progression(&layers, (placed.spec, &placed.base), report, verdict::now());
            outcome.status.install_progressions.push(progression);
            let about =
                |text: &str| format!("Placement \"{}/{}\": {text}", placed.spec.namespace, placed.spec.name);
            let notable = changed.iter().filter(|verdict| verdict.status == "False");
            outcome.news.extend(
                notable.map(|verdict| (verdict.reason != COMPLETED, verdict.reason, about(&verdict.message))),
            );
            let warnings = addon_status::warnings(report);
            outcome.warnings.extend(warnings.map(|(reason, advice)| (reason, about(&advice))));
        }
        outcome
    }

    /// Publishes the assignments, and returns the rest of the plan.
    fn plan(&self, addon: &Addon, defaults: Arc<Base>, placed: &[Placed<'_>], now: Timestamp) -> Plan {
        let (Shared { hub, caches, plans, flags, .. }, name, uid) =
            (&*self.shared, &addon.metadata.name, &addon.metadata.uid);
        let keys = caches.wiring.installs_of(name);
        let cached: Vec<_> =
            keys.iter().filter_map(|key| Some((key.namespace(), caches.installs.get(key)?))).collect();
        let before = plans
            .lock()
            .get(name)
            .filter(|(planned, _)| planned == uid)
            .map(|(_, plan)| plan.clone())
            .unwrap_or_default();
        let mut plan = Fleet {
            defaults,
            placements: addon.uses_placements().then_some(placed),
            installs: &cached.iter().map(|(cluster, install)| (*cluster, &install.summary)).collect(),
            can_install: &|cluster| {
                caches.clusters.get(&Key::new("", cluster)).is_some_and(|cluster| !cluster.is_deleted)
            },
            before: &before,
            grace: hub.grace_period(flags.addon_uninstall_grace_period),
            now,
        }
        .plan();

        let assignments: Arc<Assignments> = Arc::new(std::mem::take(&mut plan.assignments));
        plans.lock().insert(name.clone(), (uid.clone(), assignments.clone()));
        let mut changed: Vec<_> = assignments
            .iter()
            .filter(|(cluster, now)| is_news(before.get(*cluster).map(|it| &it.assignment), &now.assignment))
            .map(|(cluster, _)| cluster)
            .collect();
        changed.sort();
        // The first plan after a start mostly confirms what is there.
        let priority = if before.is_empty() { Priority::Backlog } else { Priority::Fresh };
        changed
            .into_iter()
            .for_each(|cluster| caches.wiring.installs.queue.add(&Key::new(cluster, name), priority));
        plan
    }

    async fn store(
        &self,
        key: &Key,
        addon: &Addon,
        Outcome { status, news, warnings, .. }: Outcome,
    ) -> Result<Next, Failure> {
        let (events, resource) = (&self.shared.hub.events, kinds::addons());
        let subject = Subject { resource: &resource, key, uid: &addon.metadata.uid };
        let (warned, written) = {
            let mut memories = self.memories.lock();
            let memory = memories.entry(key.clone()).or_default();
            (std::mem::replace(&mut memory.warned, warnings.clone()), memory.written)
        };
        warnings
            .iter()
            .filter(|warning| !warned.contains(warning))
            .for_each(|(reason, message)| events.warning(&subject, reason, message));
        if status == addon.status {
            return Ok(Next::OnChange);
        }
        let early = written.and_then(|written| COUNT_INTERVAL.checked_sub(written.elapsed()));
        if let Some(wait) = early.filter(|_| without_messages(&status) == without_messages(&addon.status)) {
            return Ok(Next::After(wait));
        }
        let status = json!({
            "defaultConfigReferences": list_or_null(&status.default_config_references),
            "installProgressions": list_or_null(&status.install_progressions),
        });
        self.shared.caches.addons.patch_status(key, &addon.metadata.resource_version, status).await?;
        self.memories.lock().entry(key.clone()).or_default().written = Some(Instant::now());
        for (is_warning, reason, message) in news {
            if is_warning {
                events.warning(&subject, reason, &message)
            } else {
                events.normal(&subject, reason, &message)
            }
        }
        Ok(Next::OnChange)
    }
}

/// That a grant has been used is no news to the cluster that used it.
fn is_news(before: Option<&Assignment>, now: &Assignment) -> bool {
    match (before, now) {
        (
            Some(Assignment::Configure { turn: Turn::Admit, base: earlier, own: had, .. }),
            Assignment::Configure { turn: Turn::Current, base, own, .. },
        ) => earlier != base || had != own,
        _ => before != Some(now),
    }
}

fn without_messages(status: &ClusterManagementAddOnStatus) -> ClusterManagementAddOnStatus {
    let mut status = status.clone();
    status
        .install_progressions
        .iter_mut()
        .flat_map(|it| &mut it.conditions)
        .for_each(|condition| condition.message.clear());
    status
}

/// In a merge patch, null removes the field.
pub(crate) fn list_or_null<T: serde::Serialize>(list: &[T]) -> Value {
    if list.is_empty() { Value::Null } else { json!(list) }
}
