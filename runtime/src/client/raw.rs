//! An object as the server sent it.
//!
//! Objects travel as JSON text and each reader decodes what it needs. So an object that does not
//! fit a type fails only its own reader, not the whole list, and no unknown field is lost.

use std::{borrow::Cow, fmt};

use kube::core::{ApiResource, DynamicResourceScope, ObjectMeta};
use serde::{
    Deserialize, Deserializer,
    de::{Error as _, IgnoredAny},
};
use serde_json::value::RawValue;

use super::ApiError;
use crate::Key;

/// An object's JSON, with its name and version at hand.
#[derive(Clone)]
pub struct RawObject {
    /// Only the name, namespace, UID and resource version are set.
    meta: ObjectMeta,
    json: Box<str>,
}

#[derive(Deserialize)]
struct Head<Metadata> {
    #[serde(default)]
    metadata: Metadata,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Identity {
    name: Option<String>,
    namespace: Option<String>,
    uid: Option<String>,
    resource_version: Option<String>,
}

impl RawObject {
    /// Reads the JSON of one object.
    pub fn new(json: impl Into<Box<str>>) -> Result<Self, ApiError> {
        let json = json.into();
        let Identity { name, namespace, uid, resource_version } =
            serde_json::from_str::<Head<Identity>>(&json)?.metadata;
        Ok(Self {
            meta: ObjectMeta { name, namespace, uid, resource_version, ..ObjectMeta::default() },
            json,
        })
    }

    /// Stands for an object of which only this much was kept, which is enough to delete it.
    pub fn identified(key: &Key, uid: &str, version: &str) -> Self {
        let some = |text: &str| Some(text.to_owned());
        let (namespace, name) = (some(key.namespace()), some(key.name()));
        let meta = ObjectMeta {
            name,
            namespace,
            uid: some(uid),
            resource_version: some(version),
            ..ObjectMeta::default()
        };
        Self { json: serde_json::json!({"metadata": meta}).to_string().into(), meta }
    }

    /// Its namespace and name.
    pub fn key(&self) -> Key {
        Key::new(self.meta.namespace.as_deref().unwrap_or(""), self.meta.name.as_deref().unwrap_or(""))
    }

    /// Its UID.
    pub fn uid(&self) -> &str {
        self.meta.uid.as_deref().unwrap_or("")
    }

    /// Its resource version.
    pub fn version(&self) -> &str {
        self.meta.resource_version.as_deref().unwrap_or("")
    }

    /// Whether it is deleted, and no finalizer keeps it.
    pub(crate) fn is_finalized(&self) -> bool {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Deletion {
            deletion_timestamp: Option<IgnoredAny>,
            #[serde(default)]
            finalizers: Vec<IgnoredAny>,
        }
        self.parse::<Head<Option<Deletion>>>().is_ok_and(|head| {
            head.metadata.is_some_and(|it| it.deletion_timestamp.is_some() && it.finalizers.is_empty())
        })
    }

    /// Decodes all of it, or the part that `T` names.
    pub fn parse<'a, T: Deserialize<'a>>(&'a self) -> Result<T, ApiError> {
        Ok(fleetwright_json::from_str(&self.json)?)
    }
}

/// Never the content, which may be a Secret's.
impl fmt::Debug for RawObject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}@{}", self.key(), self.version())
    }
}

impl<'de> Deserialize<'de> for RawObject {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::new(Box::<RawValue>::deserialize(deserializer)?).map_err(D::Error::custom)
    }
}

/// Lets kube's `Api` and `watcher` fetch raw objects, whole or as metadata only.
#[derive(Clone, Debug, Deserialize)]
#[serde(transparent)]
pub(crate) struct Fetched<const METADATA_ONLY: bool>(pub(crate) RawObject);

impl<const METADATA_ONLY: bool> kube::Resource for Fetched<METADATA_ONLY> {
    type DynamicType = ApiResource;
    type Scope = DynamicResourceScope;

    fn kind(api: &ApiResource) -> Cow<'_, str> {
        Cow::from(&api.kind)
    }

    fn group(api: &ApiResource) -> Cow<'_, str> {
        Cow::from(&api.group)
    }

    fn version(api: &ApiResource) -> Cow<'_, str> {
        Cow::from(&api.version)
    }

    fn plural(api: &ApiResource) -> Cow<'_, str> {
        Cow::from(&api.plural)
    }

    fn metadata_api() -> bool {
        METADATA_ONLY
    }

    fn meta(&self) -> &ObjectMeta {
        &self.0.meta
    }

    fn meta_mut(&mut self) -> &mut ObjectMeta {
        &mut self.0.meta
    }
}

#[cfg(test)]
mod tests {
    use fleetwright_json::RESERVED_KEY;
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn an_object_with_the_reserved_key_is_listed_but_not_decoded() {
        let object = json!({"metadata": {"name": "a"}, "spec": {RESERVED_KEY: "1"}});
        let raw = RawObject::new(format!("{object:#}")).unwrap();
        assert_eq!(raw.key().name(), "a");
        assert!(matches!(raw.parse::<Value>(), Err(ApiError::Undecodable(6, 5))));
    }
}
