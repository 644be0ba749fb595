//! The metadata that an install gets from its add-on and its cluster. Pure.

use std::collections::BTreeMap;

use fleetwright_apis::addon::names::{GROUP, V1BETA1};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;

use crate::objects::Addon;

const KIND: &str = "ClusterManagementAddOn";
/// Lists the annotations that came from the cluster, so that only those are ever removed.
const COPIED: &str = "fleetwright.dev/copied-annotations";

/// `owners` with the add-on among them, in place of any earlier one of its name.
pub(crate) fn owned_by(addon: &Addon, owners: &[OwnerReference]) -> Vec<OwnerReference> {
    let is_addon = |owner: &OwnerReference| {
        owner.kind == KIND
            && owner.name == addon.metadata.name
            && owner.api_version.split('/').next() == Some(GROUP)
    };
    let ours = OwnerReference {
        api_version: V1BETA1.to_owned(),
        kind: KIND.to_owned(),
        name: addon.metadata.name.clone(),
        uid: addon.metadata.uid.clone(),
        // An object can have only one controller.
        controller: Some(!owners.iter().any(|owner| !is_addon(owner) && owner.controller == Some(true))),
        block_owner_deletion: Some(true),
    };
    let mut all: Vec<_> = owners.iter().filter(|owner| !is_addon(owner)).cloned().collect();
    all.insert(owners.iter().position(is_addon).unwrap_or(all.len()), ours);
    all
}

/// The changes that give an install its cluster's annotations, as in a merge patch.
pub(crate) fn inherit(
    from_cluster: &BTreeMap<String, String>,
    has: &BTreeMap<String, String>,
) -> BTreeMap<String, Option<String>> {
    let copied =
        has.get(COPIED).into_iter().flat_map(|keys| keys.split(',')).filter(|key| key.starts_with(GROUP));
    let mut wanted: BTreeMap<_, _> = copied.map(|key| (key.to_owned(), None)).collect();
    wanted.extend(from_cluster.iter().map(|(key, value)| (key.clone(), Some(value.clone()))));
    let keys: Vec<&str> = from_cluster.keys().map(String::as_str).collect();
    wanted.insert(COPIED.to_owned(), (!keys.is_empty()).then(|| keys.join(",")));
    wanted.retain(|key, value| has.get(key) != value.as_ref());
    wanted
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_annotation_that_was_copied_is_removed() {
        let key = |name| format!("{GROUP}/{name}");
        let has = BTreeMap::from([
            (key("own"), "1".into()),
            (key("gone"), "1".into()),
            (COPIED.into(), key("gone")),
        ]);
        let expected = BTreeMap::from([
            (key("gone"), None),
            (key("new"), Some("2".into())),
            (COPIED.into(), Some(key("new"))),
        ]);
        assert_eq!(inherit(&BTreeMap::from([(key("new"), "2".into())]), &has), expected);
    }
}
