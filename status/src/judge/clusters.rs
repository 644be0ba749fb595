//! Clusters, the placements that select them, and the works that go to them.

use serde::Deserialize;

use super::{Judgement, Subject, Unused, conditions::Conditions, unreported};
use crate::item::{
    Details, Health,
    State::{Failing, Paused, Progressing, Unknown},
};

pub(super) fn cluster(subject: &Subject<'_>) -> Judgement {
    #[derive(Default, Deserialize)]
    #[serde(default, rename_all = "camelCase")]
    struct Spec {
        hub_accepts_client: bool,
    }
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct Status {
        version: Version,
    }
    #[derive(Default, Deserialize)]
    struct Version {
        kubernetes: Option<String>,
    }
    const AVAILABLE: &str = "ManagedClusterConditionAvailable";
    let ((spec, status), conditions) = (subject.parts::<Spec, Status>()?, &subject.conditions);
    let health = (!spec.hub_accepts_client)
        .then(|| Paused.because("NotAccepted", "spec.hubAcceptsClient is false"))
        .or_else(|| conditions.any(&["Imported", AVAILABLE, "HubAcceptedManagedCluster"], "False", Failing))
        .or_else(|| conditions.any(&[AVAILABLE], "Unknown", Unknown))
        .or_else(|| conditions.confirm(AVAILABLE));
    Ok((
        health.unwrap_or_else(unreported),
        Details::Cluster { version: status.version.kubernetes, nodes: None },
    ))
}

pub(super) fn nodes(subject: &Subject<'_>) -> Judgement {
    #[derive(Default, Deserialize)]
    #[serde(default, rename_all = "camelCase")]
    struct Status {
        node_count: Option<u64>,
        node_list: Option<Vec<Unused>>,
    }
    let (_, status) = subject.parts::<Unused, Status>()?;
    Ok((Health::fine(), Details::Nodes(status.node_count.or(status.node_list.map(|list| list.len() as u64)))))
}

pub(super) fn placement(subject: &Subject<'_>) -> Judgement {
    #[derive(Default, Deserialize)]
    #[serde(default, rename_all = "camelCase")]
    struct Status {
        number_of_selected_clusters: u64,
    }
    const SATISFIED: &str = "PlacementSatisfied";
    let ((_, status), conditions) = (subject.parts::<Unused, Status>()?, &subject.conditions);
    let health = (conditions.any(&["PlacementMisconfigured"], "True", Failing))
        .or_else(|| subject.behind(conditions.get(SATISFIED)?.observed_generation?))
        .or_else(|| conditions.any(&[SATISFIED], "False", Progressing))
        .or_else(|| conditions.confirm(SATISFIED));
    Ok((
        health.unwrap_or_else(unreported),
        Details::Placement { selected: status.number_of_selected_clusters },
    ))
}

pub(super) fn work(subject: &Subject<'_>) -> Judgement {
    const STEPS: [&str; 2] = ["Applied", "Available"];
    let conditions = &subject.conditions;
    let failure = (conditions.any(&STEPS, "False", Failing))
        .or_else(|| conditions.any(&["Degraded"], "True", Failing))
        .map(|health| Health { message: refused_manifest(subject).unwrap_or(health.message), ..health });
    let health = (failure.or_else(|| subject.behind(conditions.get("Applied")?.observed_generation?)))
        .or_else(|| conditions.any(&STEPS, "Unknown", Unknown))
        .or_else(|| conditions.confirm("Applied"));
    Ok((health.unwrap_or_else(unreported), Details::None))
}

/// The work's own condition may only say that something failed.
fn refused_manifest(subject: &Subject<'_>) -> Option<String> {
    let (_, status) = subject.parts::<Unused, serde_json::Value>().ok()?;
    status["resourceStatus"]["manifests"].as_array()?.iter().find_map(|manifest| {
        let conditions = Conditions::deserialize(&manifest["conditions"]).ok()?;
        let cause = conditions.any(&["Applied", "Available"], "False", Failing)?.message;
        let [kind, name] = ["kind", "name"].map(|field| manifest["resourceMeta"][field].as_str());
        Some(format!("{} {}: {cause}", kind?, name?))
    })
}
