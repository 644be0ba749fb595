//! A Placement's spec, read strictly: to overlook a field would select clusters that it was to keep out.

mod field;
mod toleration;
mod weights;

use field::Field;
use fleetwright_apply::selector::{LABEL_LIMIT, Selectors, check_label};
use serde_json::json;
pub(crate) use toleration::Toleration;
pub(crate) use weights::Weights;

use crate::objects::Traits;

#[derive(Debug, PartialEq)]
pub(crate) struct Rules {
    /// Empty: all that are bound.
    pub(crate) sets: Vec<String>,
    pub(crate) number: Option<usize>,
    predicates: Vec<ClusterSelector>,
    pub(crate) tolerations: Vec<Toleration>,
    pub(crate) weights: Weights,
    pub(crate) groups: Vec<(String, ClusterSelector)>,
    pub(crate) group_size: GroupSize,
}

#[derive(Debug, PartialEq)]
pub(crate) struct ClusterSelector {
    labels: Selectors,
    claims: Selectors,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum GroupSize {
    Clusters(usize),
    Percent(u8),
}

impl Rules {
    /// The error names the field.
    pub(crate) fn read(name: &str, spec: &serde_json::Value) -> Result<Self, String> {
        if name.len() > LABEL_LIMIT {
            return Err(format!(
                "metadata.name: it becomes a label, so use at most {LABEL_LIMIT} characters"
            ));
        }
        // No score is ever written, so any scoreRateLimit is kept.
        let [sets, number, predicates, tolerations, policy, strategy, sort_by, _] = Field::spec(spec)
            .fields([
                "clusterSets",
                "numberOfClusters",
                "predicates",
                "tolerations",
                "prioritizerPolicy",
                "decisionStrategy",
                "sortBy",
                "scoreRateLimit",
            ])?;
        if !matches!(sort_by.text()?, "" | "ClusterName") {
            return sort_by.refuse_word("ClusterName");
        }
        let [strategy] = strategy.fields(["groupStrategy"])?;
        let [groups, group_size] = strategy.fields(["decisionGroups", "clustersPerDecisionGroup"])?;
        Ok(Self {
            sets: sets.each(|set| set.text().map(str::to_owned))?,
            number: number.count()?,
            predicates: predicates.each(|predicate| {
                let [selector] = predicate.fields(["requiredClusterSelector"])?;
                ClusterSelector::read(&selector)
            })?,
            tolerations: tolerations.each(|toleration| Toleration::read(&toleration))?,
            weights: Weights::read(&policy)?,
            groups: groups.each(|group| read_group(&group))?,
            group_size: GroupSize::read(&group_size)?,
        })
    }

    pub(crate) fn may_use(&self, set: &str) -> bool {
        self.sets.is_empty() || self.sets.iter().any(|it| it == set)
    }

    pub(crate) fn predicates_pass(&self, cluster: &Traits) -> bool {
        self.predicates.is_empty() || self.predicates.iter().any(|it| it.matches(cluster))
    }

    /// The weights, if a change of scores can replace a selected cluster.
    pub(crate) fn restless_weights(&self) -> Option<&Weights> {
        (self.number.is_some() && !self.weights.is_sticky()).then_some(&self.weights)
    }
}

fn read_group(group: &Field<'_>) -> Result<(String, ClusterSelector), String> {
    let [field, selector] = group.fields(["groupName", "groupClusterSelector"])?;
    let name = field.text()?.to_owned();
    check_label("group", std::slice::from_ref(&name)).or_else(|why| field.refuse(why))?;
    Ok((name, ClusterSelector::read(&selector)?))
}

impl ClusterSelector {
    fn read(selector: &Field<'_>) -> Result<Self, String> {
        let read = |field: &Field<'_>| {
            let one = if field.value.is_null() { json!([{}]) } else { json!([field.value]) };
            Selectors::read(&one).or_else(|why| field.refuse(why))
        };
        let [labels, claims] = selector.fields(["labelSelector", "claimSelector"])?;
        Ok(Self { labels: read(&labels)?, claims: read(&claims)? })
    }

    pub(crate) fn matches(&self, cluster: &Traits) -> bool {
        self.labels.any_matches(&cluster.labels) && self.claims.any_matches(&cluster.claims)
    }
}

impl GroupSize {
    fn read(size: &Field<'_>) -> Result<Self, String> {
        let Some(text) = size.value.as_str() else {
            // Typed clients send 0 for none.
            return Ok(size.count()?.filter(|it| *it > 0).map_or(Self::Percent(100), Self::Clusters));
        };
        let percent =
            text.strip_suffix('%').and_then(|it| it.parse().ok()).filter(|it| (1..=100).contains(it));
        let size_in_text = percent.map(Self::Percent).or(text.parse().ok().map(Self::Clusters));
        size_in_text.map_or_else(|| size.refuse_word("a number, or 1% to 100%"), Ok)
    }

    /// At least one.
    pub(crate) fn of(self, selected: usize) -> usize {
        match self {
            Self::Clusters(count) => count.max(1),
            // In floating point, as Open Cluster Management rounds it: a takeover must not regroup.
            Self::Percent(percent) => ((f64::from(percent) / 100.0 * selected as f64).ceil() as usize).max(1),
        }
    }
}
