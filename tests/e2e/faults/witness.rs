//! Judges every change to the objects of one kind, by a watch that the faults do not touch.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use anyhow::Result;
use fleetwright_testbed::{Client, PATIENCE, Resource, wait_until};
use serde_json::Value;

use crate::support::{Manifest, cluster_object, items};

pub struct Witness(Arc<OnceLock<String>>);

pub struct Change<'a> {
    pub before: Option<&'a Value>,
    pub after: Option<&'a Value>,
    /// The rest of the kind at that moment, by UID.
    pub others: &'a BTreeMap<String, Value>,
}

impl Witness {
    /// It misses only what happens while the API server restarts, or the CRD is away.
    pub fn start(
        client: &Client,
        kind: Resource,
        judge: impl Fn(&Change<'_>) -> Result<()> + Send + 'static,
    ) -> Self {
        let (verdict, client) = (Arc::<OnceLock<String>>::default(), client.clone());
        let witness = Self(verdict.clone());
        let open = move || -> Result<_> {
            let list = client.get(&kind.path()?)?;
            Ok((kind.watch(list.version())?, list))
        };
        std::thread::spawn(move || {
            while Arc::strong_count(&verdict) > 1 {
                let Ok((events, list)) = wait_until("the watch opens", PATIENCE, &open) else { continue };
                let mut all =
                    BTreeMap::from_iter(items(&list["items"]).iter().map(|it| (it.uid().into(), it.clone())));
                for event in events.map_while(Result::ok).take_while(|event| event["type"] != "ERROR") {
                    let object = &event["object"];
                    let (before, after) =
                        (all.remove(object.uid()), Some(object).filter(|_| event["type"] != "DELETED"));
                    if let Err(error) = judge(&Change { before: before.as_ref(), after, others: &all }) {
                        let _ = verdict.set(error.to_string());
                    }
                    all.extend(after.map(|it| (it.uid().to_owned(), it.clone())));
                }
            }
        });
        witness
    }

    pub fn assert_content(&self) {
        assert_eq!(self.0.get(), None);
    }
}

/// Whether the objects of that CRD are not being deleted along with it.
pub fn is_crd_intact(client: &Client, name: &str) -> bool {
    is_alive(client, &cluster_object("apiextensions.k8s.io/v1", "CustomResourceDefinition", name))
}

/// Whether the object exists, with the manifest's UID if that has one, and is not being deleted.
pub fn is_alive(client: &Client, manifest: &Value) -> bool {
    let uid = manifest["metadata"]["uid"].as_str();
    let found = client.resource_of(manifest).get(manifest.name());
    found.is_ok_and(|it| !it.is_terminating() && uid.is_none_or(|uid| uid == it.uid()))
}
