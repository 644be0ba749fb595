//! What is kept of a source or target Secret.

use std::collections::BTreeMap;

use fleetwright_runtime::{
    FIELD_MANAGER,
    client::{ApiError, RawObject},
};
use k8s_openapi::{ByteString, apimachinery::pkg::apis::meta::v1::ObjectMeta};
use serde::Deserialize;

pub(super) const TOKEN: &str = "token";
pub(super) const KUBECONFIG: &str = "kubeconfig";
pub(super) const BUNDLE: &str = "bundle.crt";

/// It has no `Debug`, so that it cannot end up in a log.
#[derive(Default, PartialEq)]
pub(super) struct Secret {
    pub(super) uid: String,
    pub(super) version: String,
    /// Only those of this API.
    pub(super) annotations: BTreeMap<String, String>,
    pub(super) data: Data,
    /// The field managers other than us.
    pub(super) writers: Vec<String>,
}

/// The keys that we write.
#[derive(Default, Deserialize, PartialEq)]
pub(super) struct Data {
    pub(super) token: Option<ByteString>,
    pub(super) kubeconfig: Option<ByteString>,
    #[serde(rename = "bundle.crt")]
    pub(super) bundle: Option<ByteString>,
}

impl Secret {
    pub(super) fn read(object: &RawObject) -> Result<Self, ApiError> {
        #[derive(Deserialize)]
        struct Stored {
            metadata: ObjectMeta,
            data: Option<Data>,
        }
        let Stored { metadata, data } = object.parse()?;
        let mut annotations = metadata.annotations.unwrap_or_default();
        annotations.retain(|key, _| key.contains(".resources.gardener.cloud/"));
        let managers = metadata.managed_fields.into_iter().flatten().filter_map(|entry| entry.manager);
        Ok(Self {
            uid: object.uid().to_owned(),
            version: object.version().to_owned(),
            annotations,
            data: data.unwrap_or_default(),
            writers: managers.filter(|manager| manager != FIELD_MANAGER).collect(),
        })
    }
}
