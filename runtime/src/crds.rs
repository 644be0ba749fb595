//! What the hub's CRDs say of themselves, from one watch of their metadata on every replica.

use std::{collections::BTreeMap, sync::Arc};

use serde::Deserialize;
use serde_json::Value;
use tokio::sync::watch;

use crate::{
    Key,
    client::{Query, RawObject, Resource},
    cluster::{Cluster, Namespaces},
    controller::PART_OF,
    watch::{Cache, Progress, Source},
};

/// Names the instance that converts a CRD, as `<namespace>/<instance>`.
pub const SERVED_BY: &str = "fleetwright.dev/served-by";

/// Every CRD of the hub.
pub struct InstalledCrds {
    cache: Cache<InstalledCrd>,
    changed: watch::Sender<()>,
}

/// One of them.
#[derive(PartialEq)]
pub struct InstalledCrd {
    labels: Box<[(String, String)]>,
    pub(crate) served_by: Option<String>,
}

impl InstalledCrd {
    fn read(object: &RawObject) -> Option<Self> {
        #[derive(Deserialize)]
        struct Whole {
            metadata: Metadata,
        }
        #[derive(Default, Deserialize)]
        #[serde(default)]
        struct Metadata {
            labels: BTreeMap<String, String>,
            annotations: BTreeMap<String, String>,
        }
        let Metadata { labels, mut annotations } = object.parse::<Whole>().ok()?.metadata;
        Some(Self { labels: labels.into_iter().collect(), served_by: annotations.remove(SERVED_BY) })
    }

    /// The value of one of its labels.
    pub fn label(&self, key: &str) -> Option<&str> {
        self.labels.iter().find(|(name, _)| name == key).map(|(_, value)| value.as_str())
    }

    /// The instance that converts it, as `<namespace>/<instance>`.
    pub fn served_by(&self) -> Option<&str> {
        self.served_by.as_deref()
    }

    /// Whether it is one that we ship.
    pub fn is_ours(&self) -> bool {
        self.label(PART_OF.0) == Some(PART_OF.1)
    }
}

/// The `apiVersion` in which a CRD's objects are best read: the stored one, which needs no conversion.
/// `None` until the CRD is established, and once it is being deleted.
pub fn served_api(crd: &RawObject) -> Option<String> {
    let crd: Value = crd.parse().ok().filter(|crd: &Value| crd["metadata"]["deletionTimestamp"].is_null())?;
    let conditions = crd["status"]["conditions"].as_array()?;
    conditions.iter().find(|it| it["type"] == "Established" && it["status"] == "True")?;
    let served = crd["spec"]["versions"].as_array()?.iter().filter(|version| version["served"] == true);
    let version = served.max_by_key(|version| version["storage"] == true)?;
    Some(format!("{}/{}", crd["spec"]["group"].as_str()?, version["name"].as_str()?))
}

impl InstalledCrds {
    pub(crate) fn watch(cluster: &Cluster) -> Self {
        let query = Query::all().metadata_only();
        let source = Source { cluster, resource: &Resource::crds(), namespaces: &Namespaces::all(), query };
        let changed = watch::Sender::new(());
        let notify = changed.clone();
        Self { cache: Cache::new(&source, InstalledCrd::read, move |_| notify.send_replace(())), changed }
    }

    /// `None` if it is not installed, or not yet listed.
    pub fn get(&self, name: &str) -> Option<Arc<InstalledCrd>> {
        self.cache.get(&Key::new("", name))
    }

    /// Whether they are known.
    pub fn progress(&self) -> &Progress {
        self.cache.progress()
    }

    /// Announces each one that comes, goes or is relabelled.
    pub fn changes(&self) -> watch::Receiver<()> {
        self.changed.subscribe()
    }
}
