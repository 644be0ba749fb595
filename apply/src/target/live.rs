//! What is cached of a live object: enough to know that it needs nothing, and no content.

use fleetwright_runtime::client::Resource;
use serde_json::Value;

use super::Marks;
use crate::{
    fingerprint::Fingerprint,
    health::{self, Health},
    merge::Rules,
    ownership::Owners,
};

#[derive(Debug, PartialEq)]
pub(super) struct Live {
    pub(super) content: Fingerprint,
    /// A hash of the UID, so that a replaced object is a change.
    uid: u64,
    terminating: bool,
    /// `None` if somebody else may have written more than labels and annotations.
    foreign_keys: Option<Box<[ForeignKey]>>,
    /// `None` if there is nothing to say, as for most objects.
    pub(super) health: Option<Box<Health>>,
}

#[derive(Debug, PartialEq)]
enum ForeignKey {
    Label(Box<str>),
    Annotation(Box<str>),
}

impl Live {
    pub(super) fn of(resource: &Resource, object: &Value, marks: &Marks) -> Self {
        let foreign_keys = Owners::of(object, marks.our_managers)
            .filter(|owners| !owners.has_foreign_body())
            .and_then(|owners| {
                let metadata = owners.field("metadata");
                let (labels, annotations) = (metadata.field("labels"), metadata.field("annotations"));
                let labels = labels.foreign_fields().map(|key| ForeignKey::Label(key.into()));
                let annotations = annotations.foreign_fields().map(|key| ForeignKey::Annotation(key.into()));
                metadata
                    .field("ownerReferences")
                    .rival()
                    .is_none()
                    .then(|| labels.chain(annotations).collect())
            });
        let health = health::assess(resource.group(), resource.kind(), object);
        Self {
            content: Fingerprint::of(object),
            uid: fleetwright_runtime::links::digest(&object["metadata"]["uid"]),
            terminating: !object["metadata"]["deletionTimestamp"].is_null(),
            foreign_keys,
            health: (health != Health::default()).then(|| Box::new(health)),
        }
    }

    /// Whether a manifest that was applied before certainly still holds. If not, the object must be read.
    pub(super) fn vouches_for(&self, manifest: &Value, rules: &Rules<'_>) -> bool {
        let is_tolerated = |key: &ForeignKey| match key {
            ForeignKey::Label(key) => rules.labels.tolerates(key),
            ForeignKey::Annotation(key) => rules.annotations.tolerates(key),
        };
        self.foreign_keys.as_ref().is_some_and(|keys| keys.iter().all(is_tolerated))
            && self.content.has_all_of(manifest)
    }
}
