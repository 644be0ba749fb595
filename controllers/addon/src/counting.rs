//! How add-ons and installs are counted in the metrics. Only what is stored decides, so every replica agrees.

use fleetwright_runtime::metrics::{ConditionLabels, condition_labels, derived_labels};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;

use crate::{
    objects::{Addon, Install},
    progressing::{COMPLETED, FAILED, PROGRESSING, UNSUPPORTED},
    verdict,
};

const CONFIGURED: &str = "Configured";

/// `Progressing` is False both when all is well and when it has failed, hence the derived `Failed`.
pub(crate) fn of_install(install: &Install) -> [ConditionLabels; 4] {
    let conditions = &install.status.conditions;
    let reason = verdict::find(conditions, PROGRESSING).map(|it| it.reason.as_str());
    let [available, configured, progressing] =
        ["Available", CONFIGURED, PROGRESSING].map(|kind| condition_labels(conditions, kind));
    [available, configured, progressing, derived_labels(FAILED, matches!(reason, Some(FAILED | UNSUPPORTED)))]
}

/// An add-on has conditions only for each of its placements.
pub(crate) fn of_addon(addon: &Addon) -> [ConditionLabels; 2] {
    let any = |holds: fn(&Condition) -> bool| {
        addon.is_managed()
            && addon.status.install_progressions.iter().flat_map(|it| &it.conditions).any(holds)
    };
    [derived_labels(PROGRESSING, any(is_moving)), derived_labels(FAILED, any(has_failed))]
}

/// A placement without clusters is Progressing for ever, but has nothing to do.
fn is_moving(condition: &Condition) -> bool {
    condition.type_ == PROGRESSING && condition.status == "True" && !condition.message.contains(" 0/0 ")
}

/// The API keeps the number of clusters that are past their deadline only in the message.
fn has_failed(condition: &Condition) -> bool {
    match (condition.type_.as_str(), condition.status.as_str()) {
        (PROGRESSING, "True") => !condition.message.ends_with(", 0 failed 0 timeout."),
        (PROGRESSING, "False") => condition.reason != COMPLETED,
        (CONFIGURED, "False") => true,
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{addon_status::summary, rollout::Decision, verdict::Verdict};

    #[test]
    fn a_placement_counts_as_moving_or_failed_by_what_its_rollout_reported() {
        let rollout = |members, done, failed, timed_out| {
            summary(members, members, &Decision { done, failed, timed_out, ..Decision::default() })
        };
        for (verdict, expected) in [
            (rollout(0, 0, 0, 0), (false, false)),
            (rollout(10, 0, 0, 0), (true, false)),
            (rollout(10, 10, 0, 0), (false, false)),
            (rollout(20, 5, 10, 0), (true, true)),
            (rollout(20, 5, 0, 10), (true, true)),
            (Verdict::new(PROGRESSING, "False", "PlacementNotFound", ""), (false, true)),
            (Verdict::new(CONFIGURED, "False", "ConfigNotFound", ""), (false, true)),
        ] {
            let mut conditions = Vec::new();
            verdict.set(&mut conditions, jiff::Timestamp::UNIX_EPOCH);
            assert_eq!((is_moving(&conditions[0]), has_failed(&conditions[0])), expected, "{verdict:?}");
        }
    }
}
