//! Divides the selected clusters into groups, and the groups into decisions. Pure.

use std::collections::HashMap;

use crate::{
    objects::{Cluster, GroupLabels, GroupStatus},
    rules::Rules,
};

const CLUSTERS_PER_DECISION: usize = 100;

/// The content of one PlacementDecision.
#[derive(Clone, Debug, Hash, PartialEq)]
pub(crate) struct Page<'a> {
    pub(crate) name: String,
    pub(crate) group: GroupLabels,
    pub(crate) clusters: Vec<&'a str>,
}

#[derive(Debug, Default)]
pub(crate) struct Layout<'a> {
    /// At least one.
    pub(crate) pages: Vec<Page<'a>>,
    pub(crate) groups: Vec<GroupStatus>,
}

impl<'a> Layout<'a> {
    /// `held` has each cluster's present group, and `next_name` names the decisions in turn.
    pub(crate) fn new(
        rules: &Rules,
        selected: &[&'a Cluster],
        held: &HashMap<&str, &str>,
        mut next_name: impl FnMut() -> String,
    ) -> Self {
        let mut members = vec![Vec::new(); rules.groups.len() + 1];
        for cluster in selected {
            let named = rules.groups.iter().position(|(name, selector)| match &cluster.traits {
                Some(traits) => selector.matches(traits),
                None => held.get(cluster.name.as_str()) == Some(&name.as_str()),
            });
            members[named.unwrap_or(rules.groups.len())].push(cluster.name.as_str());
        }
        let names = rules.groups.iter().map(|(name, _)| name.as_str()).chain([""]);
        let (mut layout, size) = (Self::default(), rules.group_size.of(selected.len()));
        for (name, members) in names.zip(&members) {
            members.chunks(size).for_each(|clusters| layout.add_group(name, clusters, &mut next_name));
        }
        if selected.is_empty() {
            layout.add_group("", &[], &mut next_name);
        }
        layout
    }

    fn add_group(&mut self, name: &str, clusters: &[&'a str], next_name: &mut impl FnMut() -> String) {
        let (index, first) = (self.groups.len(), self.pages.len());
        let group = GroupLabels { index: index.to_string(), name: name.to_owned() };
        for part in clusters.chunks(CLUSTERS_PER_DECISION).chain(clusters.is_empty().then_some(clusters)) {
            self.pages.push(Page { name: next_name(), group: group.clone(), clusters: part.to_vec() });
        }
        self.groups.push(GroupStatus {
            decision_group_index: index,
            decision_group_name: group.name,
            decisions: self.pages[first..].iter().map(|page| page.name.clone()).collect(),
            cluster_count: clusters.len(),
        });
    }
}
