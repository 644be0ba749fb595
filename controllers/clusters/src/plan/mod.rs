//! Every decision, without I/O or a clock. A patch is null when there is nothing to change.

pub(crate) mod admission;
pub(crate) mod claims;
pub(crate) mod metadata;
pub(crate) mod status;
#[cfg(test)]
mod tests;

use fleetwright_apply::json;
use serde_json::Value;

/// Adds to a merge patch, in which null removes.
fn put(patch: &mut Value, parents: &[&str], key: &str, value: impl Into<Value>) {
    json::map_at(patch, parents).map(|map| map.insert(key.to_owned(), value.into()));
}
