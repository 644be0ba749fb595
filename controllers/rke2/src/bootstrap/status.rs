//! What a pass found, as a status.

use fleetwright_apply::json::{self, items, text};
use fleetwright_runtime::{client::ApiError, metrics::ConditionLabels, verdict::Verdict};
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::capi::Condition;

const READY: &str = "Ready";
const DATA: &str = "DataSecretAvailable";
const CERTIFICATES: &str = "CertificatesAvailable";
const PAUSED: &str = "Paused";

/// Why a config has no data. Each text names the cause, and the fix where it takes one.
#[derive(Debug)]
pub(super) enum Stop {
    Paused(String),
    /// Its owner or Cluster is not there.
    Unowned(String),
    Infrastructure(String),
    ControlPlane(String),
    /// Somebody must edit the spec, or an object that it needs.
    Invalid(String),
    /// The same for a CA.
    Certificates(String),
    Request(ApiError),
}

impl From<ApiError> for Stop {
    fn from(error: ApiError) -> Self {
        Self::Request(error)
    }
}

impl Stop {
    /// The reason of its Event, and of the conditions in the old style.
    pub(super) fn reason(&self) -> &'static str {
        match self {
            Self::Paused(_) => PAUSED,
            Self::Unowned(_) => "WaitingForOwner",
            Self::Infrastructure(_) => "WaitingForClusterInfrastructure",
            Self::ControlPlane(_) => "WaitingForControlPlaneAvailable",
            Self::Invalid(_) | Self::Request(_) => "DataSecretGenerationFailed",
            Self::Certificates(_) => "CertificatesGenerationFailed",
        }
    }

    pub(super) fn message(&self) -> String {
        match self {
            Self::Paused(text)
            | Self::Unowned(text)
            | Self::Infrastructure(text)
            | Self::ControlPlane(text)
            | Self::Invalid(text)
            | Self::Certificates(text) => text.clone(),
            Self::Request(error) => error.to_string(),
        }
    }

    pub(super) fn is_fault(&self) -> bool {
        matches!(self, Self::Invalid(_) | Self::Certificates(_) | Self::Request(_))
    }
}

/// The Secret that the config has reported.
pub(super) fn data_secret(config: &Value) -> Option<&str> {
    let status = &config["status"];
    let is_created = status["initialization"]["dataSecretCreated"] == true;
    Some(text(&status["dataSecretName"])).filter(|name| is_created && !name.is_empty())
}

/// Why it cannot have data until somebody acts.
pub(crate) fn fault(config: &Value) -> Option<&str> {
    let old = items(&config["status"]["deprecated"]["v1beta1"]["conditions"]);
    old.iter().find(|it| it["type"] == DATA && it["severity"] == "Warning").map(|it| text(&it["message"]))
}

/// Whether it has data, and its status says so.
pub(super) fn is_settled(config: &Value) -> bool {
    data_secret(config).is_some()
        && config["status"]["observedGeneration"] == config["metadata"]["generation"]
        && status_of(config, READY) == Some("True")
        && status_of(config, PAUSED) != Some("True")
}

pub(super) fn labels(config: &Value) -> [ConditionLabels; 2] {
    [READY, DATA].map(|kind| (kind, status_of(config, kind).unwrap_or("Unknown")))
}

fn status_of(config: &Value, kind: &str) -> Option<&'static str> {
    let condition = items(&config["status"]["conditions"]).iter().find(|it| it["type"] == kind)?;
    ["True", "False", "Unknown"].into_iter().find(|it| condition["status"] == *it)
}

/// The whole status after a pass that ended with the name of a Secret, or without.
pub(super) fn next(config: &Value, outcome: &Result<String, Stop>, now: Timestamp) -> Value {
    let mut status = if config["status"].is_object() { config["status"].clone() } else { json!({}) };
    let generation = config["metadata"]["generation"].as_i64().unwrap_or(0);
    let stop = outcome.as_ref().err();
    let mut old = status["deprecated"]["v1beta1"]["conditions"].clone();
    for verdict in verdicts(config, stop) {
        Condition::set(&mut status["conditions"], &verdict, generation, now);
        if !matches!(stop, Some(Stop::Paused(_))) {
            let severity = if stop.is_some_and(Stop::is_fault) { "Warning" } else { "Info" };
            let verdict = Verdict { reason: stop.map_or("", Stop::reason), ..verdict };
            Condition::set_old(&mut old, &verdict, severity, now);
        }
    }
    json::set(&mut status, &["deprecated", "v1beta1", "conditions"], &old);
    status["observedGeneration"] = generation.into();
    if let Ok(name) = outcome {
        status["dataSecretName"] = name.as_str().into();
        json::set(&mut status, &["initialization", "dataSecretCreated"], &true.into());
    }
    status
}

fn verdicts(config: &Value, stop: Option<&Stop>) -> Vec<Verdict> {
    let message = stop.map(Stop::message).unwrap_or_default();
    let says = |kind, status, reason| Verdict::new(kind, status, reason, &message);
    match stop {
        None => vec![
            says(READY, "True", "Ready"),
            says(DATA, "True", "Available"),
            says(CERTIFICATES, "True", "Available"),
            Verdict::remove(PAUSED),
        ],
        Some(Stop::Paused(_)) => {
            let ready = status_of(config, READY).is_none().then(|| says(READY, "Unknown", "ReadyUnknown"));
            ready.into_iter().chain([says(PAUSED, "True", PAUSED)]).collect()
        }
        Some(stop) => vec![
            says(READY, "False", "NotReady"),
            says(DATA, "False", "NotAvailable"),
            match stop {
                Stop::Certificates(_) => says(CERTIFICATES, "False", "InternalError"),
                _ => Verdict::remove(CERTIFICATES),
            },
            Verdict::remove(PAUSED),
        ],
    }
}
