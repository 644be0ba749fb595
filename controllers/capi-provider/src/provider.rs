//! A CAPIProvider as it is read, and how work on one fails.

use std::time::Duration;

use fleetwright_apply::json::text;
use fleetwright_runtime::{
    Key,
    client::{ApiError, Resource},
    runner::{Failure, Next},
};
use serde_json::Value;

pub(crate) const API_VERSION: &str = "turtles-capi.cattle.io/v1alpha1";
/// The reason of a [`Fault`] when the release cannot be had or read.
pub(crate) const FETCH_ERROR: &str = "ComponentsFetchError";

pub(crate) fn resource() -> Resource {
    Resource::namespaced(API_VERSION, "CAPIProvider", "capiproviders")
}

/// One of the seven types of provider.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub(crate) struct Type {
    /// As in `spec.type`.
    pub(crate) name: &'static str,
    /// As clusterctl and the operator call it.
    pub(crate) kind: &'static str,
    /// Comes before the provider's name in its label.
    pub(crate) prefix: &'static str,
}

impl Type {
    pub(crate) const CORE: Self = Self { name: "core", kind: "CoreProvider", prefix: "" };
    pub(crate) const ALL: [Self; 7] = [
        Self::CORE,
        Self { name: "bootstrap", kind: "BootstrapProvider", prefix: "bootstrap-" },
        Self { name: "controlPlane", kind: "ControlPlaneProvider", prefix: "control-plane-" },
        Self { name: "infrastructure", kind: "InfrastructureProvider", prefix: "infrastructure-" },
        Self { name: "addon", kind: "AddonProvider", prefix: "addon-" },
        Self { name: "ipam", kind: "IPAMProvider", prefix: "ipam-" },
        Self { name: "runtimeextension", kind: "RuntimeExtensionProvider", prefix: "runtime-extension-" },
    ];

    /// In any case.
    pub(crate) fn parse(text: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|it| it.name.eq_ignore_ascii_case(text))
    }

    /// As in the names of files and ConfigMaps.
    pub(crate) fn lower_case(self) -> String {
        self.name.to_ascii_lowercase()
    }
}

/// A CAPIProvider whose type is known.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Provider {
    pub(crate) key: Key,
    pub(crate) r#type: Type,
    pub(crate) object: Value,
}

impl Provider {
    /// `None` if its type is unknown.
    pub(crate) fn new(object: Value) -> Option<Self> {
        let key = Key::new(text(&object["metadata"]["namespace"]), text(&object["metadata"]["name"]));
        Some(Self { key, r#type: Type::parse(text(&object["spec"]["type"]))?, object })
    }

    pub(crate) fn spec(&self) -> &Value {
        &self.object["spec"]
    }

    pub(crate) fn status(&self) -> &Value {
        &self.object["status"]
    }

    pub(crate) fn uid(&self) -> &str {
        text(&self.object["metadata"]["uid"])
    }

    /// `spec.name`, else the object's.
    pub(crate) fn name(&self) -> &str {
        Some(text(&self.spec()["name"])).filter(|name| !name.is_empty()).unwrap_or(self.key.name())
    }

    /// Empty until a version is installed.
    pub(crate) fn installed_version(&self) -> &str {
        text(&self.status()["installedVersion"])
    }

    /// As in `infrastructure-aws`.
    pub(crate) fn label(&self) -> String {
        format!("{}{}", self.r#type.prefix, self.name())
    }

    /// For an object in its namespace that is to go when it does.
    pub(crate) fn owner_reference(&self) -> Value {
        resource().owner_reference(self.key.name(), self.uid())
    }

    /// The same, for an object that it alone decides.
    pub(crate) fn controller_reference(&self) -> Value {
        resource().controller_reference(self.key.name(), self.uid())
    }
}

/// Why a step failed. It becomes a False condition and an Event, so it quotes no credential.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Fault {
    pub(crate) reason: &'static str,
    /// The cause and the fix.
    pub(crate) message: String,
    pub(crate) retry: Retry,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Retry {
    /// Only a change to something that is watched can cure it.
    OnChange,
    WithBackOff,
    After(Duration),
    /// Somebody else wrote first. Nothing is reported.
    Quietly,
}

impl Fault {
    /// One that is not retried until something changes.
    pub(crate) fn new(reason: &'static str, message: impl Into<String>) -> Self {
        Self { reason, message: message.into(), retry: Retry::OnChange }
    }

    pub(crate) fn retry(self, retry: Retry) -> Self {
        Self { retry, ..self }
    }

    pub(crate) fn into_outcome(self) -> Result<Next, Failure> {
        match self.retry {
            Retry::OnChange => Err(Failure::Terminal(self.message)),
            Retry::WithBackOff => Err(Failure::Transient(self.message)),
            Retry::After(wait) => Ok(Next::After(wait)),
            Retry::Quietly => Err(Failure::Stale),
        }
    }

    /// A request to the hub failed. `action` is as in "read Secret x".
    pub(crate) fn of_request(reason: &'static str, action: &str, error: &ApiError) -> Self {
        let retry = if error.is_conflict() { Retry::Quietly } else { Retry::WithBackOff };
        Self::new(reason, format!("cannot {action}: {error}")).retry(retry)
    }
}
