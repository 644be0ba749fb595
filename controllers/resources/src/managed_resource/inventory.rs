//! Compares what a bundle has with what it wants. Pure.

use std::collections::HashMap;

use fleetwright_apis::resources::InventoryEntry;
use fleetwright_apply::{Equivalences, ObjectRef, order};
use fleetwright_runtime::links::Topic;

use super::manifest::Item;

pub(super) fn reference(entry: &InventoryEntry) -> ObjectRef<'_> {
    ObjectRef {
        api_version: &entry.api_version,
        kind: &entry.kind,
        namespace: &entry.namespace,
        name: &entry.name,
    }
}

/// Gives an entry the namespace that its object really has.
pub(super) fn place(entry: &mut InventoryEntry, namespaced: bool) {
    if !namespaced {
        entry.namespace.clear();
    } else if entry.namespace.is_empty() {
        entry.namespace = "default".to_owned();
    }
}

/// The stored order, which health checks also follow.
pub(super) fn sort(entries: &mut [InventoryEntry]) {
    entries.sort_by_cached_key(|entry| {
        let namespace = if entry.namespace.is_empty() && entry.kind != "Namespace" {
            "default"
        } else {
            &entry.namespace
        };
        format!("{}/{}/{namespace}/{}", reference(entry).group(), entry.kind, entry.name)
    });
}

/// A manifest, and its entry from the last time, if it has one.
pub(super) struct Wanted {
    pub(super) item: Item,
    pub(super) before: Option<InventoryEntry>,
}

pub(super) struct Plan {
    /// In the order of applying.
    pub(super) wanted: Vec<Wanted>,
    /// Entries whose manifest is gone.
    pub(super) dropped: Vec<InventoryEntry>,
    /// Entries whose manifest is now in mode Ignore.
    pub(super) released: Vec<InventoryEntry>,
}

impl Plan {
    /// Of several manifests for one object, the last counts.
    pub(super) fn new(
        items: Vec<Item>,
        inventory: Vec<InventoryEntry>,
        equivalences: &Equivalences<'_>,
    ) -> Self {
        let identity = |entry: &InventoryEntry| equivalences.identity(&reference(entry));
        let items: HashMap<Topic, Item> =
            items.into_iter().map(|item| (identity(&item.entry), item)).collect();
        let mut had: HashMap<Topic, InventoryEntry> =
            inventory.into_iter().map(|entry| (identity(&entry), entry)).collect();
        let (mut wanted, mut released) = (Vec::new(), Vec::new());
        for (identity, item) in items {
            match had.remove(&identity) {
                before if item.is_released() => released.extend(before),
                before => wanted.push(Wanted { item, before }),
            }
        }
        wanted.sort_by(|a, b| {
            let (a, b) = (reference(&a.item.entry), reference(&b.item.entry));
            (order::apply_rank(&a), a.namespace, a.api_version).cmp(&(
                order::apply_rank(&b),
                b.namespace,
                b.api_version,
            ))
        });
        let mut dropped: Vec<_> = had.into_values().collect();
        sort(&mut dropped);
        sort(&mut released);
        Self { wanted, dropped, released }
    }

    /// Whether the inventory already is what the manifests make it.
    pub(super) fn is_recorded(&self) -> bool {
        self.dropped.is_empty()
            && self.released.is_empty()
            && self.wanted.iter().all(|it| it.before.as_ref() == Some(&it.item.entry))
    }
}

impl Wanted {
    /// The entry that is true whether or not the manifest gets applied: it has every label and
    /// annotation that we may have set, so that each can be removed later.
    pub(super) fn intent(&self) -> InventoryEntry {
        let mut entry = self.item.entry.clone();
        if let Some(before) = &self.before {
            entry.labels.extend(before.labels.clone());
            entry.annotations.extend(before.annotations.clone());
        }
        entry
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::{super::manifest::Additions, *};

    fn item(api_version: &str, kind: &str, name: &str, annotations: serde_json::Value) -> Item {
        let object = json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name, "annotations": annotations}});
        Item::new(object, &Additions::default())
    }

    fn names(entries: &[InventoryEntry]) -> Vec<&str> {
        entries.iter().map(|entry| entry.name.as_str()).collect()
    }

    #[test]
    fn each_entry_is_wanted_dropped_or_released() {
        let had = [
            ("extensions/v1beta1", "Deployment", "moved"),
            ("v1", "Secret", "dropped"),
            ("v1", "Secret", "released"),
        ];
        let ignore = json!({"resources.gardener.cloud/mode": "Ignore"});
        let items = vec![
            item("apps/v1", "Deployment", "moved", json!({"n": "first"})),
            item("apps/v1", "Deployment", "moved", json!({"n": "last"})),
            item("v1", "Secret", "released", ignore.clone()),
            item("v1", "Secret", "never-had", ignore),
            item("v1", "Secret", "new", json!({})),
        ];
        let plan = Plan::new(
            items,
            had.map(|(v, kind, name)| item(v, kind, name, json!({})).entry).into(),
            &Equivalences::default(),
        );
        let wanted: Vec<_> =
            plan.wanted.iter().map(|it| (it.item.entry.name.as_str(), it.before.is_some())).collect();
        assert_eq!(wanted, [("new", false), ("moved", true)]);
        assert_eq!(plan.wanted[1].item.entry.annotations["n"], "last");
        assert_eq!((names(&plan.dropped), names(&plan.released)), (vec!["dropped"], vec!["released"]));
    }

    #[test]
    fn entries_sort_as_text_by_group_kind_namespace_and_name() {
        let order = [
            ("v1", "Service", "1"),
            ("v1", "ServiceAccount", "2"),
            ("apps.x/v1", "A", "3"),
            ("apps/v1", "A", "4"),
        ];
        let mut entries: Vec<_> =
            order.iter().rev().map(|(v, kind, name)| item(v, kind, name, json!({})).entry).collect();
        sort(&mut entries);
        assert_eq!(names(&entries), ["1", "2", "3", "4"]);
    }
}
