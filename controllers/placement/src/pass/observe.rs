//! What a pass reads from the caches.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use fleetwright_apply::selector::Selectors;
use fleetwright_runtime::Key;

use super::Pass;
use crate::{
    choice::Usage,
    layout::Page,
    moves::Present,
    objects::{Cluster, Decision, Standing},
    rules::Rules,
};

/// The sets that are bound to a Placement's namespace.
#[derive(Default)]
pub(super) struct Sets {
    pub(super) bound: usize,
    pub(super) usable: Vec<Selectors>,
}

/// The decisions that a Placement owns, or that have its label or a name that it might want.
pub(super) struct Neighbours<'a> {
    placement: &'a str,
    pub(super) all: Vec<Arc<Decision>>,
}

impl Pass<'_> {
    /// Fails if it is in doubt which clusters the Placement may use.
    pub(super) fn sets(&self, rules: &Rules) -> Result<Sets, String> {
        let (caches, mut bindings, mut sets) = (&self.scheduler.caches, Vec::new(), Sets::default());
        caches.bindings.for_each(self.key.namespace(), |key, binding| {
            let may_matter =
                rules.may_use(key.name()) || binding.other_set.iter().any(|it| rules.may_use(it));
            bindings.push((key.name().to_owned(), binding.mistake().filter(|_| may_matter)));
        });
        for (name, mistake) in bindings {
            if let Some(why) = mistake {
                return Err(format!("ManagedClusterSetBinding {name}: {why}"));
            }
            let Some(set) = caches.sets.get(&Key::new("", &name)) else { continue };
            sets.bound += 1;
            if rules.may_use(&name) {
                sets.usable
                    .push(set.members.clone().map_err(|why| format!("ManagedClusterSet {name}: {why}"))?);
            }
        }
        Ok(sets)
    }

    pub(super) fn clusters(&self) -> Vec<Arc<Cluster>> {
        let mut clusters = Vec::new();
        self.scheduler.caches.clusters.for_each("", |_, cluster| clusters.push(cluster.clone()));
        clusters
    }

    pub(super) fn neighbours(&self) -> Neighbours<'_> {
        let (placement, mut all) = (self.key.name(), Vec::new());
        self.scheduler.caches.decisions.for_each(self.key.namespace(), |_, decision| {
            if decision.concerns().any(|it| it == placement) {
                all.push(decision.clone());
            }
        });
        Neighbours { placement, all }
    }

    /// What other Placements select, or are about to.
    pub(super) fn usage(&self, in_flight: &HashMap<Key, Vec<String>>) -> Usage {
        let mut usage = Usage::default();
        self.scheduler.caches.decisions.for_each("", |key, decision| {
            let placement = Key::new(key.namespace(), &decision.placement);
            if placement != *self.key && !in_flight.contains_key(&placement) {
                usage.add(&decision.clusters);
            }
        });
        in_flight.values().for_each(|clusters| usage.add(clusters));
        usage
    }
}

impl Neighbours<'_> {
    /// The selected clusters, each with the name of its group.
    pub(super) fn held(&self) -> HashMap<&str, &str> {
        let usable = self.all.iter().filter(|it| it.standing(self.placement) != Standing::Foreign);
        usable.flat_map(|it| it.clusters.iter().map(|name| (name.as_str(), it.group.name.as_str()))).collect()
    }

    /// Gives the names for its decisions in turn, without those that others have taken.
    pub(super) fn names(&self) -> impl FnMut() -> String {
        let foreign = self.all.iter().filter(|it| it.standing(self.placement) == Standing::Foreign);
        self.names_except(foreign.map(|it| it.name.as_str()).collect())
    }

    pub(super) fn spare_names<'s>(&'s self, wanted: &'s [Page<'_>]) -> impl FnMut() -> String {
        let present = self.all.iter().map(|it| it.name.as_str());
        self.names_except(present.chain(wanted.iter().map(|page| page.name.as_str())).collect())
    }

    fn names_except<'s>(&'s self, taken: HashSet<&'s str>) -> impl FnMut() -> String {
        let mut names = (1..).map(|number| Decision::name_for(self.placement, number));
        move || names.find(|name| !taken.contains(name.as_str())).unwrap_or_default()
    }

    /// Those that it may write: its own, and the orphans whose names it wants.
    pub(super) fn present(&self, wanted: &[Page<'_>], uid: &str) -> Vec<Present<'_>> {
        let wanted: HashSet<_> = wanted.iter().map(|page| &page.name).collect();
        let writable = self.all.iter().filter(|it| match it.standing(self.placement) {
            // Once it is emptied and deleted, only another's finalizer keeps it.
            Standing::Own => wanted.contains(&it.name) || !(it.is_deleted && it.clusters.is_empty()),
            Standing::Orphan => wanted.contains(&it.name),
            Standing::Foreign => false,
        });
        let present = writable.map(|it| {
            let clusters = it.clusters.iter().map(String::as_str).collect();
            let page = Page { name: it.name.clone(), group: it.group.clone(), clusters };
            Present { page, is_marked: it.is_marked(self.placement, uid) }
        });
        present.collect()
    }

    /// The names of those that list clusters under its label, but that it may not write.
    pub(super) fn intruders<'s>(&'s self, present: &'s [Present<'_>]) -> impl Iterator<Item = &'s str> {
        let present: HashSet<_> = present.iter().map(|it| it.page.name.as_str()).collect();
        let labelled = self.all.iter().filter(|it| it.placement == self.placement && !it.clusters.is_empty());
        labelled.map(|it| it.name.as_str()).filter(move |name| !present.contains(name))
    }
}
