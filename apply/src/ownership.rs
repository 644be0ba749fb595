//! Who wrote which field, according to `metadata.managedFields`.
//!
//! The server credits a field to whoever last changed it, and a default to the writer whose request
//! it completed. What admission adds is credited to nobody.

use serde_json::Value;

use crate::{fingerprint::is_body, json};

/// One field manager's claim at one place in an object.
#[derive(Clone, Copy)]
struct Claim<'a> {
    manager: &'a str,
    ours: bool,
    /// The manager's fields below this place. Empty if it owns the place as a whole.
    below: &'a Value,
}

/// The claims on one place in an object and on what is below it.
#[derive(Clone)]
pub(crate) struct Owners<'a> {
    claims: Vec<Claim<'a>>,
}

impl<'a> Owners<'a> {
    /// `None` if the object has no record, which tells us nothing.
    pub(crate) fn of(object: &'a Value, our_managers: &[&str]) -> Option<Self> {
        let records = json::items(&object["metadata"]["managedFields"]);
        let claim = |record: &'a Value| {
            let manager = json::text(&record["manager"]);
            let claim = Claim { manager, ours: our_managers.contains(&manager), below: &record["fieldsV1"] };
            (record["subresource"] != "status" && json::entries(claim.below).next().is_some())
                .then_some(claim)
        };
        (!records.is_empty()).then(|| Self { claims: records.iter().filter_map(claim).collect() })
    }

    /// Moves to a field of a map.
    pub(crate) fn field(&self, name: &str) -> Self {
        let key = format!("f:{name}");
        self.descend(|below| below.get(&key))
    }

    /// Moves to an item of a list.
    pub(crate) fn item(&self, item: &Value) -> Self {
        self.descend(|below| {
            json::entries(below).find(|(key, _)| selects(key, item, false)).map(|(_, below)| below)
        })
    }

    /// In a list that the server keys, whether `wanted` has another key than `live`.
    pub(crate) fn tells_apart(&self, wanted: &Value, live: &Value) -> bool {
        let mut keys = self.claims.iter().flat_map(|claim| json::entries(claim.below)).map(|(key, _)| key);
        keys.any(|key| selects(key, live, false) && !selects(key, wanted, true))
    }

    fn descend(&self, step: impl Fn(&'a Value) -> Option<&'a Value>) -> Self {
        let next = |claim: &Claim<'a>| match json::entries(claim.below).next() {
            None => Some(*claim),
            Some(_) => step(claim.below).map(|below| Claim { below, ..*claim }),
        };
        Self { claims: self.claims.iter().filter_map(next).collect() }
    }

    /// Whether we wrote this place, or something below it.
    pub(crate) fn include_us(&self) -> bool {
        self.claims.iter().any(|claim| claim.ours)
    }

    /// Somebody else who did.
    pub(crate) fn rival(&self) -> Option<&'a str> {
        self.claims.iter().rfind(|claim| !claim.ours).map(|claim| claim.manager)
    }

    /// The fields of this map that somebody else wrote.
    pub(crate) fn foreign_fields(&self) -> impl Iterator<Item = &'a str> {
        let fields =
            self.claims.iter().filter(|claim| !claim.ours).flat_map(|claim| json::entries(claim.below));
        fields.filter_map(|(key, _)| key.strip_prefix("f:"))
    }

    /// At the top of an object: whether somebody else wrote anything but metadata and status.
    pub(crate) fn has_foreign_body(&self) -> bool {
        self.foreign_fields().any(is_body)
    }
}

/// Whether `key`, which is `k:{fields}` or `v:value`, picks `item` from a list. A manifest may leave
/// a key field, such as a port's protocol, to its default.
fn selects(key: &str, item: &Value, allow_defaults: bool) -> bool {
    let Some((form, text)) = key.split_once(':') else { return false };
    match (form, json::from_str::<Value>(text)) {
        ("v", Ok(value)) => value == *item,
        ("k", Ok(fields)) => json::entries(&fields)
            .all(|(field, value)| item[field] == *value || (allow_defaults && item[field].is_null())),
        _ => false,
    }
}
