//! What the works say about their add-on.

use fleetwright_runtime::links::digest;

use super::{
    Works,
    feedback::Outcome,
    names::Side,
    work::{Report, Work},
};
use crate::{
    subject::Installation,
    verdict::{Verdict, find, is_true},
};

const AVAILABLE: &str = "Available";

/// A work as it will be once the steps are done.
#[derive(Clone, Copy)]
pub(super) struct Prospect<'a> {
    /// `None` if it is yet to be created, or must first finish terminating.
    pub(super) work: Option<&'a Work>,
    pub(super) hashes: u64,
    /// Its reports will be about an earlier generation.
    pub(super) is_changing: bool,
}

impl<'a> Prospect<'a> {
    pub(super) fn unchanged(work: &'a Work) -> Self {
        Self { work: Some(work).filter(|work| !work.is_terminating), hashes: work.hashes, is_changing: false }
    }

    fn applied(&self) -> Option<&'a Report> {
        self.work?.applied.as_ref()
    }

    fn available(&self) -> Option<&'a Report> {
        self.work?.available.as_ref()
    }

    /// Whether both reports are about the spec that it will have, and pass `test`.
    fn reports(&self, test: impl Fn(&Report) -> bool) -> bool {
        let passes = |report: Option<&Report>| report.is_some_and(|report| report.is_current && test(report));
        !self.is_changing && passes(self.applied()) && passes(self.available())
    }
}

pub(super) fn works(installation: &Installation<'_>, prospects: &[Prospect<'_>]) -> Works {
    let hashes = digest(installation.hashes);
    let mut unchanged = prospects.iter().filter(|prospect| !prospect.is_changing);
    if prospects.is_empty() {
        Works::None
    } else if installation.hashes.values().any(String::is_empty)
        || prospects.iter().any(|it| it.hashes != hashes)
    {
        Works::Mismatched
    } else if let Some(why) = unchanged.find_map(|prospect| prospect.work?.failure()) {
        Works::Failed(why)
    } else if prospects.iter().all(|prospect| prospect.reports(|report| report.holds == Some(true))) {
        let is_partial = |it: &Prospect<'_>| it.work.is_some_and(|work| work.outcome == Outcome::Partial);
        if prospects.iter().any(is_partial) { Works::PartlyReady } else { Works::Ready }
    } else {
        Works::NotReady
    }
}

pub(super) fn failed(side: Side, message: &str) -> Verdict {
    Verdict::new(side.condition(), "False", "ManifestWorkApplyFailed", message)
}

pub(super) fn nothing_to_apply(side: Side) -> Verdict {
    Verdict::new(side.condition(), "True", "AddonManifestApplied", "no manifest need to apply")
}

/// Follows the last reports, of whatever generation, so that an update does not make it flap.
pub(super) fn applied(
    installation: &Installation<'_>,
    side: Side,
    prospects: &[Prospect<'_>],
) -> Option<Verdict> {
    let kind = side.condition();
    let says =
        |holds| move |prospect: &Prospect<'_>| prospect.applied().is_some_and(|it| it.holds == Some(holds));
    if prospects.iter().any(says(false)) {
        Some(Verdict::new(
            kind,
            "False",
            "AddonManifestAppliedFailed",
            "failed to apply the manifests of addon",
        ))
    } else if !prospects.is_empty() && prospects.iter().all(says(true)) {
        Some(Verdict::new(
            kind,
            "True",
            "AddonManifestApplied",
            "manifests of addon are applied successfully",
        ))
    } else {
        let is_false =
            find(installation.conditions, kind).is_some_and(|condition| condition.status == "False");
        is_false.then(|| Verdict::remove(kind))
    }
}

pub(super) fn available(installation: &Installation<'_>, prospects: &[Prospect<'_>]) -> Option<Verdict> {
    let verdict = probe(installation.key.name(), prospects);
    // An add-on that was fine is not in doubt just because the agent has yet to see a change.
    let awaits_agent = prospects.iter().any(|prospect| !prospect.reports(|_| true));
    let stays = verdict.status == "Unknown" && awaits_agent && is_true(installation.conditions, AVAILABLE);
    (!stays).then_some(verdict)
}

fn probe(addon: &str, prospects: &[Prospect<'_>]) -> Verdict {
    let verdict = |status, reason, message: &str| Verdict::new(AVAILABLE, status, reason, message);
    if prospects.is_empty() {
        return verdict("Unknown", "WorkNotFound", "Addon manifestWork is not found");
    }
    if prospects.iter().any(|prospect| prospect.available().is_none_or(|report| report.holds.is_none())) {
        return verdict("Unknown", "WorkNotApplied", "Addon manifestWork is not applied yet");
    }
    if let Some(report) = prospects.iter().filter_map(Prospect::available).find(|it| it.holds == Some(false))
    {
        return verdict("False", "WorkNotApplied", &report.message);
    }
    match prospects.iter().filter_map(|prospect| Some(&prospect.work?.outcome)).max() {
        Some(Outcome::Open) => verdict("Unknown", "NoProbeResult", "Probe results are not returned"),
        Some(Outcome::Bad(why)) => {
            verdict("False", "ProbeUnavailable", &format!("Probe addon unavailable with err {why}"))
        }
        _ => verdict("True", "ProbeAvailable", &format!("{addon} add-on is available.")),
    }
}

pub(super) fn hosting_validity(hosting: Option<(&str, bool)>) -> Verdict {
    let kind = "HostingClusterValidity";
    let Some((host, is_valid)) = hosting else { return Verdict::remove(kind) };
    let (status, reason, not) = if is_valid {
        ("True", "HostingClusterValid", "")
    } else {
        ("False", "HostingClusterInvalid", "not ")
    };
    Verdict::new(kind, status, reason, format!("hosting cluster {host} is {not}a managed cluster of the hub"))
}
