//! A Machine.

use fleetwright_apply::json::{items, text};
use fleetwright_runtime::client::split_api_version;
use serde_json::Value;

use super::{Condition, Meta};

/// Names an object in the same namespace.
#[derive(Clone, Debug, Default, Eq, Hash, PartialEq)]
pub(crate) struct Reference {
    pub(crate) group: String,
    pub(crate) kind: String,
    pub(crate) name: String,
}

impl Reference {
    /// Reads the form of either contract.
    pub(crate) fn of(value: &Value) -> Option<Self> {
        let group =
            value["apiGroup"].as_str().unwrap_or_else(|| split_api_version(text(&value["apiVersion"])).0);
        let [kind, name] = ["kind", "name"].map(|field| text(&value[field]).to_owned());
        (!kind.is_empty() && !name.is_empty()).then(|| Self { group: group.to_owned(), kind, name })
    }
}

/// Where core pauses a Machine's deletion.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Hook {
    PreDrain,
    PreTerminate,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Machine {
    pub(crate) meta: Meta,
    pub(crate) cluster: String,
    /// Empty if it has none, like the two below.
    pub(crate) version: String,
    pub(crate) domain: String,
    pub(crate) data_secret: String,
    pub(crate) config: Option<Reference>,
    pub(crate) infrastructure: Option<Reference>,
    pub(crate) node: Option<String>,
    /// Type and address.
    pub(crate) addresses: Vec<(String, String)>,
    pub(crate) conditions: Vec<Condition>,
}

impl Machine {
    pub(crate) fn of(object: &Value) -> Self {
        let (spec, status) = (&object["spec"], &object["status"]);
        let owned = |value: &Value| text(value).to_owned();
        let address = |it: &Value| (owned(&it["type"]), owned(&it["address"]));
        Self {
            meta: Meta::of(object),
            cluster: owned(&spec["clusterName"]),
            version: owned(&spec["version"]),
            domain: owned(&spec["failureDomain"]),
            data_secret: owned(&spec["bootstrap"]["dataSecretName"]),
            config: Reference::of(&spec["bootstrap"]["configRef"]),
            infrastructure: Reference::of(&spec["infrastructureRef"]),
            node: Some(owned(&status["nodeRef"]["name"])).filter(|name| !name.is_empty()),
            addresses: items(&status["addresses"]).iter().map(address).collect(),
            conditions: Condition::all(&status["conditions"]).collect(),
        }
    }

    pub(crate) fn condition(&self, kind: &str) -> Option<&Condition> {
        self.conditions.iter().find(|condition| &*condition.kind == kind)
    }

    /// `None` if that condition is absent or Unknown.
    pub(crate) fn is(&self, kind: &str) -> Option<bool> {
        self.condition(kind)?.status
    }

    /// The hook at which core says that it waits.
    pub(crate) fn waits_at(&self) -> Option<Hook> {
        self.meta.deleted?;
        let said = |it: &Condition| match (&*it.kind, it.status?, &*it.reason) {
            ("Deleting", true, "WaitingForPreDrainHook")
            | ("PreDrainDeleteHookSucceeded", false, "WaitingExternalHook") => Some(Hook::PreDrain),
            ("Deleting", true, "WaitingForPreTerminateHook")
            | ("PreTerminateDeleteHookSucceeded", false, "WaitingExternalHook") => Some(Hook::PreTerminate),
            _ => None,
        };
        self.conditions.iter().find_map(said)
    }
}
