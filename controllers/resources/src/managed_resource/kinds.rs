//! How the target serves the kinds of one bundle, asked at most once per pass.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
    time::Duration,
};

use fleetwright_apis::resources::InventoryEntry;
use fleetwright_apply::target::Target;
use fleetwright_runtime::client::{ApiError, Resource};
use tokio::time::Instant;

use super::{
    inventory::{self, reference},
    manifest::Item,
};

/// A new CRD is served within moments, but no event says when. Past this, the retry takes over.
const PATIENCE: Duration = Duration::from_secs(3);
const FIRST_WAIT: Duration = Duration::from_millis(25);

type Resolved = Result<Option<Arc<Resource>>, ApiError>;

pub(super) struct Kinds<'a> {
    target: &'a Target,
    /// By API version and kind.
    asked: HashMap<(String, String), Resolved>,
    /// The group and kind of each CRD in the bundle, and whether it is namespaced.
    defined: HashMap<(String, String), bool>,
    /// The group and kind of each inventory entry that has no namespace.
    cluster_scoped: HashSet<(String, String)>,
    patient_until: Option<Instant>,
}

impl<'a> Kinds<'a> {
    pub(super) fn new(target: &'a Target, items: &[Item], inventory: &[InventoryEntry]) -> Self {
        let cluster_scoped =
            inventory.iter().filter(|entry| entry.namespace.is_empty()).map(group_kind).collect();
        let defined = items
            .iter()
            .filter_map(|item| item.defines.clone())
            .map(|(group, kind, namespaced)| ((group, kind), namespaced));
        Self {
            target,
            asked: HashMap::new(),
            defined: defined.collect(),
            cluster_scoped,
            patient_until: None,
        }
    }

    /// Gives each entry the namespace that its object has. Without word from the server the scope stays
    /// as recorded, or the object would seem to have left the bundle. A new kind counts as namespaced.
    pub(super) async fn place(&mut self, entries: Vec<&mut InventoryEntry>) {
        for entry in entries {
            let namespaced = match self.resolve(entry).await {
                Ok(Some(resource)) => resource.is_namespaced(),
                _ => self
                    .definition(entry)
                    .unwrap_or_else(|| !self.cluster_scoped.contains(&group_kind(entry))),
            };
            inventory::place(entry, namespaced);
        }
    }

    /// The kind of `entry`. If the bundle has just defined it, waits for the server to serve it.
    pub(super) async fn await_definition(&mut self, entry: &InventoryEntry) -> Resolved {
        let mut wait = FIRST_WAIT;
        loop {
            let resolved = self.resolve(entry).await;
            if !matches!(resolved, Ok(None)) || self.definition(entry).is_none() {
                return resolved;
            }
            if Instant::now() > *self.patient_until.get_or_insert(Instant::now() + PATIENCE) {
                return resolved;
            }
            tokio::time::sleep(wait).await;
            wait *= 2;
            self.asked.remove(&(entry.api_version.clone(), entry.kind.clone()));
        }
    }

    async fn resolve(&mut self, entry: &InventoryEntry) -> Resolved {
        let key = (entry.api_version.clone(), entry.kind.clone());
        if let Some(known) = self.asked.get(&key) {
            return known.clone();
        }
        let resolved = self.target.cluster().discovery().resolve(&entry.api_version, &entry.kind).await;
        self.asked.entry(key).or_insert(resolved).clone()
    }

    fn definition(&self, entry: &InventoryEntry) -> Option<bool> {
        self.defined.get(&group_kind(entry)).copied()
    }
}

fn group_kind(entry: &InventoryEntry) -> (String, String) {
    (reference(entry).group().to_owned(), entry.kind.clone())
}
