//! A digest of what a work's spec means, however it is spelt.
//!
//! The API server fills defaults and tidies the metadata of manifests. A writer in Go also passes
//! Deployments and DaemonSets through their types, which adds some empty fields and drops others.

use fleetwright_apply::json::{entries, items};
use fleetwright_runtime::links::digest;
use serde_json::Value;

use super::manifest::Identity;

/// Maps in which an empty value says something.
const VERBATIM: [&str; 5] = ["annotations", "labels", "matchLabels", "nodeSelector", "volumeAttributes"];
const FALSE_BY_DEFAULT: [&str; 9] =
    ["force", "hostIPC", "hostNetwork", "hostPID", "paused", "readOnly", "stdin", "stdinOnce", "tty"];
const ZERO_BY_DEFAULT: [&str; 4] = ["hostPort", "initialDelaySeconds", "minReadySeconds", "timeoutSeconds"];
const DEFAULTS: [(&str, &str); 4] = [
    ("divisor", "0"),
    ("feedbackScrapeType", "Poll"),
    ("fieldManager", "work-agent"),
    ("propagationPolicy", "Foreground"),
];

pub(super) fn of_spec(spec: &Value) -> u64 {
    let manifests: Vec<_> = items(&spec["workload"]["manifests"]).iter().map(of_manifest).collect();
    let options = ["deleteOption", "executor", "manifestConfigs"].map(|field| loose(field, &spec[field]));
    digest((manifests, options))
}

fn of_manifest(manifest: &Value) -> Option<u64> {
    let is_typed = Identity::of(manifest).is_agent();
    of_map(manifest, |field, value| match field {
        "status" if is_typed => None,
        _ if is_typed || field == "metadata" => loose(field, value),
        _ => exact(value),
    })
}

/// `None` stands for a value that is as good as absent.
fn of_map(map: &Value, of: impl Fn(&str, &Value) -> Option<u64>) -> Option<u64> {
    let fields = entries(map).filter_map(|(field, value)| Some(digest((field, of(field, value)?))));
    fields.reduce(u64::wrapping_add)
}

fn exact(value: &Value) -> Option<u64> {
    match value {
        Value::Null => None,
        Value::Object(_) => Some(of_map(value, |_, value| exact(value)).unwrap_or(0)),
        Value::Array(list) => Some(digest(list.iter().map(exact).collect::<Vec<_>>())),
        scalar => Some(digest(scalar)),
    }
}

fn loose(field: &str, value: &Value) -> Option<u64> {
    match value {
        Value::Object(_) if VERBATIM.contains(&field) => of_map(value, |_, value| exact(value)),
        Value::Object(_) if matches!(field, "limits" | "requests") => {
            of_map(value, |_, value| quantity(value).map(digest).or_else(|| exact(value)))
        }
        // An empty selector matches everything, and an absent one nothing.
        Value::Object(_) if field.ends_with("Selector") => Some(of_map(value, loose).unwrap_or(0)),
        Value::Object(_) => of_map(value, loose),
        Value::Array(list) if list.is_empty() => None,
        Value::Array(list) => Some(digest(list.iter().map(|item| loose("", item)).collect::<Vec<_>>())),
        Value::String(text) if text.is_empty() || DEFAULTS.contains(&(field, text)) => None,
        Value::Bool(false) if FALSE_BY_DEFAULT.contains(&field) => None,
        Value::Number(number) if number.as_u64() == Some(0) && ZERO_BY_DEFAULT.contains(&field) => None,
        other => exact(other),
    }
}

/// In thousandths, so that `0.5` equals `500m`.
fn quantity(value: &Value) -> Option<u128> {
    let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let number = text.trim_end_matches(char::is_alphabetic);
    let power =
        |units: [&str; 4]| (1..).zip(units).find(|unit| unit.1 == &text[number.len()..]).map(|unit| unit.0);
    let factor = match &text[number.len()..] {
        "" => 1.0,
        "m" => 0.001,
        _ => power(["k", "M", "G", "T"])
            .map(|power| 1000_f64.powi(power))
            .or_else(|| power(["Ki", "Mi", "Gi", "Ti"]).map(|power| 1024_f64.powi(power)))?,
    };
    Some((number.parse::<f64>().ok()? * factor * 1000.0).round() as u128)
}
