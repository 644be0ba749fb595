//! What the labels and annotations of a namespace and of an object ask for.

use std::collections::BTreeSet;

use fleetwright_apis::resources::names::is_truthy;
use fleetwright_apply::json;
use fleetwright_runtime::text::one_line;
use serde_json::Value;

use crate::label_value;

pub(super) const PREFIX: &str = "high-availability-config.resources.gardener.cloud/";
const TOLERANCE: &str = "failure-tolerance-type";

/// An annotation that cannot be read.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("annotation {PREFIX}{key} of {owner} is {value:?}; it must be {expected}")]
pub(super) struct Malformed {
    key: &'static str,
    owner: String,
    value: String,
    expected: &'static str,
}

/// The failure that a namespace's workloads are to survive.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Tolerance {
    /// The annotation is absent.
    Unstated,
    /// It is empty.
    Nothing,
    Node,
    Zone,
}

/// What a namespace asks of its workloads.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Topology {
    pub(super) tolerance: Tolerance,
    pub(super) zones: BTreeSet<String>,
    /// Whether pods must stay in `zones`.
    pub(super) is_pinned: bool,
}

impl Topology {
    pub(super) fn of(namespace: &Value) -> Result<Self, Malformed> {
        let owner = format!("namespace {:?}", json::text(&namespace["metadata"]["name"]));
        let annotations = Annotations { object: namespace, owner: &owner };
        let tolerance = match annotations.get(TOLERANCE) {
            None => Tolerance::Unstated,
            Some("") => Tolerance::Nothing,
            Some("node") => Tolerance::Node,
            Some("zone") => Tolerance::Zone,
            Some(_) => return Err(annotations.malformed(TOLERANCE, "\"node\", \"zone\" or empty")),
        };
        let zones = annotations.get("zones").unwrap_or("").split(',').map(str::trim);
        let zones = zones.filter(|zone| !zone.is_empty()).map(label_value).collect::<Result<_, _>>();
        let zones = zones.map_err(|_| annotations.malformed("zones", "zone names, separated by commas"))?;
        let is_pinned = annotations.flag("zone-pinning")? || tolerance != Tolerance::Unstated;
        Ok(Self { tolerance, zones, is_pinned })
    }

    /// The count for an object that now has `current`. `None` leaves that, as for one that is scaled to zero.
    pub(super) fn replicas_for(&self, object: &Value, current: &Value) -> Result<Option<i64>, Malformed> {
        let role = json::label(object, &format!("{PREFIX}type"));
        if role.is_empty() || current.as_i64().unwrap_or(0) == 0 {
            return Ok(None);
        }
        let annotations = Annotations::own(object);
        Ok(Some(match annotations.get("replicas").unwrap_or("") {
            "" if role == "controller" && self.tolerance == Tolerance::Nothing => 1,
            "" => 2,
            count => (count.parse::<i32>().ok().filter(|count| *count >= 0))
                .ok_or_else(|| annotations.malformed("replicas", "a whole number, 0 or more"))?
                .into(),
        }))
    }

    /// Whether a workload's pods must be spread over hosts, and not only should.
    pub(super) fn insists_on_hosts(&self, workload: &Value) -> Result<bool, Malformed> {
        let is_asked = Annotations::own(workload).flag("host-spread")?;
        Ok(is_asked || matches!(self.tolerance, Tolerance::Node | Tolerance::Zone))
    }

    pub(super) fn spreads_over_zones(&self) -> bool {
        self.zones.len() > 1 && matches!(self.tolerance, Tolerance::Unstated | Tolerance::Zone)
    }
}

struct Annotations<'a> {
    object: &'a Value,
    owner: &'a str,
}

impl<'a> Annotations<'a> {
    fn own(object: &'a Value) -> Self {
        Self { object, owner: "this object" }
    }

    fn get(&self, key: &str) -> Option<&'a str> {
        self.object["metadata"]["annotations"][format!("{PREFIX}{key}")].as_str()
    }

    fn flag(&self, key: &'static str) -> Result<bool, Malformed> {
        match self.get(key).unwrap_or("") {
            "" | "0" | "f" | "F" | "false" | "FALSE" | "False" => Ok(false),
            value if is_truthy(value) => Ok(true),
            _ => Err(self.malformed(key, "\"true\" or \"false\"")),
        }
    }

    fn malformed(&self, key: &'static str, expected: &'static str) -> Malformed {
        let value = one_line(self.get(key).unwrap_or(""), 100);
        Malformed { key, owner: self.owner.to_owned(), value, expected }
    }
}
