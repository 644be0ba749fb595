//! One manifest of a bundle: what is added to it, and what its annotations ask for.

use std::collections::BTreeMap;

use fleetwright_apis::resources::{InventoryEntry, names};
use fleetwright_apply::{
    Manifest, json,
    merge::{Pointer, Scaled},
    target::Replacement,
};
use fleetwright_runtime::names::LAST_APPLIED;
use kube::api::PropagationPolicy;
use serde_json::Value;

/// Only in the inventory, where it shows after a restart whether the bundle's pointers have changed.
const INHERITED_POINTERS: &str = "fleetwright.dev/inherited-ignore-fields";

/// What every manifest of one bundle gets.
#[derive(Clone, Default)]
pub(super) struct Additions {
    /// `injectLabels`, then managed-by.
    pub(super) labels: BTreeMap<String, String>,
    pub(super) origin: String,
    /// The bundle's own ignore-fields annotation.
    pub(super) ignored_fields: String,
}

pub(super) struct Item {
    /// Its namespace is as written, until the kind's scope is known.
    pub(super) entry: InventoryEntry,
    pub(super) manifest: Manifest,
    /// For a CRD: the group and kind that it defines, and whether they are namespaced.
    pub(super) defines: Option<(String, String, bool)>,
}

impl Item {
    pub(super) fn new(mut object: Value, additions: &Additions) -> Self {
        let text = |path: &[&str]| json::text(json::at(&object, path)).to_owned();
        let keys = |field| {
            json::entries(&object["metadata"][field])
                .map(|(key, value)| (key.clone(), json::text(value).to_owned()))
        };
        let mut entry = InventoryEntry {
            api_version: text(&["apiVersion"]),
            kind: text(&["kind"]),
            namespace: text(&["metadata", "namespace"]),
            name: text(&["metadata", "name"]),
            labels: keys("labels").chain(additions.labels.clone()).collect(),
            // Whoever may read the bundle's status must not see an exported Secret's values there.
            annotations: keys("annotations")
                .filter(|(key, _)| object["kind"] != "Secret" || key != LAST_APPLIED)
                .collect(),
            ..InventoryEntry::default()
        };
        if !additions.ignored_fields.is_empty() {
            entry.annotations.insert(INHERITED_POINTERS.to_owned(), additions.ignored_fields.clone());
        }
        let is_crd = entry.kind == "CustomResourceDefinition"
            && entry.api_version.starts_with("apiextensions.k8s.io/");
        let defines = is_crd.then(|| {
            (text(&["spec", "group"]), text(&["spec", "names", "kind"]), object["spec"]["scope"] != "Cluster")
        });
        if !is_create_only(&entry) {
            additions.add_to(&mut object);
        }
        Self { entry, manifest: Manifest::new(object), defines }
    }

    /// In mode Ignore: named only so that it is let go.
    pub(super) fn is_released(&self) -> bool {
        self.annotation(names::MODE) == "Ignore"
    }

    pub(super) fn preserved(&self) -> Scaled {
        Scaled {
            replicas: self.annotation(names::PRESERVE_REPLICAS) == "true",
            resources: self.annotation(names::PRESERVE_RESOURCES) == "true",
        }
    }

    /// The manifest's own pointers, and those that the bundle sets for all.
    pub(super) fn ignored_fields(&self) -> Result<Vec<Pointer>, String> {
        let parse = |whose, text| {
            Pointer::parse_list(text)
                .map_err(|error| format!("{whose} annotation {}: {error}", names::IGNORE_FIELDS))
        };
        Ok([
            parse("its", self.annotation(names::IGNORE_FIELDS))?,
            parse("the ManagedResource's", self.annotation(INHERITED_POINTERS))?,
        ]
        .concat())
    }

    fn annotation(&self, key: &str) -> &str {
        self.entry.annotations.get(key).map_or("", String::as_str)
    }
}

pub(super) fn is_create_only(entry: &InventoryEntry) -> bool {
    entry.annotations.get(names::IGNORE).is_some_and(|value| names::is_truthy(value))
}

impl Additions {
    fn add_to(&self, object: &mut Value) {
        self.label(object);
        if let Some(template) =
            json::at_mut(object, &["spec", "template"]).filter(|template| template.is_object())
        {
            self.label(template);
        }
        json::items_mut(object, &["spec", "volumeClaimTemplates"])
            .iter_mut()
            .for_each(|claim| self.label(claim));
        if let Some(annotations) = json::map_at(object, &["metadata", "annotations"]) {
            annotations.insert(names::ORIGIN.to_owned(), self.origin.as_str().into());
            annotations.insert(names::DESCRIPTION.to_owned(), names::DESCRIPTION_TEXT.into());
        }
    }

    fn label(&self, object: &mut Value) {
        if let Some(labels) = json::map_at(object, &["metadata", "labels"]) {
            labels.extend(self.labels.iter().map(|(key, value)| (key.clone(), value.as_str().into())));
        }
    }
}

/// Reads how an object whose update was refused may be replaced.
pub(super) fn replacement(merged: &Value) -> Result<Replacement, String> {
    let propagation = match merged["metadata"]["annotations"][names::PROPAGATION_ON_INVALID_UPDATE].as_str() {
        None => None,
        Some("Background") => Some(PropagationPolicy::Background),
        Some("Foreground") => Some(PropagationPolicy::Foreground),
        Some("Orphan") => Some(PropagationPolicy::Orphan),
        Some(_) => {
            return Err(format!(
                "annotation {} must be Background, Foreground or Orphan",
                names::PROPAGATION_ON_INVALID_UPDATE
            ));
        }
    };
    Ok(Replacement {
        allowed: names::is_truthy(json::annotation(merged, names::DELETE_ON_INVALID_UPDATE)),
        propagation,
    })
}
