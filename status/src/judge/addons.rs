//! Add-ons, and their installs on clusters.

use fleetwright_runtime::Key;
use serde::Deserialize;

use super::{Judgement, Subject, conditions::Conditions, unreported};
use crate::item::{
    Details, Health, Installs, Rollout,
    State::{Failing, Healthy, Progressing, Unknown},
};

const PROGRESSING: &str = "Progressing";
const COMPLETED: &str = "Completed";

#[derive(Default, Deserialize)]
#[serde(default)]
struct Placed {
    namespace: String,
    name: String,
    conditions: Conditions,
}

pub(super) fn addon(subject: &Subject<'_>) -> Judgement {
    #[derive(Default, Deserialize)]
    #[serde(default, rename_all = "camelCase")]
    struct Spec {
        install_strategy: Strategy,
    }
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct Strategy {
        r#type: String,
        placements: Vec<Placed>,
    }
    #[derive(Default, Deserialize)]
    #[serde(default, rename_all = "camelCase")]
    struct Status {
        install_progressions: Vec<Placed>,
    }
    let (Spec { install_strategy }, Status { install_progressions }) = subject.parts()?;
    let lifecycle = subject.annotation("addon.open-cluster-management.io/lifecycle");
    let is_rolled_out =
        install_strategy.r#type == "Placements" && lifecycle.is_none_or(|it| it == "addon-manager");
    let rollouts: Vec<Rollout> = (install_strategy.placements.iter().filter(|_| is_rolled_out))
        .map(|wanted| {
            let is_it = |it: &&Placed| it.namespace == wanted.namespace && it.name == wanted.name;
            rollout(install_progressions.iter().find(is_it).unwrap_or(wanted))
        })
        .collect();
    let worst = rollouts.iter().min_by_key(|it| it.health.state).filter(|it| it.health.state != Healthy);
    let health = worst.map_or_else(Health::fine, |Rollout { placement, health, .. }| Health {
        message: format!("placement {placement}: {}", health.message),
        ..health.clone()
    });
    Ok((health, Details::Addon { installs: Installs::default(), rollouts }))
}

fn rollout(Placed { namespace, name, conditions }: &Placed) -> Rollout {
    let progress = conditions.get(PROGRESSING);
    let counts = progress.and_then(|it| counts(&it.message));
    let health =
        conditions.any(&["Configured"], "False", Failing).unwrap_or_else(|| match (progress, counts) {
            (None, _) => unreported(),
            (Some(it), _) if it.reason == COMPLETED => Health::fine(),
            (Some(it), _) if it.status == "False" => it.means(Failing),
            (_, Some([0, ..])) => Healthy.because("NoClusters", "it selects no cluster"),
            (_, Some([_, _, 0, ..])) => {
                Healthy.because("NoClusters", "its clusters fall to a later placement")
            }
            (_, Some([_, configured, members, 0, 0])) => {
                Progressing.because("RollingOut", format!("{configured} of {members} clusters admitted"))
            }
            (_, Some([.., members, failed, timed_out])) => Failing.because(
                "RolloutFailing",
                format!("of {members} clusters, {failed} failed and {timed_out} timed out"),
            ),
            (Some(it), None) => it.means(Progressing),
        });
    let [selected, failed, timed_out] = [0, 3, 4].map(|index| counts.map(|counts| counts[index]));
    Rollout { placement: Key::new(namespace, name).to_string(), health, selected, failed, timed_out }
}

/// The API has them only in a message:
/// `selected clusters 12. configured addons 5/12 progressing..., 0 failed 0 timeout.`
fn counts(message: &str) -> Option<[u64; 5]> {
    let numbers = message.strip_prefix("selected clusters ")?.split(|c: char| !c.is_ascii_digit());
    numbers.filter_map(|it| it.parse::<u32>().ok()).map(u64::from).collect::<Vec<_>>().try_into().ok()
}

pub(super) fn install(subject: &Subject<'_>) -> Judgement {
    const DELIVERY: [&str; 3] = ["HostingClusterValidity", "ManifestApplied", "HostingManifestApplied"];
    const FIRST_REPORTS: [&str; 3] = ["WorkNotFound", "WorkNotApplied", "NoProbeResult"];
    let conditions = &subject.conditions;
    let progress = conditions.get(PROGRESSING).filter(|it| it.reason != COMPLETED);
    let held =
        progress.filter(|it| it.reason == "WaitingForCanary").or(conditions.when("Configured", "False"));
    let failed = progress.filter(|it| ["Failed", "ConfigurationUnsupported"].contains(&&*it.reason));
    let unknown = conditions.when("Available", "Unknown");
    let awaited = unknown.filter(|it| FIRST_REPORTS.contains(&&*it.reason));
    let health = (failed.map(|it| it.means(Failing)))
        .or_else(|| conditions.any(&DELIVERY, "False", Failing))
        .or_else(|| conditions.any(&["Degraded"], "True", Failing))
        // While it is being installed, it need not be available.
        .or_else(|| progress.filter(|_| held.is_none()).map(|it| it.means(Progressing)))
        .or_else(|| conditions.any(&["Available", "RegistrationApplied"], "False", Failing))
        .or_else(|| unknown.filter(|_| awaited.is_none()).map(|it| it.means(Unknown)))
        .or_else(|| held.or(awaited).map(|it| it.means(Progressing)))
        .or_else(|| conditions.confirm("Available"))
        .or_else(|| conditions.get(PROGRESSING).map(|_| Health::fine()))
        .unwrap_or_else(unreported);
    let waiting = held.is_some() && health.state == Progressing;
    Ok((health, Details::Install { waiting }))
}
