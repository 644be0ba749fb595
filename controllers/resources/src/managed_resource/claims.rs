//! Which bundles list which objects, so that none prunes what another still wants.
//!
//! A bundle's status cannot tell: its Secrets may have changed since. So each change counts up the
//! bundle's revision, and before anything is deleted, every bundle is read at its current one.

use std::collections::{HashMap, HashSet};

use fleetwright_apis::resources::InventoryEntry;
use fleetwright_apply::{ObjectRef, json};
use fleetwright_runtime::{
    Key,
    links::{Links, Topic},
    watch::Tracked,
};
use futures::{StreamExt, TryStreamExt};
use parking_lot::Mutex;
use serde_json::Value;

use super::{content, controller::Bundles, inventory::reference, kinds::Kinds};

const READS_AT_ONCE: usize = 8;

#[derive(Default)]
pub(super) struct Claims {
    listed: Links,
    state: Mutex<State>,
    /// Held while reading the unread bundles, so that several who prune share that work.
    catching_up: tokio::sync::Mutex<()>,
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

    /// The bundle is gone, going, or another class's. It wants nothing but `awaited`.
    pub(super) fn withdraw(&self, bundle: &Key, awaited: &[Topic]) {
        let mut state = self.state.lock();
        state.bundles.remove(bundle);
        state.unread.remove(bundle);
        self.listed.set(bundle, awaited.iter().copied());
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
    pub(super) fn record<'a>(
        &self,
        bundle: &Key,
        revision: u64,
        entries: impl IntoIterator<Item = &'a InventoryEntry>,
    ) {
        let objects = entries.into_iter().map(reference).flat_map(|object| {
            [object.topic(), namespace_topic(object.namespace), kind_topic(object.group(), object.kind)]
        });
        let mut state = self.state.lock();
        if state.bundles.get(bundle).is_some_and(|source| source.revision == revision) {
            self.listed.set(bundle, objects);
            state.unread.remove(bundle);
        } else if state.unread.contains(bundle) {
            self.listed.add(bundle, objects);
        }
    }

    fn unread(&self) -> Vec<Key> {
        self.state.lock().unread.iter().cloned().collect()
    }

    /// Another bundle than `owner` that lists `object`.
    pub(super) fn successor(&self, object: &ObjectRef<'_>, owner: &Key) -> Option<Key> {
        self.listed.get(object.topic()).into_iter().find(|bundle| bundle != owner)
    }

    /// For a Namespace or CRD, a bundle that lists an object which would be deleted along with it.
    pub(super) fn tenant(&self, object: &ObjectRef<'_>, live: &Value) -> Option<Key> {
        let topic = match (object.group(), object.kind) {
            ("", "Namespace") => namespace_topic(object.name),
            ("apiextensions.k8s.io", "CustomResourceDefinition") => {
                kind_topic(json::text(&live["spec"]["group"]), json::text(&live["spec"]["names"]["kind"]))
            }
            _ => return None,
        };
        self.listed.get(topic).into_iter().next()
    }
}

fn namespace_topic(namespace: &str) -> Topic {
    Topic::of(("namespace", namespace))
}

fn kind_topic(group: &str, kind: &str) -> Topic {
    Topic::of(("kind", group, kind))
}

impl Bundles {
    /// Reads the bundles whose own pass has yet to see their latest change.
    pub(super) async fn read_all_claims(&self) -> Result<(), String> {
        for watch in [self.cache.progress(), self.secrets.progress()] {
            watch.settled("").await.map_err(|error| error.to_string())?;
        }
        let claims = &self.triggers.claims;
        let _turn = claims.catching_up.lock().await;
        let unread = futures::stream::iter(claims.unread()).map(Ok);
        unread.try_for_each_concurrent(READS_AT_ONCE, |key| async move { self.read_claims(&key).await }).await
    }

    async fn read_claims(&self, key: &Key) -> Result<(), String> {
        let revision = self.triggers.claims.revision(key);
        let Some(Ok(bundle)) = self.cache.get(key).and_then(|cached| cached.decode()) else { return Ok(()) };
        let (secrets, additions) = (bundle.secrets(key.namespace()).collect(), self.additions(key, &bundle));
        let (items, is_complete) = match content::read(self.hub.cluster.rest(), secrets, additions).await {
            Ok(content) => (content.items, content.errors.is_empty()),
            Err(error) if error.is_lasting() => (Vec::new(), false),
            Err(error) => return Err(error.to_string()),
        };
        let mut kinds = Kinds::new(&self.target, &items, &bundle.status.resources);
        let mut listed: Vec<_> =
            items.into_iter().filter(|item| !item.is_released()).map(|item| item.entry).collect();
        kinds.place(listed.iter_mut().collect()).await;
        let (permit, had) = (self.permit(key, &bundle), &bundle.status.resources);
        let had: HashSet<_> = had.iter().map(|entry| reference(entry).topic()).collect();
        listed.retain(|entry| permit.covers(entry) || had.contains(&reference(entry).topic()));
        if !is_complete || bundle.is_ignored() || bundle.is_suspended() {
            listed.extend(bundle.status.resources);
        }
        self.triggers.claims.record(key, revision, &listed);
        Ok(())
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
        let [api_version, kind, namespace, name] = ["v1", "ConfigMap", "n", "x"].map(String::from);
        let entry = InventoryEntry { api_version, kind, namespace, name, ..InventoryEntry::default() };
        claims.serve(&b, Vec::new());
        claims.record(&b, claims.revision(&b), [&entry]);
        assert_eq!((claims.unread(), claims.successor(&OBJECT, &b)), (vec![], None));

        let outdated = claims.revision(&b);
        claims.changed(&b);
        claims.record(&b, outdated, []);
        assert_eq!((claims.unread(), claims.successor(&OBJECT, &a)), (vec![b.clone()], Some(b.clone())));

        claims.withdraw(&b, &[]);
        claims.record(&b, outdated, [&entry]);
        assert_eq!((claims.unread(), claims.successor(&OBJECT, &a)), (vec![], None));
    }
}
