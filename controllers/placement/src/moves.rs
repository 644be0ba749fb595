//! Orders the writes that turn a Placement's decisions into the wanted ones. Pure.
//!
//! Consumers read between any two writes, and the process may end there. So after each write:
//!
//! - a cluster that was listed and is still selected is listed somewhere;
//! - a cluster is listed only under the group that it had, or the one that it is to have;
//! - no decision lists more clusters than it did or is to.

use std::collections::{HashMap, HashSet};

use crate::{layout::Page, objects::GroupLabels};

/// A decision as it is.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Present<'a> {
    pub(crate) page: Page<'a>,
    /// Whether its label and owner name the Placement.
    pub(crate) is_marked: bool,
}

/// One write to the decision of that name.
#[derive(Debug, PartialEq)]
pub(crate) enum Step<'a> {
    /// With all its labels. The API lets it list nothing yet.
    Create(String, GroupLabels),
    Mark(String, GroupLabels),
    List(String, Vec<&'a str>),
    Delete(String),
}

impl Step<'_> {
    pub(crate) fn decision(&self) -> &str {
        let (Self::Create(name, _) | Self::Mark(name, _) | Self::List(name, _) | Self::Delete(name)) = self;
        name
    }
}

/// `spare_name` gives names that are neither present nor wanted.
pub(crate) fn plan<'a>(
    present: &[Present<'a>],
    wanted: &[Page<'a>],
    mut spare_name: impl FnMut() -> String,
) -> Vec<Step<'a>> {
    let by_name: HashMap<_, _> = present.iter().map(|it| (it.page.name.as_str(), it)).collect();
    let mut pending =
        Vec::from_iter(wanted.iter().map(|page| (by_name.get(page.name.as_str()).copied(), page)));
    pending.retain(|(present, page)| !present.is_some_and(|it| it.is_marked && it.page == **page));
    let names: HashSet<_> = wanted.iter().map(|page| &page.name).collect();
    let surplus = present.iter().map(|it| &it.page).filter(|page| !names.contains(&page.name));
    let mut surplus: Vec<_> = surplus.cloned().collect();
    if pending.is_empty() && surplus.is_empty() {
        return Vec::new();
    }

    let mut moves = Moves::new(present, wanted);
    while !pending.is_empty() {
        let before = pending.len();
        pending.retain(|(present, page)| !moves.try_rewrite(*present, page));
        // Decisions wait for one another in a ring. A copy of one, for the time being, breaks it.
        if let Some((Some(blocked), _)) = pending.first().filter(|_| pending.len() == before) {
            let spare = Page { name: spare_name(), ..blocked.page.clone() };
            moves.try_rewrite(None, &spare);
            surplus.push(spare);
        }
        // Clusters mostly shift one way, and a sweep against that way frees each decision in turn.
        pending.reverse();
    }
    for Page { name, clusters, .. } in surplus {
        // A finalizer, or a cache that lags, may show it for a while longer.
        if !clusters.is_empty() {
            moves.steps.push(Step::List(name.clone(), Vec::new()));
        }
        moves.steps.push(Step::Delete(name));
    }
    moves.steps
}

struct Moves<'a> {
    /// For each selected cluster, how many decisions list it after the steps so far.
    listings: HashMap<&'a str, usize>,
    steps: Vec<Step<'a>>,
}

impl<'a> Moves<'a> {
    fn new(present: &[Present<'a>], wanted: &[Page<'a>]) -> Self {
        let listings = wanted.iter().flat_map(|page| &page.clusters).map(|cluster| (*cluster, 0)).collect();
        let mut moves = Self { listings, steps: Vec::new() };
        for it in present {
            moves.count(distinct(&it.page).iter(), 1);
        }
        moves
    }

    /// Does nothing, and says so, if that would take away a selected cluster's only listing.
    fn try_rewrite(&mut self, present: Option<&Present<'a>>, page: &Page<'a>) -> bool {
        let (old, new) = (present.map(|it| distinct(&it.page)).unwrap_or_default(), distinct(page));
        if old.difference(&new).any(|cluster| self.listings.get(cluster) == Some(&1)) {
            return false;
        }
        self.count(old.difference(&new), -1);
        self.count(new.difference(&old), 1);

        let mut listed = present.map(|it| it.page.clusters.clone()).unwrap_or_default();
        match present {
            None => self.steps.push(Step::Create(page.name.clone(), page.group.clone())),
            Some(it) if it.is_marked && it.page.group == page.group => {}
            Some(it) => {
                // Labels and status cannot be written at once, so first those go who would be mislabelled.
                if it.page.group != page.group && !old.is_subset(&new) {
                    listed.retain(|cluster| new.contains(cluster));
                    self.steps.push(Step::List(page.name.clone(), listed.clone()));
                }
                self.steps.push(Step::Mark(page.name.clone(), page.group.clone()));
            }
        }
        if listed != page.clusters {
            self.steps.push(Step::List(page.name.clone(), page.clusters.clone()));
        }
        true
    }

    fn count<'c>(&mut self, clusters: impl Iterator<Item = &'c &'a str>, change: isize)
    where
        'a: 'c,
    {
        for cluster in clusters {
            if let Some(count) = self.listings.get_mut(cluster) {
                *count = count.saturating_add_signed(change);
            }
        }
    }
}

fn distinct<'a>(page: &Page<'a>) -> HashSet<&'a str> {
    page.clusters.iter().copied().collect()
}
