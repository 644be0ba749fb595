//! Values that must not change for as long as an object of the user's lives.
//!
//! A UID or a key that is lost never comes back. So whenever one looks, a change since the last look shows.

use std::collections::HashMap;
use std::sync::Mutex;

use fleetwright_testbed::Client;
use serde_json::Value;

use crate::support::Manifest;

/// The first value seen, by the owner's UID, the object and the field.
#[derive(Default)]
pub struct Anchors(Mutex<HashMap<String, Value>>);

impl Anchors {
    /// Panics if `object` has gone, or its field at `pointer` has changed, while `owner` stayed.
    pub fn assert_steady(&self, client: &Client, owner: &Value, object: &Value, pointer: &str) {
        let find = |manifest: &Value| client.resource_of(manifest).find(manifest.name());
        let living = || find(owner).ok().flatten().filter(|it| !it.is_terminating());
        let (Some(before), Ok(found), Some(after)) = (living(), find(object), living()) else { return };
        if before.uid() != after.uid() {
            return;
        }
        let what = format!("{pointer} of {} {}, for {}", object["kind"], object.name(), after.uid());
        let mut seen = self.0.lock().unwrap();
        match (seen.get(&what), found.as_ref().and_then(|it| it.pointer(pointer))) {
            (Some(first), now) => assert_eq!(Some(first), now, "{what} has changed"),
            (None, Some(now)) => drop(seen.insert(what, now.clone())),
            (None, None) => {}
        }
    }
}
