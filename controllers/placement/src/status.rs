//! What a Placement's conditions and Events say. Pure.

use fleetwright_runtime::verdict::{self, Verdict};
use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;

use crate::{choice::Choice, rules::Rules};

pub(crate) const MISCONFIGURED: &str = "PlacementMisconfigured";
pub(crate) const SATISFIED: &str = "PlacementSatisfied";
const UNREADABLE: &str = "UnreadableClusters";
const FOREIGN: &str = "ForeignDecisions";
const NAMES_SHOWN: usize = 5;

pub(crate) fn misconfigured(why: &str) -> [Verdict; 2] {
    [
        Verdict::new(MISCONFIGURED, "True", "Misconfigured", why),
        Verdict::new(
            SATISFIED,
            "False",
            "Misconfigured",
            "Its decisions stay as they are until it is corrected",
        ),
    ]
}

pub(crate) fn well_configured() -> Verdict {
    Verdict::new(MISCONFIGURED, "False", "Succeedconfigured", "The spec is valid and supported")
}

/// `bound` counts the sets that are bound to its namespace, and `usable` those of them that it may use.
pub(crate) fn satisfied(rules: &Rules, bound: usize, usable: usize, choice: &Choice<'_>) -> Verdict {
    let (selected, tainted) = (choice.selected.len(), choice.tainted);
    let taints = if tainted == 0 { String::new() } else { format!("; {tainted} kept out by taints") };
    let (reason, message) = match rules.number {
        _ if bound == 0 => (
            "NoManagedClusterSetBindings",
            "No ManagedClusterSet is bound to this namespace; create a set, and a ManagedClusterSetBinding here"
                .to_owned(),
        ),
        _ if usable == 0 => (
            "NoIntersection",
            "No set of spec.clusterSets is bound to this namespace; create a ManagedClusterSetBinding".to_owned(),
        ),
        _ if choice.members == 0 => (
            "AllManagedClusterSetsEmpty",
            "Its ManagedClusterSets have no clusters; label some as the sets' selectors ask".to_owned(),
        ),
        Some(0) => ("NoManagedClusterMatched", "spec.numberOfClusters is 0".to_owned()),
        _ if selected == 0 => {
            ("NoManagedClusterMatched", format!("No cluster passes its predicates and tolerations{taints}"))
        }
        Some(number) if selected < number => (
            "NotAllDecisionsScheduled",
            format!("Only {selected} of {number} clusters pass its predicates and tolerations{taints}"),
        ),
        _ => return Verdict::new(SATISFIED, "True", "AllDecisionsScheduled", "It has the clusters it asks for"),
    };
    Verdict::new(SATISFIED, "False", reason, message)
}

pub(crate) fn unwritten(why: &str) -> Verdict {
    Verdict::new(SATISFIED, "False", "NotAllDecisionsScheduled", why)
}

pub(crate) fn unreadable(choice: &Choice<'_>) -> Verdict {
    let clusters = choice.selected.iter().filter(|it| it.traits.is_none()).map(|it| it.name.as_str());
    let say = |names| format!("Kept, since their taints or claims cannot be read; correct those of {names}");
    some_of(clusters)
        .map_or(Verdict::remove(UNREADABLE), |it| Verdict::new(UNREADABLE, "True", UNREADABLE, say(it)))
}

pub(crate) fn foreign<'a>(decisions: impl Iterator<Item = &'a str>) -> Verdict {
    let say =
        |names| format!("Consumers also read decisions that it does not own; delete or relabel {names}");
    some_of(decisions).map_or(Verdict::remove(FOREIGN), |it| Verdict::new(FOREIGN, "True", FOREIGN, say(it)))
}

/// The first few, and how many more there are.
pub(crate) fn some_of<'a>(mut names: impl Iterator<Item = &'a str>) -> Option<String> {
    let shown = Vec::from_iter(names.by_ref().take(NAMES_SHOWN)).join(", ");
    match names.count() {
        0 => Some(shown).filter(|it| !it.is_empty()),
        more => Some(format!("{shown} and {more} more")),
    }
}

/// Whether somebody should act on it.
pub(crate) fn is_trouble(verdict: &Verdict) -> bool {
    match verdict.kind {
        SATISFIED => verdict.status == "False" && verdict.reason != "Misconfigured",
        _ => verdict.status == "True",
    }
}

/// Like [`Verdict::set`]. If the reason says it all, another controller's words for it are not worth a write.
pub(crate) fn record(
    verdict: &Verdict,
    reason_says_all: bool,
    conditions: &mut Vec<Condition>,
    now: Timestamp,
) -> bool {
    let agrees = |stored: &Condition| stored.status == verdict.status && stored.reason == verdict.reason;
    !(reason_says_all && verdict::find(conditions, verdict.kind).is_some_and(agrees))
        && verdict.set(conditions, now)
}
