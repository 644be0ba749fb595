//! Keeps one provider's release applied.
//!
//! ```text
//! Order ─render─▶ Draft ─▶ Bundle ─▶ rehearse ─▶ record the intent ─▶ apply ─▶ prune ─▶ record the result
//! Snapshot ─────────┘ (while there is no valid order)
//! ```

mod applying;
mod arguments;
mod bundle;
mod certificates;
mod draft;
mod order;
mod record;
mod removal;
mod restart;
mod snapshot;

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
    time::Duration,
};

use fleetwright_apply::{
    json,
    target::{Managed, Marks, Target},
};
use fleetwright_runtime::{
    FIELD_MANAGER,
    blocking::aside,
    client::Resource,
    links::{Topic, digest},
    text::lasting_words,
};
pub(crate) use order::Order;
pub(crate) use record::{RECORD, Record};
pub(crate) use removal::remove;
use serde_json::json;
use time::OffsetDateTime;

use self::{applying::Job, bundle::Bundle, draft::Draft, record::Entry, snapshot::Snapshot};
use crate::{
    inputs::Scope,
    pass::Pass,
    preflight,
    provider::{Fault, Provider, Retry},
};

pub(crate) const INSTALL_FAILED: &str = "InstallFailed";
/// Annotation on an applied object: the CAPIProvider that it belongs to.
const OWNER: &str = "fleetwright.dev/provider";
const CERT_MANAGER: &str = "cert-manager.io";
const INVENTORY_API: &str = "clusterctl.cluster.x-k8s.io/v1alpha3";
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
    /// The failure that is being retried: a digest of its lasting words, and how it was first put.
    failure: Option<(u64, Fault)>,
    /// This pass has seen to the objects, or tried to.
    pub(crate) was_kept: bool,
}

/// What the last pass that applied everything found.
#[derive(Default)]
struct Settled {
    /// A digest. `None` if it applied the snapshot.
    order: Option<u64>,
    /// A digest of the record that it left.
    record: u64,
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
    /// Unless the record or an object has changed since, or a certificate is due.
    fn still_settled(&self, pass: &Pass<'_>) -> Option<&Settled> {
        self.settled.as_ref().filter(|settled| {
            settled.record == digest(json::annotation(&pass.object, RECORD))
                && settled.renew_at.is_none_or(|at| OffsetDateTime::now_utc() < at)
                && self.objects.values().all(|object| pass.providers.target.is_settled(object))
        })
    }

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
    let result = follow(pass, scope, order, installed).await;
    // A refusal may quote the time, so a retry that fails alike keeps the words of the first attempt.
    let earlier = installed.failure.take();
    let steady = |fault: Fault| {
        if fault.retry != Retry::WithBackOff {
            return fault;
        }
        let gist = digest((order.digest(), fault.reason, lasting_words(&fault.message)));
        let failure = earlier.filter(|(said, _)| *said == gist).unwrap_or((gist, fault));
        installed.failure.insert(failure).1.clone()
    };
    match result {
        Ok(outcome) => Ok(Outcome { leftover: outcome.leftover.map(steady), ..outcome }),
        Err(fault) => Err(steady(fault)),
    }
}

async fn follow(
    pass: &mut Pass<'_>,
    scope: &Scope<'_>,
    order: &Order<'_>,
    installed: &mut Installed,
) -> Result<Outcome, Fault> {
    let (providers, provider) = (pass.providers, order.provider);
    if let Some(settled) = installed.still_settled(pass).filter(|it| it.order == Some(order.digest())) {
        let outcome = settled.outcome();
        installed.was_kept = true;
        return Ok(outcome);
    }
    let (release, before) = (providers.releases.load(scope, order.located).await?, Record::of(&pass.object));
    let (version, contract) = (&*order.located.version, release.contract);
    if !["", version].contains(&provider.installed_version()) {
        preflight::check_upgrade(provider, version, &contract, &providers.triggers.peers_of(pass.key))?;
    }
    let draft = Draft::render(providers, order, release.components, &before).await?;
    let (snapshot, draft) = aside(move || (Snapshot::of(&draft), draft)).await;
    let bundle = Bundle::new(providers, pass.key, draft, snapshot).await?;
    if before.checksum != bundle.checksum {
        if !provider.installed_version().is_empty() {
            Job { pass, installed, before: &before, bundle: &bundle }.rehearse().await?;
        }
        // A duplicate may have begun while this one was downloading.
        let latest = Provider { object: pass.object.clone(), ..provider.clone() };
        preflight::check_unique(&latest, &providers.triggers.peers_of(pass.key))?;
    }
    let settled = Settled { order: Some(order.digest()), contract, ..Settled::default() };
    enforce(pass, installed, &Record { label: provider.label(), ..before }, bundle, settled).await
}

/// Keeps what was last applied, unless [`keep`] has got that far in this pass. Returns when to come back.
pub(crate) async fn maintain(
    pass: &mut Pass<'_>,
    installed: &mut Installed,
) -> Result<Option<Duration>, Fault> {
    if installed.was_kept {
        return Ok(None);
    }
    if let Some(settled) = installed.still_settled(pass) {
        return Ok(settled.outcome().come_back_in);
    }
    let (before, key) = (Record::of(&pass.object), Snapshot::key(pass.key));
    if before.snapshot.is_empty() {
        return Ok(None);
    }
    let secret = pass.providers.hub.cluster.rest().get(&Resource::secrets(), &key).await;
    let secret = secret
        .map_err(|error| Fault::of_request(INSTALL_FAILED, &format!("read Secret \"{key}\""), &error))?;
    let checksum = before.snapshot.clone();
    let opened = aside(move || Snapshot::open(&secret?.parse().ok()?, &checksum)).await;
    // After a restore from a backup, its objects would name an owner that no longer exists.
    let is_own =
        |draft: &Draft| draft.metadata["ownerReferences"][0]["uid"] == pass.object["metadata"]["uid"];
    let Some((draft, snapshot)) = opened.filter(|(draft, _)| is_own(draft)) else {
        return Err(Fault::new(INSTALL_FAILED, format!("Secret \"{key}\" is missing or has been changed")));
    };
    let bundle = Bundle::new(pass.providers, pass.key, draft, Some(snapshot)).await?;
    let outcome = enforce(pass, installed, &before, bundle, Settled::default()).await?;
    outcome.leftover.map_or(Ok(outcome.come_back_in), Err)
}

async fn enforce(
    pass: &mut Pass<'_>,
    installed: &mut Installed,
    before: &Record,
    bundle: Bundle,
    settled: Settled,
) -> Result<Outcome, Fault> {
    (installed.settled, installed.was_kept) = (None, true);
    let entries = Vec::from_iter(bundle.wanted.iter().map(|it| it.entry.clone()));
    let stale = before.without(&entries);
    pass.providers
        .triggers
        .objects
        .set(pass.key, entries.iter().chain(&stale).map(|entry| entry.reference().topic()));
    if before.checksum != bundle.checksum {
        // Halfway to other objects, the old ones must not be put back.
        let snapshot =
            if before.snapshot == bundle.snapshot { before.snapshot.clone() } else { String::new() };
        record(pass, &Record { snapshot, ..before.intending(&entries) }).await?;
    }
    Job { pass, installed, before, bundle: &bundle }.apply().await?;
    let (left, obstacle) = removal::prune(pass, installed, stale, &bundle.certificate_secrets).await;
    let (is_whole, Bundle { checksum, snapshot, renew_at, .. }) = (left.is_empty(), bundle);
    record(
        pass,
        &Record { label: before.label.clone(), checksum, snapshot, objects: [entries, left].concat() },
    )
    .await?;

    let settled = Settled { record: digest(json::annotation(&pass.object, RECORD)), renew_at, ..settled };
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
