//! Carries out a plan.

use fleetwright_apply::json;
use fleetwright_runtime::{
    Key,
    client::{ApiError, RawObject, Write},
    runner::Priority,
};
use serde_json::{Value, json};

use super::{
    Delivery, Failed, Plan, status,
    step::{Step, Wanted},
    work::{Work, is_addon},
};

enum Stop {
    /// The cache is behind.
    Stale,
    Error(ApiError),
}

impl From<ApiError> for Stop {
    fn from(error: ApiError) -> Self {
        // None of these says anything about the work, so none may fail a rollout.
        let is_passing = matches!(error, ApiError::NotLeader | ApiError::Timeout | ApiError::Unreachable(_))
            || matches!(error.code(), Some(409 | 429));
        if is_passing { Self::Stale } else { Self::Error(error) }
    }
}

impl Delivery {
    /// Stops at the first step that fails.
    pub(crate) async fn execute(&self, plan: Plan) -> Result<(), Failed> {
        for step in &plan.steps {
            let done = match step {
                Step::Create(wanted) => self.write(&plan.addon, wanted, None).await,
                Step::Update(wanted, live) => self.write(&plan.addon, wanted, Some(live)).await,
                Step::Delete(work) => self.delete(work).await,
            };
            match done {
                Ok(()) => {}
                Err(Stop::Stale) => return Err(Failed::Stale),
                Err(Stop::Error(error)) => {
                    let message = format!("failed to apply manifestWork: {}: {error}", step.key());
                    let verdict = status::failed(step.side(), &message);
                    let refusal = Box::new((step.digest(), verdict.clone()));
                    self.remember(&plan.addon, |memory| memory.refusal = Some(refusal));
                    return Err(Failed::Refused(verdict));
                }
            }
        }
        // The status still shows the refusal, and our own writes wake nobody.
        if plan.has_steps() && self.remember(&plan.addon, |memory| memory.refusal.take()).is_some() {
            (self.wake)(&plan.addon, Priority::Fresh);
        }
        Ok(())
    }

    async fn write(&self, addon: &Key, wanted: &Wanted, live: Option<&Work>) -> Result<(), Stop> {
        let ticket = self.cache.before_write(&wanted.key);
        let answer = match live {
            Some(live) if wanted.is_owner_of(live) => self.patch(wanted, &wanted.patch(&live.uid)).await?,
            Some(_) => self.adopt(addon, wanted, true).await?,
            None => match self.rest.create(&self.resource, &wanted.key, &wanted.object, Write::Store).await {
                Err(error) if error.is_conflict() => self.adopt(addon, wanted, false).await?,
                answer => answer?,
            },
        };
        let Some(stored) = self.cache.written(ticket, &answer) else { return Ok(()) };
        self.remember(addon, |memory| memory.note_write(wanted, &stored));
        // The plan expected the agent to answer, but the server found nothing new for it.
        let expected_news = live.is_none_or(|live| live.meaning != wanted.meaning);
        if expected_news && stored.applied.as_ref().is_some_and(|report| report.is_current) {
            (self.wake)(addon, Priority::Fresh);
        }
        Ok(())
    }

    /// Takes back a work that has lost our labels or its owner. This is rare, so it may read.
    async fn adopt(&self, addon: &Key, wanted: &Wanted, is_cached: bool) -> Result<RawObject, Stop> {
        let object = self.rest.get(&self.resource, &wanted.key).await?.ok_or(Stop::Stale)?;
        match Work::project(&object).filter(|work| work.role.side().is_some()) {
            Some(work) if work.addon != *addon => {
                let why =
                    format!("it belongs to ManagedClusterAddOn {}; rename one of the add-ons", work.addon);
                return Err(ApiError::Invalid(why).into());
            }
            Some(_) if !is_cached => return Err(Stop::Stale),
            _ => {}
        }
        let mut patch = wanted.patch(object.uid());
        patch["metadata"]["resourceVersion"] = json!(object.version());
        if wanted.owner.is_some() {
            let live: Value = object.parse()?;
            let others = json::owners(&live).iter().filter(|owner| !is_addon(owner));
            let owners = others.chain(json::owners(&wanted.object));
            patch["metadata"]["ownerReferences"] = owners.cloned().collect();
        }
        self.patch(wanted, &patch).await
    }

    /// The UID is the precondition: the agent's status writes would keep a version from ever matching.
    async fn patch(&self, wanted: &Wanted, patch: &Value) -> Result<RawObject, Stop> {
        self.rest.patch(&self.resource, &wanted.key, patch).await.map_err(|error| {
            let is_replaced = error.status().is_some_and(|status| status.message.contains("metadata.uid"));
            if is_replaced || error.is_not_found() { Stop::Stale } else { error.into() }
        })
    }

    async fn delete(&self, work: &Work) -> Result<(), Stop> {
        let object = RawObject::identified(&work.key, &work.uid, &work.version.0);
        Ok(self.rest.delete(&self.resource, &object, None).await?)
    }
}
