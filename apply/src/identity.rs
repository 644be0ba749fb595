//! Which object a manifest means.

use std::{collections::HashMap, fmt};

use fleetwright_runtime::{Key, client::split_api_version, links::Topic};

/// Names one object.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub struct ObjectRef<'a> {
    /// Group and version. The version is not part of the object's identity.
    pub api_version: &'a str,
    /// Its kind.
    pub kind: &'a str,
    /// Empty if it is cluster-scoped.
    pub namespace: &'a str,
    /// Its name.
    pub name: &'a str,
}

impl<'a> ObjectRef<'a> {
    /// Empty for the core group.
    pub fn group(&self) -> &'a str {
        split_api_version(self.api_version).0
    }

    /// Its namespace and name.
    pub fn key(&self) -> Key {
        Key::new(self.namespace, self.name)
    }

    /// Stands for this object, in any version, when changes are announced.
    pub fn topic(&self) -> Topic {
        Topic::of((self.group(), self.kind, self.namespace, self.name))
    }
}

/// As messages name it: `Deployment "web/shop"`.
impl fmt::Display for ObjectRef<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {:?}", self.kind, self.key().to_string())
    }
}

/// Kinds that Kubernetes has moved out of the group `extensions`, and where to.
const MOVED: [(&str, &str); 7] = [
    ("apps", "DaemonSet"),
    ("apps", "Deployment"),
    ("apps", "ReplicaSet"),
    ("apps", "StatefulSet"),
    ("networking.k8s.io", "Ingress"),
    ("networking.k8s.io", "NetworkPolicy"),
    ("policy", "PodSecurityPolicy"),
];

type GroupKind<'a> = (&'a str, &'a str);

/// Sets of kinds whose objects are one and the same.
#[derive(Debug, Default)]
pub struct Equivalences<'a> {
    /// Leads from a kind towards the one that stands for its set.
    towards: HashMap<GroupKind<'a>, GroupKind<'a>>,
}

impl<'a> Equivalences<'a> {
    /// The built-in sets and these. Sets that overlap become one.
    pub fn new(sets: impl IntoIterator<Item = impl IntoIterator<Item = GroupKind<'a>>>) -> Self {
        let mut all = Self::default();
        for set in sets {
            let mut members = set.into_iter();
            let Some(first) = members.next() else { continue };
            for member in members {
                let (a, b) = (all.canonical(first), all.canonical(member));
                if a != b {
                    all.towards.insert(a.max(b), a.min(b));
                }
            }
        }
        all
    }

    /// The kind that stands for the set of `kind`.
    pub fn canonical<'b>(&self, kind: GroupKind<'b>) -> GroupKind<'b>
    where
        'a: 'b,
    {
        let moved = MOVED.into_iter().find(|moved| kind == ("extensions", moved.1));
        let towards: &HashMap<GroupKind<'b>, GroupKind<'b>> = &self.towards;
        let mut current = moved.unwrap_or(kind);
        while let Some(next) = towards.get(&current) {
            current = *next;
        }
        current
    }

    /// Equal for two references exactly if they mean the same object.
    pub fn identity(&self, object: &ObjectRef<'_>) -> Topic {
        // No namespace counts as `default`, which is where a manifest without one goes.
        let namespace = if object.namespace.is_empty() { "default" } else { object.namespace };
        Topic::of((self.canonical((object.group(), object.kind)), namespace, object.name))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn same(sets: &[&[GroupKind<'static>]], a: (&str, &str), b: (&str, &str)) -> bool {
        let equivalences = Equivalences::new(sets.iter().map(|set| set.iter().copied()));
        let identity = |(api_version, kind)| {
            equivalences.identity(&ObjectRef { api_version, kind, namespace: "n", name: "x" })
        };
        identity(a) == identity(b)
    }

    #[test]
    fn versions_and_the_old_extensions_group_do_not_change_identity() {
        assert!(same(
            &[],
            ("autoscaling/v1", "HorizontalPodAutoscaler"),
            ("autoscaling/v2", "HorizontalPodAutoscaler")
        ));
        assert!(same(&[], ("extensions/v1beta1", "Ingress"), ("networking.k8s.io/v1", "Ingress")));
        assert!(!same(&[], ("extensions/v1beta1", "Ingress"), ("apps/v1", "Ingress")));
        assert!(!same(&[], ("apps/v1", "Deployment"), ("apps/v1", "DaemonSet")));
    }

    #[test]
    fn overlapping_sets_become_one() {
        let sets: &[&[_]] = &[
            &[("a", "A"), ("b", "B")],
            &[],
            &[("c", "C"), ("extensions", "Deployment")],
            &[("b", "B"), ("c", "C")],
        ];
        assert!(same(sets, ("a/v1", "A"), ("apps/v1", "Deployment")));
        assert!(!same(sets, ("a/v1", "A"), ("d/v1", "D")));
    }
}
