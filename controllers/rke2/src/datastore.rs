//! Whether a server is for etcd or for an external datastore. No cluster can move between the two.

use fleetwright_apply::json::{self, text};
use serde_json::Value;

use crate::{capi::Meta, kinds::SERVER_CONFIG};

pub(crate) fn is_external(server_config: &Value) -> bool {
    !text(&server_config["externalDatastoreSecret"]["name"]).is_empty()
}

/// When the Machine was made, if it says.
pub(crate) fn was_external(machine: &Meta) -> Option<bool> {
    Some(is_external(&json::from_str(machine.annotations.get(SERVER_CONFIG)?).ok()?))
}
