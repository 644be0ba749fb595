//! Objects that several works of one cluster list.
//!
//! An object is marked with its cluster and not with a work, so moving it between works writes nothing.
//! The hub alone says who wants it.

use fleetwright_apply::{
    Manifest, ObjectRef,
    json::{entries, text},
};
use fleetwright_runtime::client::Resource;
use serde_json::Value;

use super::{
    spec::{Spec, Strategy, as_written, field_manager},
    work::Work,
};

/// A work that is not deleted.
pub(super) struct Peer {
    pub(super) name: String,
    pub(super) spec: Spec,
    /// It is about to be deleted, along with its add-on or its cluster.
    pub(super) is_doomed: bool,
}

impl Peer {
    pub(super) fn of(name: &str, work: &Work) -> Option<Self> {
        (!work.is_deleted()).then(|| Self {
            name: name.to_owned(),
            spec: Spec::read(work.spec()).unwrap_or_else(|why| Spec::salvage(work.spec(), why)),
            is_doomed: false,
        })
    }

    pub(super) fn wants(&self, resource: &Resource, object: &ObjectRef<'_>) -> bool {
        self.spec.manifest_of(object).is_some()
            && self.spec.settings(resource, object).strategy != Strategy::ReadOnly
    }

    /// Whether deleting `object` would take along something that this work lists.
    pub(super) fn lives_in(&self, object: &ObjectRef<'_>, live: &Value) -> bool {
        self.spec.manifests.iter().any(|manifest| contains(object, live, &as_written(manifest)))
    }

    /// Whether it and a work that applies `manifest` would undo each other's writes.
    pub(super) fn contradicts(
        &self,
        resource: &Resource,
        object: &ObjectRef<'_>,
        manifest: &Value,
        strategy: Strategy<'_>,
    ) -> bool {
        self.spec.refusal.is_none()
            && self.spec.manifest_of(object).is_some_and(|theirs| {
                clash((manifest, strategy), (theirs, self.spec.settings(resource, object).strategy))
            })
    }
}

pub(super) fn is_container(object: &ObjectRef<'_>) -> bool {
    matches!(
        (object.group(), object.kind),
        ("", "Namespace") | ("apiextensions.k8s.io", "CustomResourceDefinition")
    )
}

/// Whether `inner` goes with `outer`, as the content of a Namespace or an object of a CRD.
pub(super) fn contains(outer: &ObjectRef<'_>, live: &Value, inner: &ObjectRef<'_>) -> bool {
    match (outer.group(), outer.kind) {
        ("", "Namespace") => inner.namespace == outer.name,
        ("apiextensions.k8s.io", "CustomResourceDefinition") => {
            (inner.group(), inner.kind)
                == (text(&live["spec"]["group"]), text(&live["spec"]["names"]["kind"]))
        }
        _ => false,
    }
}

fn clash(one: (&Value, Strategy<'_>), other: (&Value, Strategy<'_>)) -> bool {
    let keeps_other_keys = match (one.1, other.1) {
        (Strategy::CreateOnly | Strategy::ReadOnly, _) | (_, Strategy::CreateOnly | Strategy::ReadOnly) => {
            return false;
        }
        // The server keeps their fields apart.
        (Strategy::ServerSide(a), Strategy::ServerSide(b)) if field_manager(a) != field_manager(b) => {
            return false;
        }
        (Strategy::ServerSide(_), Strategy::ServerSide(_)) => false,
        _ => true,
    };
    let [one, other] = [one.0, other.0].map(|manifest| Manifest::new(manifest.clone()).value());
    let differs = |a: &Value, b: &Value| {
        let is_empty = |value: &Value| value.is_null() || value.as_object().is_some_and(|map| map.is_empty());
        let mut body = entries(a).filter(|(field, _)| !matches!(field.as_str(), "apiVersion" | "metadata"));
        body.any(|(field, value)| *value != b[field] && !(is_empty(value) && is_empty(&b[field])))
            || ["labels", "annotations"].into_iter().any(|field| {
                entries(&a["metadata"][field]).any(|(key, value)| {
                    b["metadata"][field].get(key).map_or(!keeps_other_keys, |theirs| theirs != value)
                })
            })
    };
    differs(&one, &other) || differs(&other, &one)
}

#[cfg(test)]
mod tests {
    use fleetwright_apis::addon::v1alpha1::work::ServerSideApply;
    use serde_json::json;

    use super::{Strategy::*, *};

    #[test]
    fn a_work_whose_options_cannot_be_read_still_wants_its_objects() {
        let map =
            json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"namespace": "n", "name": "m"}});
        let spec = json!({"workload": {"manifests": [map]}, "manifestConfigs": "of a newer kind"});
        let work = json!({"metadata": {"name": "w"}, "spec": spec}).to_string();
        let work = Work::of(&fleetwright_runtime::client::RawObject::new(work).unwrap()).unwrap();
        assert!(Peer::of("w", &work).unwrap().wants(&Resource::config_maps(), &as_written(&map)));
    }

    #[test]
    fn two_manifests_clash_only_if_applying_both_would_never_end() {
        let usual = ServerSideApply::default();
        let other = ServerSideApply { field_manager: "work-agent-2".to_owned(), ..usual.clone() };
        let base = json!({"metadata": {"labels": {"a": "1"}}, "data": {"k": "1"}});
        let with = |field: &str, value: Value| {
            let mut changed = base.clone();
            changed[field] = value;
            changed
        };
        let (more_labels, other_data) =
            (with("metadata", json!({"labels": {"b": "1"}})), with("data", json!({})));
        for (manifest, strategies, expected) in [
            (&with("spec", json!({})), (Update, Update), false),
            (&more_labels, (Update, Update), false),
            (&with("metadata", json!({"labels": {"a": "2"}})), (Update, Update), true),
            (&other_data, (Update, Update), true),
            (&other_data, (Update, ServerSide(&usual)), true),
            (&other_data, (Update, CreateOnly), false),
            (&other_data, (ReadOnly, Update), false),
            (&other_data, (ServerSide(&usual), ServerSide(&other)), false),
            (&more_labels, (ServerSide(&usual), ServerSide(&usual)), true),
        ] {
            assert_eq!(
                clash((&base, strategies.0), (manifest, strategies.1)),
                expected,
                "{manifest} {strategies:?}"
            );
            assert_eq!(
                clash((manifest, strategies.1), (&base, strategies.0)),
                expected,
                "{manifest} {strategies:?}"
            );
        }
    }
}
