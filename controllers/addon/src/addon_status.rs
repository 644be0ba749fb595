//! A ClusterManagementAddOn's status. Pure.

use fleetwright_apis::addon::v1beta1::{
    ClusterManagementAddOnStatus, ConfigSpecHash, DefaultConfigReference, InstallConfigReference,
    InstallProgression, PlacementStrategy,
};
use jiff::Timestamp;

use crate::{
    configs::{self, ConfigId, Wanted},
    objects::Addon,
    plan::{Base, Report},
    progressing::{COMPLETED, PROGRESSING},
    rollout::Decision,
    verdict::Verdict,
};

/// Resolves the two layers that an add-on itself names.
pub(crate) struct Layers<'a> {
    pub(crate) addon: &'a Addon,
    /// The hash of a template or deployment config, if it exists.
    pub(crate) hash_of: &'a dyn Fn(&ConfigId) -> Option<String>,
}

impl Layers<'_> {
    /// In the order written.
    pub(crate) fn defaults(&self) -> Vec<Wanted> {
        let stored = self.addon.status.default_config_references.iter();
        self.hashed(
            ConfigId::layer(&self.addon.spec.default_configs),
            stored.map(|it| (&*it.group, &*it.resource, &it.desired_config)),
        )
    }

    pub(crate) fn of(&self, placement: &PlacementStrategy) -> Vec<Wanted> {
        let own = ConfigId::layer(&placement.configs).into_iter().map(|id| Wanted { id, hash: None });
        let ids = configs::overlay(&self.defaults(), own).into_iter().map(|wanted| wanted.id).collect();
        let stored = progression(&self.addon.status, placement).map_or(&[][..], |it| &it.config_references);
        self.hashed(ids, stored.iter().map(|it| (&*it.group, &*it.resource, &it.desired_config)))
    }

    /// Any hash that is not ours to compute is written by the add-on's own controller, and is kept.
    fn hashed<'s>(
        &self,
        ids: Vec<ConfigId>,
        stored: impl Iterator<Item = (&'s str, &'s str, &'s Option<ConfigSpecHash>)> + Clone,
    ) -> Vec<Wanted> {
        let written = |id: &ConfigId| {
            let mut all = stored
                .clone()
                .filter_map(|(group, resource, desired)| Some((group, resource, desired.as_ref()?)));
            all.find(|(group, resource, desired)| ConfigId::new(group, resource, desired) == *id)
                .map(|(.., desired)| desired.spec_hash.clone())
        };
        let hash = |id: &ConfigId| if self.is_ours(id) { (self.hash_of)(id) } else { written(id) };
        ids.into_iter().map(|id| Wanted { hash: Some(hash(&id).unwrap_or_default()), id }).collect()
    }

    fn is_ours(&self, id: &ConfigId) -> bool {
        self.addon.is_template() && id.is_built_in()
    }

    /// Why the first of `configs` that we cannot find is missing.
    pub(crate) fn missing(&self, configs: &[Wanted]) -> Option<String> {
        configs
            .iter()
            .find(|it| self.is_ours(&it.id) && it.hash.as_deref() == Some(""))
            .map(|it| it.id.missing())
    }
}

fn desired(Wanted { id, hash }: &Wanted) -> Option<ConfigSpecHash> {
    Some(id.with_hash(hash.as_deref().unwrap_or("")))
}

fn progression<'a>(
    status: &'a ClusterManagementAddOnStatus,
    placement: &PlacementStrategy,
) -> Option<&'a InstallProgression> {
    status
        .install_progressions
        .iter()
        .find(|it| it.namespace == placement.namespace && it.name == placement.name)
}

pub(crate) fn default_references(defaults: &[Wanted]) -> Vec<DefaultConfigReference> {
    let reference = |it: &Wanted| DefaultConfigReference {
        group: it.id.group.clone(),
        resource: it.id.resource.clone(),
        desired_config: desired(it),
    };
    defaults.iter().map(reference).collect()
}

/// The entry of one placement, and those of its conditions that have just changed.
pub(crate) fn next_progression(
    layers: &Layers<'_>,
    (placement, base): (&PlacementStrategy, &Base),
    report: &Report,
    now: Timestamp,
) -> (InstallProgression, Vec<Verdict>) {
    let before = progression(&layers.addon.status, placement).cloned().unwrap_or_default();
    let earlier = |wanted: &Wanted| {
        let is_it = |it: &&InstallConfigReference| {
            it.desired_config
                .as_ref()
                .is_some_and(|found| ConfigId::new(&it.group, &it.resource, found) == wanted.id)
        };
        before.config_references.iter().find(is_it)
    };
    // A new referent starts the entry afresh.
    let goes_on = base.configs.iter().all(|wanted| earlier(wanted).is_some());
    let progress = progress(report);
    let reference = |wanted: &Wanted| {
        let mut reference = earlier(wanted).filter(|_| goes_on).cloned().unwrap_or_default();
        (reference.group, reference.resource, reference.desired_config) =
            (wanted.id.group.clone(), wanted.id.resource.clone(), desired(wanted));
        if progress.reason == COMPLETED {
            (reference.last_applied_config, reference.last_known_good_config) =
                (desired(wanted), desired(wanted));
        }
        reference
    };
    let config_references = base.configs.iter().map(reference).collect();
    let found = layers.missing(&base.configs).map_or(Verdict::remove("Configured"), |why| {
        Verdict::new("Configured", "False", "ConfigNotFound", why)
    });
    let mut conditions = if goes_on { before.conditions.clone() } else { Vec::new() };
    let changed = [progress, found].into_iter().filter(|verdict| verdict.set(&mut conditions, now)).collect();
    (
        InstallProgression {
            namespace: placement.namespace.clone(),
            name: placement.name.clone(),
            config_references,
            conditions,
        },
        changed,
    )
}

fn progress(Report { selected, members, outcome, .. }: &Report) -> Verdict {
    match outcome {
        Ok(decision) => summary(*selected, *members, decision),
        Err((reason, message)) => Verdict::new(PROGRESSING, "False", reason, message),
    }
}

pub(crate) fn summary(selected: usize, members: usize, decision: &Decision) -> Verdict {
    let message = |count: usize, state: &str| {
        let (failed, timed_out) = (decision.failed, decision.timed_out);
        format!(
            "selected clusters {selected}. configured addons {count}/{members} {state}, {failed} failed {timed_out} timeout."
        )
    };
    if decision.done == members && members > 0 {
        Verdict::new(PROGRESSING, "False", COMPLETED, message(decision.done, "completed with no errors"))
    } else {
        Verdict::new(
            PROGRESSING,
            "True",
            PROGRESSING,
            message(decision.done + decision.progressing, "progressing..."),
        )
    }
}

/// What needs attention, but has no place in the placement's summary: the reason and message of each Event.
pub(crate) fn warnings(report: &Report) -> impl Iterator<Item = (&'static str, String)> {
    let halted = report.outcome.as_ref().is_ok_and(|decision| decision.is_halted).then(|| {
        "too many clusters have failed or timed out, so the rest wait; see their ManagedClusterAddOns"
            .to_owned()
    });
    let blocked = report.waits_for.as_ref().map(|cluster| {
        format!(
            "later groups wait for cluster {cluster:?}, whose ManagedCluster is missing or being deleted, or whose \
             ManagedClusterAddOn is; restore it, let the deletion finish, or take it out of the Placement"
        )
    });
    let relapsed = report.relapsed.as_ref().map(|cluster| {
        format!("cluster {cluster:?} has failed since it completed, and others may have; see the ManagedClusterAddOns")
    });
    let undecided = report.lacks_decisions.then(|| {
        "clusters wait until its decisions add up to its status.numberOfSelectedClusters; if that lasts, check the placement controller".to_owned()
    });
    let ignored = report.ignored.as_ref().map(|what| format!("rolloutStrategy: {what}"));
    [
        ("RolloutHalted", halted),
        ("RolloutBlocked", undecided.or(blocked)),
        ("ClusterFailed", relapsed),
        ("SettingIgnored", ignored),
    ]
    .into_iter()
    .filter_map(|(reason, message)| Some((reason, message?)))
}
