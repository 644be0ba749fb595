//! Which configs a cluster should have: three layers, of which the highest that names a kind decides. Pure.

use std::collections::{BTreeMap, HashSet};

use fleetwright_apis::addon::{
    names::{GROUP, NO_DEFAULT},
    v1beta1::{AddOnConfig, ConfigReference, ConfigSpecHash},
};
use fleetwright_runtime::{Key, links::digest};

use crate::kinds::{DEPLOYMENT_CONFIGS, TEMPLATES};

/// Names one config object.
#[derive(Clone, Debug, Eq, Hash, PartialEq)]
pub(crate) struct ConfigId {
    pub(crate) group: String,
    pub(crate) resource: String,
    pub(crate) namespace: String,
    pub(crate) name: String,
}

impl ConfigId {
    pub(crate) fn new(group: &str, resource: &str, referent: &ConfigSpecHash) -> Self {
        let [group, resource, namespace, name] =
            [group, resource, &referent.namespace, &referent.name].map(str::to_owned);
        Self { group, resource, namespace, name }
    }

    pub(crate) fn of(reference: &ConfigReference) -> Option<(Self, &str)> {
        let desired = reference.desired_config.as_ref()?;
        Some((Self::new(&reference.group, &reference.resource, desired), &desired.spec_hash))
    }

    /// One layer, without repeats and without the entries that only declare a kind.
    pub(crate) fn layer(configs: &[AddOnConfig]) -> Vec<Self> {
        let named =
            configs.iter().filter(|config| !config.name.is_empty() && config.name != NO_DEFAULT).cloned();
        let mut seen = HashSet::new();
        let ids = named.map(|AddOnConfig { group, resource, namespace, name }| Self {
            group,
            resource,
            namespace,
            name,
        });
        ids.filter(|id| seen.insert(digest(id))).collect()
    }

    pub(crate) fn is(&self, resource: &str) -> bool {
        self.group == GROUP && self.resource == resource
    }

    /// Whether it is of a kind that we hash and render.
    pub(crate) fn is_built_in(&self) -> bool {
        self.is(TEMPLATES) || self.is(DEPLOYMENT_CONFIGS)
    }

    /// Why its kind can only be a misspelling of one of ours.
    pub(crate) fn mistake(&self) -> Option<String> {
        let Self { group, resource, .. } = self;
        let looks_ours = [TEMPLATES, DEPLOYMENT_CONFIGS].iter().any(|ours| resembles(resource, ours));
        (looks_ours && !self.is_built_in()).then(|| {
            format!(
                "a config has group {group:?} and resource {resource:?}; write group {GROUP}, and resource \
                 {TEMPLATES} or {DEPLOYMENT_CONFIGS}"
            )
        })
    }

    /// A template is cluster-scoped, whatever the reference says.
    pub(crate) fn key(&self) -> Key {
        Key::new(if self.is(TEMPLATES) { "" } else { &self.namespace }, &self.name)
    }

    pub(crate) fn with_hash(&self, hash: &str) -> ConfigSpecHash {
        ConfigSpecHash {
            namespace: self.namespace.clone(),
            name: self.name.clone(),
            spec_hash: hash.to_owned(),
        }
    }

    pub(crate) fn missing(&self) -> String {
        let kind = if self.is(TEMPLATES) { "AddOnTemplate" } else { "AddOnDeploymentConfig" };
        format!("{kind} \"{}\" does not exist; create it, or correct the reference", self.key())
    }

    fn kind(&self) -> (&str, &str) {
        (&self.group, &self.resource)
    }
}

/// Whether `resource` is `plural` or its singular, in any case.
pub(crate) fn resembles(resource: &str, plural: &str) -> bool {
    resource.trim_end_matches(['s', 'S', '.', ' ']).eq_ignore_ascii_case(plural.trim_end_matches('s'))
}

/// A config that a cluster should have.
#[derive(Clone, Debug, Hash, PartialEq)]
pub(crate) struct Wanted {
    pub(crate) id: ConfigId,
    /// `None` for the cluster's own configs, whose edits need no rollout.
    pub(crate) hash: Option<String>,
}

/// `upper` replaces what `lower` has of the same kinds. The result is sorted by kind, and in the
/// order written within one.
pub(crate) fn overlay(lower: &[Wanted], upper: impl IntoIterator<Item = Wanted>) -> Vec<Wanted> {
    let mut all: Vec<Wanted> = upper.into_iter().collect();
    let kept: Vec<_> =
        lower.iter().filter(|low| !all.iter().any(|up| up.id.kind() == low.id.kind())).cloned().collect();
    all.extend(kept);
    all.sort_by(|a, b| a.id.kind().cmp(&b.id.kind()));
    all
}

pub(crate) fn with_own(base: &[Wanted], own: &[ConfigId]) -> Vec<Wanted> {
    overlay(base, own.iter().map(|id| Wanted { id: id.clone(), hash: None }))
}

/// A reference reduced to digests, for comparing thousands.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Mark {
    id: u64,
    /// Only the first of its kind is rendered, so which one that is matters, and the order of the rest does not.
    is_first: bool,
    hash: Option<u64>,
}

pub(crate) fn marks(configs: &[Wanted]) -> Vec<Mark> {
    let mut kinds = HashSet::new();
    let mark = |config: &Wanted| Mark {
        id: digest(&config.id),
        is_first: kinds.insert(digest(config.id.kind())),
        hash: config.hash.as_ref().map(digest),
    };
    configs.iter().map(mark).collect()
}

pub(crate) fn stored(references: &[ConfigReference]) -> Vec<Wanted> {
    references
        .iter()
        .filter_map(ConfigId::of)
        .map(|(id, hash)| Wanted { id, hash: Some(hash.to_owned()) })
        .collect()
}

/// Whether a cluster has the `wanted` configs, with their hashes.
pub(crate) fn has_all(has: &[Mark], wanted: &[Mark]) -> bool {
    let satisfies = |has: &Mark, wanted: &Mark| {
        has.id == wanted.id
            && has.is_first == wanted.is_first
            && (wanted.hash.is_none() || has.hash == wanted.hash)
    };
    has.len() == wanted.len() && wanted.iter().all(|wanted| has.iter().any(|has| satisfies(has, wanted)))
}

/// The references of a cluster that is admitted to `wanted`. `observe` gives the hash and generation
/// of a config that is ours to hash and that exists. Otherwise those stay as somebody has written them.
pub(crate) fn references(
    before: &[ConfigReference],
    wanted: &[Wanted],
    observe: impl Fn(&ConfigId) -> Option<(String, i64)>,
) -> Vec<ConfigReference> {
    let first_of_kind =
        |id: &ConfigId| before.iter().find(|it| (it.group.as_str(), it.resource.as_str()) == id.kind());
    // What remains has never been rendered without it, so the cluster is in flight until it has.
    let loses_a_kind = before
        .iter()
        .any(|had| !wanted.iter().any(|it| it.id.kind() == (had.group.as_str(), had.resource.as_str())));
    let next = |(index, Wanted { id, hash }): (usize, &Wanted)| {
        let earlier = before.iter().find(|it| ConfigId::of(it).is_some_and(|(found, _)| found == *id));
        let mut reference = earlier.cloned().unwrap_or_else(|| ConfigReference {
            group: id.group.clone(),
            resource: id.resource.clone(),
            ..ConfigReference::default()
        });
        let observed = observe(id);
        let had = earlier.and_then(ConfigId::of).map(|(_, hash)| hash);
        let hash = hash.as_deref().or(observed.as_ref().map(|(hash, _)| hash.as_str())).or(had).unwrap_or("");
        reference.desired_config = Some(id.with_hash(hash));
        // Only with the content that it is the generation of, or each edit would write to every cluster twice.
        if let Some((_, generation)) = observed.as_ref().filter(|(observed, _)| observed == hash) {
            reference.last_observed_generation = *generation;
        }
        // One that has moved to the front has never been rendered.
        let is_first = index == 0 || wanted[index - 1].id.kind() != id.kind();
        // After a revert the cluster must apply the earlier content again.
        let is_reverted = had != Some(hash) && reference.last_applied_config == reference.desired_config;
        if loses_a_kind || is_reverted || (is_first && earlier != first_of_kind(id)) {
            reference.last_applied_config = None;
        }
        reference
    };
    wanted.iter().enumerate().map(next).collect()
}

/// As a work's annotation has them.
pub(crate) fn hashes(configs: &[Wanted]) -> BTreeMap<String, String> {
    let entry = |Wanted { id: ConfigId { group, resource, namespace, name }, hash }: &Wanted| {
        let dot = if group.is_empty() { "" } else { "." };
        (format!("{resource}{dot}{group}/{namespace}/{name}"), hash.clone().unwrap_or_default())
    };
    configs.iter().map(entry).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `kind/name=hash`, separated by spaces.
    fn wanted(text: &str) -> Vec<Wanted> {
        let one = |text: &str| {
            let (id, hash) =
                text.split_once('=').map_or((text, None), |(id, hash)| (id, Some(hash.to_owned())));
            let (resource, name) = id.split_once('/').unwrap();
            Wanted {
                id: ConfigId {
                    group: String::new(),
                    resource: resource.into(),
                    namespace: String::new(),
                    name: name.into(),
                },
                hash,
            }
        };
        text.split_whitespace().map(one).collect()
    }

    #[test]
    fn a_layer_replaces_whole_kinds_and_keeps_its_own_order() {
        assert_eq!(overlay(&wanted("t/t=1 c/d=1"), wanted("c/z c/a")), wanted("c/z c/a t/t=1"));
    }

    #[test]
    fn a_rollout_is_due_for_other_content_another_referent_or_another_first() {
        let has = |text| has_all(&marks(&wanted("c/a=1 c/b=1 c/c=1")), &marks(&wanted(text)));
        assert!(has("c/a=1 c/c=1 c/b=1") && has("c/a c/b c/c"));
        assert!(!has("c/a=2 c/b=1 c/c=1") && !has("c/a c/b c/d") && !has("c/b c/a c/c") && !has("c/a c/b"));
    }

    #[test]
    fn references_keep_what_others_wrote_and_what_was_applied() {
        let mut before = references(&[], &wanted("c/a c/b"), |id| Some((format!("{}1", id.name), 7)));
        before.iter_mut().for_each(|it| it.last_applied_config = it.desired_config.clone());
        assert_eq!(references(&before, &wanted("c/a c/b"), |_| None), before);

        let mut with_other = before.clone();
        with_other.extend(references(&[], &wanted("d/d=1"), |_| None));
        assert!(
            references(&with_other, &wanted("c/a c/b"), |_| None)
                .iter()
                .all(|it| it.last_applied_config.is_none())
        );

        let swapped = references(&before, &wanted("c/b c/a"), |_| None);
        assert_eq!(
            swapped,
            [ConfigReference { last_applied_config: None, ..before[1].clone() }, before[0].clone()]
        );
    }
}
