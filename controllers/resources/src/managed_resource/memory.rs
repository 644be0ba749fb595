//! What a pass leaves for the next pass over the same bundle. Losing it costs little but reads.

use std::{collections::HashMap, sync::Arc};

use fleetwright_apis::resources::InventoryEntry;
use fleetwright_apply::target::{Managed, Target};
use fleetwright_runtime::{client::Resource, links::Topic};
use tokio::time::Instant;

use super::{conditions::State, inventory::reference, permit::Permit};

#[derive(Default)]
pub(super) struct Memory {
    /// Of the bundle that this is about, since another may take its name.
    pub(super) uid: String,
    /// The ServiceAccount that the objects were read as, and are written as.
    pub(super) account: Option<String>,
    /// By their topics.
    pub(super) objects: HashMap<Topic, Managed>,
    /// The checksum that the conditions last announced as pending.
    pub(super) announced: Option<String>,
    /// The last checksum, and of which snapshot. With many objects in one key it takes seconds.
    pub(super) checksum: Option<(u64, String)>,
    /// The user has asked for a pass, so nothing is taken on trust until one has applied everything.
    pub(super) doubting: bool,
    pub(super) settled: Option<Settled>,
    /// The failure that is being retried: a digest of its lasting words, and how it was first put.
    pub(super) failure: Option<(u64, State)>,
    pub(super) told_of_polling: bool,
}

/// The inputs of the last pass that applied everything.
pub(super) struct Settled {
    pub(super) revision: u64,
    /// Of the status that it left, apart from the conditions.
    pub(super) record: u64,
    pub(super) at: Instant,
}

impl Memory {
    /// Takes the object of `entry` out, or starts to manage it.
    pub(super) fn take(
        &mut self,
        target: &Target,
        permit: &Permit<'_>,
        resource: &Arc<Resource>,
        entry: &InventoryEntry,
        listed: bool,
    ) -> Managed {
        let object = reference(entry);
        match self.objects.remove(&object.topic()) {
            Some(known) if known.reference().api_version == resource.api_version() => known,
            _ => target.manage(resource, object.key(), listed).through(permit.deputy()),
        }
    }

    /// The same, but leaves it in, where it outlives a pass that is cancelled.
    pub(super) fn object(
        &mut self,
        target: &Target,
        permit: &Permit<'_>,
        resource: &Arc<Resource>,
        entry: &InventoryEntry,
        listed: bool,
    ) -> &mut Managed {
        let object = self.take(target, permit, resource, entry, listed);
        self.objects.entry(reference(entry).topic()).or_insert(object)
    }
}
