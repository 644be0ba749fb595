//! What is kept between passes. None of it is needed to do the right thing, only to do it without requests.

use std::{collections::HashMap, sync::Arc};

use fleetwright_apply::{
    ObjectRef,
    target::{Managed, Observed},
};
use fleetwright_runtime::{client::Resource, links::Topic};
use tokio::time::Instant;

use super::{feedback::Findings, site::Site};

#[derive(Default)]
pub(super) struct Memory {
    pub(super) uid: String,
    pub(super) site: Option<Arc<Site>>,
    /// By [`slot`].
    pub(super) objects: HashMap<Topic, Managed>,
    pub(super) followed: HashMap<Topic, Followed>,
    /// Those whose going is awaited.
    pub(super) leaving: Vec<Managed>,
    /// Those whose coming is awaited.
    pub(super) namespaces: HashMap<String, Observed>,
    /// Until when, and for which generation, a missing namespace or kind is not reported.
    pub(super) patience: Option<(i64, Instant)>,
}

/// An object whose every change matters.
pub(super) struct Followed {
    pub(super) observed: Observed,
    pub(super) has_label: bool,
    /// Whose rules gave the findings.
    pub(super) generation: i64,
    pub(super) exists: bool,
    pub(super) findings: Findings,
}

/// Unlike an object's own topic, it tells versions apart.
pub(super) fn slot(resource: &Resource, object: &ObjectRef<'_>) -> Topic {
    Topic::of((resource, object.namespace, object.name))
}

impl Memory {
    /// What was known holds only for one connection.
    pub(super) fn move_to(&mut self, site: Option<&Arc<Site>>) {
        if self.site.as_ref().map(Arc::as_ptr) != site.map(Arc::as_ptr) {
            *self = Self { uid: std::mem::take(&mut self.uid), site: site.cloned(), ..Self::default() };
        }
    }

    pub(super) fn has_unwatched(&self) -> bool {
        self.objects.values().chain(&self.leaving).any(|object| object.watch_failure().is_some())
            || self.followed.values().any(|it| it.observed.watch_failure().is_some())
    }
}
