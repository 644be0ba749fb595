//! Which bundles list which objects, so that none prunes what another still wants.
//!
//! A bundle's status cannot tell: its Secrets may have changed since. So each change counts up the
//! bundle's revision, and before anything is deleted, every bundle is read at its current one.

use std::collections::{HashMap, HashSet};

use fleetwright_apply::ObjectRef;
use fleetwright_runtime::{
    Key,
    links::{Links, Topic},
    watch::Tracked,
};
use parking_lot::Mutex;

#[derive(Default)]
pub(super) struct Claims {
    listed: Links,
    state: Mutex<State>,
    /// Held while reading the unread bundles, so that several who prune share that work.
    pub(super) catching_up: tokio::sync::Mutex<()>,
}

#[derive(Default)]
struct State {
    /// Only the bundles that we serve.
    bundles: HashMap<Key, Source>,
    unread: HashSet<Key>,
    last_revision: u64,
}

struct Source {
    revision: u64,
    _secrets: Vec<Tracked>,
}

impl Claims {
    /// The bundle is new to us, or has changed. `secrets` are kept tracked.
    pub(super) fn serve(&self, bundle: &Key, secrets: Vec<Tracked>) {
        self.state.lock().bundles.insert(bundle.clone(), Source { revision: 0, _secrets: secrets });
        self.changed(bundle);
    }

    /// The bundle is gone, going, or another's: it wants nothing.
    pub(super) fn withdraw(&self, bundle: &Key) {
        let mut state = self.state.lock();
        state.bundles.remove(bundle);
        state.unread.remove(bundle);
        self.listed.set(bundle, []);
    }

    /// What the bundle lists may have changed.
    pub(super) fn changed(&self, bundle: &Key) {
        let State { bundles, unread, last_revision } = &mut *self.state.lock();
        if let Some(source) = bundles.get_mut(bundle) {
            *last_revision += 1;
            source.revision = *last_revision;
            unread.insert(bundle.clone());
        }
    }

    /// Take this before reading the bundle or its Secrets.
    pub(super) fn revision(&self, bundle: &Key) -> u64 {
        self.state.lock().bundles.get(bundle).map_or(0, |source| source.revision)
    }

    /// Records what the bundle listed at `revision`.
    pub(super) fn record(&self, bundle: &Key, revision: u64, objects: impl IntoIterator<Item = Topic>) {
        let mut state = self.state.lock();
        if state.bundles.get(bundle).is_some_and(|source| source.revision == revision) {
            self.listed.set(bundle, objects);
            state.unread.remove(bundle);
        } else if state.unread.contains(bundle) {
            self.listed.add(bundle, objects);
        }
    }

    pub(super) fn unread(&self) -> Vec<Key> {
        self.state.lock().unread.iter().cloned().collect()
    }

    /// Another bundle than `owner` that lists `object`.
    pub(super) fn successor(&self, object: &ObjectRef<'_>, owner: &Key) -> Option<Key> {
        self.listed.get(object.topic()).into_iter().find(|bundle| bundle != owner)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const OBJECT: ObjectRef<'_> =
        ObjectRef { api_version: "v1", kind: "ConfigMap", namespace: "n", name: "x" };

    #[test]
    fn a_bundle_that_changes_while_it_is_read_stays_unread_and_loses_no_claim() {
        let (claims, a, b) = (Claims::default(), Key::new("n", "a"), Key::new("n", "b"));
        claims.serve(&b, Vec::new());
        claims.record(&b, claims.revision(&b), [OBJECT.topic()]);
        assert_eq!((claims.unread(), claims.successor(&OBJECT, &b)), (vec![], None));

        let outdated = claims.revision(&b);
        claims.changed(&b);
        claims.record(&b, outdated, []);
        assert_eq!((claims.unread(), claims.successor(&OBJECT, &a)), (vec![b.clone()], Some(b.clone())));

        claims.withdraw(&b);
        claims.record(&b, outdated, [OBJECT.topic()]);
        assert_eq!((claims.unread(), claims.successor(&OBJECT, &a)), (vec![], None));
    }
}
