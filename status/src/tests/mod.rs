//! The pure parts, from JSON objects to lines.

mod health;
mod report;
mod screen;

use fleetwright_runtime::client::{ApiError, RawObject};
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::{
    item::{Item, State},
    judge::judge,
    report::Report,
    source::{Kind, Listing, Listings, Outcome, Scope},
};

const NOW: &str = "2026-01-01T12:00:00Z";

/// Conditions, from `Type=Status/Reason: message; …`.
fn conditions(text: &str) -> Value {
    let condition = |text: &str| {
        let (head, message) = text.split_once(": ").unwrap_or((text, ""));
        let (head, reason) = head.split_once('/').unwrap_or((head, ""));
        let (kind, status) = head.split_once('=').unwrap();
        json!({"type": kind, "status": status, "reason": reason, "message": message})
    };
    text.split("; ").filter(|text| !text.is_empty()).map(condition).collect()
}

/// `key` is `namespace/name`, or a name. Its spec is at generation 2.
fn object(key: &str, said: &str) -> Value {
    let (namespace, name) = key.split_once('/').unwrap_or(("", key));
    json!({
        "metadata": {"namespace": namespace, "name": name, "generation": 2},
        "spec": {"hubAcceptsClient": true},
        "status": {"conditions": conditions(said)},
    })
}

fn addon(name: &str, said: &str) -> Value {
    let placement = json!({"namespace": "default", "name": "all", "conditions": conditions(said)});
    json!({
        "metadata": {"name": name},
        "spec": {"installStrategy": {"type": "Placements", "placements": [{"namespace": "default", "name": "all"}]}},
        "status": {"installProgressions": [placement]},
    })
}

fn lease(key: &str, holder: &str, renewed: &str) -> Value {
    let mut lease = object(key, "");
    lease["spec"] = json!({"holderIdentity": holder, "renewTime": renewed, "leaseDurationSeconds": 15});
    lease
}

fn item(kind: Kind, object: &Value) -> Item {
    judge(kind, &RawObject::new(object.to_string()).unwrap())
}

fn verdict(item: &Item) -> (State, &str) {
    (item.health.state, &item.health.reason)
}

/// The report on a hub that has these objects, and fails to list the kinds in `failures`.
fn report(objects: &[(Kind, Value)], failures: &[(Kind, ApiError)]) -> Report {
    let scope = Scope {
        server: "hub:6443".into(),
        namespace: None,
        instance: "fleetwright".into(),
        is_exhaustive: false,
    };
    let mut listings = Listings::default();
    while let Some(source) = scope.sources(&listings).into_iter().find(|it| !listings.0.contains_key(it)) {
        let listing = match failures.iter().find(|(kind, _)| *kind == source.kind) {
            Some((_, error)) => Listing { items: Vec::new(), outcome: Outcome::Failed(error.clone()) },
            None => {
                let items = objects.iter().filter(|(kind, _)| *kind == source.kind);
                let items = (items.map(|(kind, object)| item(*kind, object)))
                    .filter(|it| source.name.as_ref().is_none_or(|name| *name == it.name))
                    .filter(|it| source.namespace.is_empty() || source.namespace == it.namespace);
                Listing { items: items.collect(), outcome: Outcome::Read }
            }
        };
        listings.0.insert(source, listing);
    }
    Report::new(&scope, &listings, NOW.parse::<Timestamp>().unwrap())
}
