//! A ManagedResource as a pass reads it, and as the cache keeps it.

use std::collections::BTreeMap;

use fleetwright_apis::resources::{ManagedResourceSpec, ManagedResourceStatus, names};
use fleetwright_apply::Equivalences;
use fleetwright_runtime::{
    Key,
    client::RawObject,
    links::{Topic, digest},
    metrics::ConditionLabels,
    packed::Packed,
};
use serde::{Deserialize, Serialize};

use super::{class::Class, conditions, inventory::reference, permit::SERVICE_ACCOUNT};

#[derive(Deserialize, Serialize)]
pub(super) struct Bundle {
    pub(super) metadata: Metadata,
    #[serde(default)]
    pub(super) spec: ManagedResourceSpec,
    #[serde(default, deserialize_with = "null_as_default")]
    pub(super) status: ManagedResourceStatus,
}

#[derive(Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Metadata {
    pub(super) uid: String,
    pub(super) resource_version: String,
    pub(super) generation: i64,
    pub(super) finalizers: Vec<String>,
    annotations: BTreeMap<String, String>,
    deletion_timestamp: Option<String>,
}

fn null_as_default<'de, D: serde::Deserializer<'de>, T: Default + Deserialize<'de>>(
    from: D,
) -> Result<T, D::Error> {
    Ok(Option::deserialize(from)?.unwrap_or_default())
}

impl Bundle {
    pub(super) fn annotation(&self, key: &str) -> &str {
        self.metadata.annotations.get(key).map_or("", String::as_str)
    }

    /// An empty one is a mistake, and must not stand for the manager's rights.
    pub(super) fn account(&self) -> Option<&str> {
        self.metadata.annotations.get(SERVICE_ACCOUNT).map(String::as_str)
    }

    pub(super) fn is_deleted(&self) -> bool {
        self.metadata.deletion_timestamp.is_some()
    }

    pub(super) fn is_ignored(&self) -> bool {
        names::is_truthy(self.annotation(names::IGNORE))
    }

    pub(super) fn is_suspended(&self) -> bool {
        self.annotation(names::OPERATION) == "wait-for-state"
    }

    pub(super) fn has_finalizer(&self, class: &Class) -> bool {
        self.metadata.finalizers.iter().any(|finalizer| finalizer == class.finalizer())
    }

    /// Whether this instance is to keep its objects in place.
    pub(super) fn is_served_by(&self, class: &Class) -> bool {
        class.serves(self.spec.class.as_deref()) && !self.is_deleted()
    }

    pub(super) fn secrets(&self, namespace: &str) -> impl Iterator<Item = Key> {
        self.spec.secret_refs.iter().map(move |secret| Key::new(namespace, &secret.name))
    }

    /// Announced when the bundle's inventory changes, or the bundle goes.
    pub(super) fn topic(key: &Key) -> Topic {
        Topic::of(("bundle", key))
    }
}

pub(super) fn equivalences(spec: &ManagedResourceSpec) -> Equivalences<'_> {
    Equivalences::new(
        spec.equivalences.iter().map(|set| set.iter().map(|it| (it.group.as_str(), it.kind.as_str()))),
    )
}

/// The cached form: packed JSON, and what a listener needs without decoding it.
#[derive(PartialEq)]
pub(super) struct Cached {
    /// `None` for a bundle of another class, in which we have no part.
    json: Option<Result<Packed, Undecodable>>,
    pub(super) is_served: bool,
    /// Changes whenever the bundle's own fields call for its manifests to be applied again.
    pub(super) orders: u64,
    pub(super) finalizers: u64,
    pub(super) inventory: u64,
    pub(super) secrets: Vec<Key>,
    /// The API versions and kinds in its inventory.
    pub(super) kinds: Box<str>,
    pub(super) conditions: Vec<ConditionLabels>,
    /// For a bundle of another class that is not applied: what it lists, and so may be waiting for.
    /// One that is applied has its own copies, since its class delivers to another cluster.
    pub(super) awaited: Vec<Topic>,
}

/// The UID of a bundle that does not fit its schema, as under a CRD that someone has changed.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Undecodable(pub(super) String);

impl Cached {
    pub(super) fn of(raw: &RawObject, class: &Class) -> Self {
        let mut cached = Self {
            json: None,
            is_served: false,
            orders: 0,
            finalizers: 0,
            inventory: 0,
            secrets: Vec::new(),
            kinds: Box::default(),
            conditions: Vec::new(),
            awaited: Vec::new(),
        };
        let Ok(mut bundle) = raw.parse::<Bundle>() else {
            cached.json = Some(Err(Undecodable(raw.uid().to_owned())));
            return cached;
        };
        cached.inventory = digest(&bundle.status.resources);
        cached.is_served = bundle.is_served_by(class);
        if !cached.is_served && !bundle.has_finalizer(class) {
            if !bundle.is_deleted()
                && !conditions::has_status(&bundle.status.conditions, conditions::APPLIED, "True")
            {
                cached.awaited =
                    bundle.status.resources.iter().map(|entry| reference(entry).topic()).collect();
            }
            return cached;
        }
        let metadata = &mut bundle.metadata;
        let heeded = [names::IGNORE, names::IGNORE_FIELDS, names::OPERATION, SERVICE_ACCOUNT];
        metadata.annotations.retain(|key, _| heeded.contains(&key.as_str()));
        cached.orders =
            digest((&metadata.uid, metadata.generation, &metadata.annotations, &metadata.deletion_timestamp));
        cached.finalizers = digest(&metadata.finalizers);
        cached.secrets = bundle.secrets(raw.key().namespace()).collect();
        cached.conditions = conditions::labels(&bundle.status.conditions);
        let mut kinds: Vec<String> =
            bundle.status.resources.iter().map(|it| format!("{} {}\n", it.api_version, it.kind)).collect();
        kinds.dedup();
        cached.kinds = kinds.concat().into();
        cached.json = serde_json::to_string(&bundle).ok().map(|json| Ok(Packed::new("bundle", &json)));
        cached
    }

    /// `None` if the bundle is none of our business.
    pub(super) fn decode(&self) -> Option<Result<Bundle, Undecodable>> {
        match self.json.as_ref()? {
            Ok(json) => serde_json::from_str(&json.unpack()?).ok().map(Ok),
            Err(undecodable) => Some(Err(undecodable.clone())),
        }
    }

    pub(super) fn concerns_us(&self) -> bool {
        self.json.is_some()
    }
}
