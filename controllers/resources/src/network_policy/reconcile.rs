//! One pass over one Service: observe, plan, write, and tell what is in the way.

use std::{collections::HashMap, sync::Arc, time::Duration};

use fleetwright_apply::json;
use fleetwright_runtime::{
    Key,
    client::{ApiError, RawObject, Resource, Rest, Write},
    events::{Recorder, Subject},
    fight::Repairs,
    links::digest,
    runner::{Failure, Next, Reconciler},
};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::time::Instant;

use super::{
    annotations::PREFIX,
    caches::{self, Caches},
    confirm::confirm_unwanted,
    observed::{Existing, SERVICE_NAME, SERVICE_NAMESPACE, SPEC_FIELDS, Service},
    plan::{Obstacle, Plan, Step, plan},
    settings::Settings,
    wanted::{Policy, Wanted, wanted},
};

const DESCRIPTION: &str = "gardener.cloud/description";
/// Per pass and sort, since one cause may stand in the way of hundreds of policies.
const MOST_WARNINGS: usize = 5;

/// The reason and message of an Event.
type Warning = (&'static str, String);

pub(super) struct Policies {
    rest: Rest,
    caches: Caches,
    settings: Arc<Settings>,
    events: Recorder,
    memory: Mutex<HashMap<Key, Memory>>,
}

/// Of one Service that exists.
#[derive(Default)]
struct Memory {
    /// A digest of the policies that the last pass left in place. To write those again is a repair.
    achieved: Option<u64>,
    repairs: Option<Repairs>,
    /// A digest of the last warnings, which are not repeated.
    told: u64,
}

impl Reconciler for Policies {
    async fn reconcile(&self, key: &Key) -> Result<Next, Failure> {
        self.caches.synced(key.namespace()).await.map_err(Failure::Transient)?;
        let cached = self.caches.services.get(key);
        let service = cached.as_deref();
        let (wanted, mut warnings) = match (service, self.caches.namespace(key.namespace())) {
            // The watch on namespaces is behind, and wakes the Service when it catches up.
            (Some(_), None) => return Ok(Next::OnChange),
            (Some(service), Some(namespace)) if self.settings.serves(&namespace.labels) => {
                (wanted(key, service, &self.caches.surroundings(key, service)), malformed(service))
            }
            _ => Default::default(),
        };
        let present = self.caches.present(key, &wanted);
        let plan = plan(key, &wanted, &present, &self.settings.limit);
        self.caches.wait_for_obstacles(key, &plan);
        warnings.extend(self.obstacles(&wanted, &plan));

        let Some(service) = service else {
            self.memory.lock().remove(key);
            return self.execute(key, None, &plan).await.map(|()| Next::OnChange);
        };
        let specs: Vec<_> = wanted.policies.iter().map(|(key, policy)| (key, policy.digest)).collect();
        let goal = digest((&service.uid, specs));
        if let Some(pause) = self.pause(key, goal, &plan) {
            warnings.push(fight(&plan));
            self.tell(key, service, &warnings);
            return Ok(Next::After(pause));
        }
        self.tell(key, service, &warnings);
        self.execute(key, Some(service), &plan).await?;
        if self.record(key, goal, &plan) {
            shortened(&wanted).for_each(|warning| self.warn(key, service, &warning));
        }
        Ok(Next::OnChange)
    }
}

impl Policies {
    pub(super) fn new(rest: Rest, caches: Caches, settings: Arc<Settings>, events: Recorder) -> Self {
        Self { rest, caches, settings, events, memory: Mutex::default() }
    }

    /// One step that fails does not keep the others from being taken.
    async fn execute(&self, key: &Key, service: Option<&Service>, plan: &Plan<'_>) -> Result<(), Failure> {
        let deletions = plan.steps.iter().filter(|(_, step)| matches!(step, Step::Delete(_)));
        let unwanted = Vec::from_iter(deletions.map(|(policy, _)| *policy));
        if !unwanted.is_empty() {
            confirm_unwanted(&self.rest, &self.settings, key, service, &unwanted).await?;
        }
        let mut outcome = Ok(());
        for (policy, step) in &plan.steps {
            match self.take(key, policy, step).await {
                Ok(()) => {}
                Err(error) if is_overtaken(&error) => outcome = outcome.and(Err(Failure::Stale)),
                Err(_) if matches!(outcome, Err(Failure::Transient(_))) => {}
                Err(error) => {
                    outcome = Err(Failure::Transient(format!("cannot write policy {policy}: {error}")))
                }
            }
        }
        if let (Err(Failure::Transient(message)), Some(service)) = (&outcome, service) {
            self.warn(key, service, &("PolicyNotWritten", message.clone()));
        }
        outcome
    }

    async fn take(&self, service: &Key, key: &Key, step: &Step<'_>) -> Result<(), ApiError> {
        self.caches.policies.progress().settled(key.namespace()).await?;
        match step {
            Step::Create(policy) => {
                self.caches.policies.create(key, &manifest(service, key, policy)).await?;
                tracing::debug!("created policy {key}");
            }
            Step::Update(policy, existing) => {
                self.update(key, policy, existing).await?;
                tracing::info!("updated policy {key}");
            }
            Step::Delete(existing) => {
                let object = RawObject::identified(key, &existing.uid, &existing.version.0);
                self.rest.delete(&caches::policies(), &object, None).await?;
                existing.mark_deleted();
                tracing::info!("deleted policy {key}");
            }
        }
        Ok(())
    }

    /// Reads the policy whole, since a merge patch cannot drop labels from a selector without naming them.
    async fn update(&self, key: &Key, policy: &Policy, existing: &Existing) -> Result<(), ApiError> {
        // If it has gone, the watch is about to say so.
        let Some(live) = self.rest.get(&caches::policies(), key).await? else { return Ok(()) };
        let mut object: Value = live.parse()?;
        for field in SPEC_FIELDS {
            json::set(&mut object, &["spec", field], &policy.spec[field]);
        }
        json::set(
            &mut object,
            &["metadata", "annotations", DESCRIPTION],
            &policy.description.as_str().into(),
        );
        // Only at the version that we saw is it known to be ours.
        json::set(&mut object, &["metadata", "resourceVersion"], &existing.version.0.as_str().into());
        let ticket = self.caches.policies.before_write(key);
        let written = self.rest.replace(&caches::policies(), key, &object, Write::Store).await?;
        self.caches.policies.written(ticket, &written);
        Ok(())
    }

    /// How long to hold back, if `plan` is one more of many repairs.
    fn pause(&self, key: &Key, goal: u64, plan: &Plan<'_>) -> Option<Duration> {
        let memory = self.memory.lock();
        let memory = memory.get(key).filter(|it| it.achieved == Some(goal) && !plan.steps.is_empty())?;
        memory.repairs.as_ref()?.pause(Instant::now())
    }

    /// Notes that `plan` was carried out, and says whether it wrote anything new.
    fn record(&self, key: &Key, goal: u64, plan: &Plan<'_>) -> bool {
        let (mut memory, now) = (self.memory.lock(), Instant::now());
        let memory = memory.entry(key.clone()).or_default();
        let (is_new, wrote) = (memory.achieved.replace(goal) != Some(goal), !plan.steps.is_empty());
        if wrote && !is_new {
            memory.repairs.get_or_insert_with(|| Repairs::new(now)).record(now);
        }
        wrote && is_new
    }

    fn tell(&self, key: &Key, service: &Service, warnings: &[Warning]) {
        let now = digest((&service.uid, warnings));
        let before = std::mem::replace(&mut self.memory.lock().entry(key.clone()).or_default().told, now);
        for warning in warnings.iter().filter(|_| before != now) {
            tracing::warn!("{}", warning.1);
            self.warn(key, service, warning);
        }
    }

    fn warn(&self, key: &Key, service: &Service, (reason, message): &Warning) {
        let subject = Subject { resource: &Resource::services(), key, uid: &service.uid };
        self.events.warning(&subject, reason, message);
    }

    fn obstacles(&self, wanted: &Wanted, plan: &Plan<'_>) -> Vec<Warning> {
        let blocked = plan.obstacles.iter().filter_map(|(policy, obstacle)| {
            let (reason, why) = match obstacle {
                Obstacle::Taken(Some(owner)) => (
                    "PolicyNameTaken",
                    format!("Service {owner} has one of that name; rename either Service"),
                ),
                Obstacle::Taken(None) => (
                    "PolicyNameTaken",
                    format!(
                        "one of that name exists; delete it, or hand it over with the labels {SERVICE_NAME} \
                         and {SERVICE_NAMESPACE}"
                    ),
                ),
                // Terminating, which needs no remedy.
                Obstacle::ClosedNamespace if self.caches.namespace(policy.namespace()).is_some() => {
                    return None;
                }
                Obstacle::ClosedNamespace => {
                    ("NamespaceUnavailable", "its namespace does not exist".to_owned())
                }
                Obstacle::OutsideLimit => (
                    "NamespaceUnavailable",
                    "its namespace is not in --managed-resource-target-namespaces or --watch-namespaces"
                        .to_owned(),
                ),
            };
            Some((reason, format!("policy {policy} is not written: {why}")))
        });
        let ambiguous = wanted.ambiguous.iter().map(|policy| {
            let why = "only the first is written; rename a group or a namespace";
            ("PolicyNameTaken", format!("two policies of this Service would be named {policy}, and {why}"))
        });
        ambiguous.chain(blocked).take(MOST_WARNINGS).collect()
    }
}

/// The cluster has moved on since the plan was made, and a watch will tell how.
fn is_overtaken(error: &ApiError) -> bool {
    let is_closing =
        error.status().is_some_and(|it| it.code == 403 && it.message.contains("being terminated"));
    error.is_conflict() || error.is_not_found() || is_closing
}

fn manifest(service: &Key, key: &Key, policy: &Policy) -> Value {
    json!({
        "apiVersion": "networking.k8s.io/v1",
        "kind": "NetworkPolicy",
        "metadata": {
            "namespace": key.namespace(),
            "name": key.name(),
            "labels": {SERVICE_NAME: service.name(), SERVICE_NAMESPACE: service.namespace()},
            "annotations": {DESCRIPTION: policy.description},
        },
        "spec": policy.spec,
    })
}

fn malformed(service: &Service) -> Vec<Warning> {
    let warning = |what| {
        ("InvalidAnnotation", format!("{what}. No policy of this Service is deleted until that is fixed"))
    };
    service.annotations.malformed.iter().take(MOST_WARNINGS).map(warning).collect()
}

fn shortened(wanted: &Wanted) -> impl Iterator<Item = Warning> {
    wanted.shortened.iter().take(MOST_WARNINGS).map(|(long, short)| {
        (
            "LabelShortened",
            format!("{long} is too long for a label, so label clients {PREFIX}{short}=allowed"),
        )
    })
}

fn fight(plan: &Plan<'_>) -> Warning {
    let rival = plan.steps.iter().find_map(|(_, step)| match step {
        Step::Update(_, existing) | Step::Delete(existing) => {
            Some(&existing.rival.0).filter(|it| !it.is_empty())
        }
        Step::Create(_) => None,
    });
    let who = rival.map_or_else(|| "something".to_owned(), |manager| format!("field manager {manager:?}"));
    ("PolicyContested", format!("{who} keeps changing this Service's policies, so repairs are slowed down"))
}
