//! Keeps one provider's release applied.
//!
//! ```text
//! Order ─compose─▶ Bundle ─▶ rehearse ─▶ record the intent ─▶ apply ─▶ prune ─▶ record the result
//! ```

mod applying;
mod certificates;
mod compose;
mod record;
mod removal;
mod restart;

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
    time::Duration,
};

pub(crate) use compose::Order;
use fleetwright_apply::{
    json,
    target::{Managed, Marks, Target},
};
use fleetwright_runtime::{
    FIELD_MANAGER,
    client::Resource,
    links::{Topic, digest},
};
pub(crate) use record::{RECORD, Record};
pub(crate) use removal::remove;
use serde_json::json;
use time::OffsetDateTime;

use self::{applying::Job, record::Entry};
use crate::{
    inputs::Scope,
    pass::Pass,
    preflight,
    provider::{Fault, Provider},
};

pub(crate) const INSTALL_FAILED: &str = "InstallFailed";
/// Annotation on an applied object: the CAPIProvider that it belongs to.
const OWNER: &str = "fleetwright.dev/provider";
const CLUSTERCTL_LABEL: &str = "clusterctl.cluster.x-k8s.io";
const PROVIDER_LABEL: &str = "cluster.x-k8s.io/provider";

pub(crate) fn marks() -> Marks {
    Marks {
        label: (CLUSTERCTL_LABEL, String::new()),
        owner_annotation: OWNER,
        is_kept: |_| false,
        our_managers: &[FIELD_MANAGER],
    }
}

/// What is remembered of a provider's objects between passes.
#[derive(Default)]
pub(crate) struct Installed {
    objects: HashMap<Topic, Managed>,
    /// Those that another provider holds, and that have been reported.
    shared: HashSet<Topic>,
    settled: Option<Settled>,
}

/// What the last pass that applied everything found.
struct Settled {
    /// Of its order, and of the record that it left.
    inputs: u64,
    contract: String,
    renew_at: Option<OffsetDateTime>,
}

pub(crate) struct Outcome {
    pub(crate) contract: String,
    pub(crate) come_back_in: Option<Duration>,
    /// The release is applied, but something of the last one could not be deleted.
    pub(crate) leftover: Option<Fault>,
}

impl Installed {
    /// Starts to manage the object of `entry`, unless it already is.
    fn object(&mut self, target: &Target, resource: &Arc<Resource>, entry: &Entry) -> &mut Managed {
        let (topic, key) = (entry.reference().topic(), entry.reference().key());
        let known =
            self.objects.remove(&topic).filter(|it| it.reference().api_version == resource.api_version());
        self.objects.entry(topic).or_insert(known.unwrap_or_else(|| target.manage(resource, key, true)))
    }
}

impl Settled {
    fn outcome(&self) -> Outcome {
        let come_back_in =
            self.renew_at.map(|at| (at - OffsetDateTime::now_utc()).try_into().unwrap_or_default());
        Outcome { contract: self.contract.clone(), come_back_in, leftover: None }
    }
}

/// Makes no request if nothing has changed since the last call.
pub(crate) async fn keep(
    pass: &mut Pass<'_>,
    scope: &Scope<'_>,
    order: &Order<'_>,
    installed: &mut Installed,
) -> Result<Outcome, Fault> {
    let (providers, provider) = (pass.providers, order.provider);
    let inputs = |pass: &Pass<'_>| digest((order.digest(), json::annotation(&pass.object, RECORD)));
    if let Some(settled) = installed.settled.as_ref().filter(|it| it.inputs == inputs(pass))
        && settled.renew_at.is_none_or(|at| OffsetDateTime::now_utc() < at)
        && installed.objects.values().all(|object| providers.target.is_settled(object))
    {
        return Ok(settled.outcome());
    }
    installed.settled = None;

    let (release, before) = (providers.releases.load(scope, order.located).await?, Record::of(&pass.object));
    let (version, contract) = (&*order.located.version, release.contract);
    if !["", version].contains(&provider.installed_version()) {
        preflight::check_upgrade(provider, version, &contract, &providers.triggers.peers_of(pass.key))?;
    }
    let bundle = compose::bundle(providers, order, release.components, &before).await?;
    let entries = Vec::from_iter(bundle.wanted.iter().map(|it| it.entry.clone()));
    let stale = before.without(&entries);
    providers
        .triggers
        .objects
        .set(pass.key, entries.iter().chain(&stale).map(|entry| entry.reference().topic()));

    let is_change = before.checksum != bundle.checksum;
    if is_change {
        if !provider.installed_version().is_empty() {
            Job { pass, installed, before: &before, is_change }.rehearse(&bundle).await?;
        }
        // A duplicate may have begun while this one was downloading.
        let latest = Provider { object: pass.object.clone(), ..provider.clone() };
        preflight::check_unique(&latest, &providers.triggers.peers_of(pass.key))?;
        record(pass, &before.intending(&entries)).await?;
    }
    Job { pass, installed, before: &before, is_change }.apply(&bundle).await?;
    let (left, obstacle) = removal::prune(pass, installed, stale, &bundle.certificate_secrets).await;
    let is_whole = left.is_empty();
    record(pass, &Record { checksum: bundle.checksum, objects: [entries, left].concat() }).await?;

    let settled = Settled { inputs: inputs(pass), contract, renew_at: bundle.renew_at };
    let outcome =
        Outcome { leftover: obstacle.and_then(removal::Obstacle::into_failure), ..settled.outcome() };
    installed.settled = is_whole.then_some(settled);
    Ok(outcome)
}

async fn record(pass: &mut Pass<'_>, record: &Record) -> Result<(), Fault> {
    let text = record.to_text();
    if json::annotation(&pass.object, RECORD) == text {
        return Ok(());
    }
    pass.patch(json!({"metadata": {"annotations": {RECORD: text}}})).await
}
