//! Finds the autoscalers that decide parts of a workload.
//!
//! They are watched only from the first time that a workload's scale differs from its manifest.

use std::sync::{
    Arc, OnceLock,
    atomic::{AtomicBool, Ordering},
};

use fleetwright_runtime::{
    client::{ApiError, Query, RawObject, Resource, split_api_version},
    watch::Cache,
};
use serde_json::Value;

use super::Target;
use crate::{Equivalences, ObjectRef, json, merge::Scaled};

const HVPA_GROUP: &str = "autoscaling.k8s.io";

#[derive(Default)]
pub(super) struct Autoscalers {
    horizontal: OnceLock<Cache<Autoscaler>>,
    hvpas: OnceLock<Cache<Autoscaler>>,
    /// Spares a discovery request per workload on the many clusters without that kind.
    no_hvpas: Arc<AtomicBool>,
}

#[derive(PartialEq)]
struct Autoscaler {
    group: String,
    kind: String,
    name: String,
    scales: Scaled,
}

impl Autoscaler {
    fn of(object: &RawObject) -> Option<Self> {
        let spec = &object.parse::<Value>().ok()?["spec"];
        let (target, scales) = match &spec["scaleTargetRef"] {
            Value::Null => (
                &spec["targetRef"],
                Scaled { replicas: spec["hpa"]["deploy"] == true, resources: spec["vpa"]["deploy"] == true },
            ),
            target => (target, Scaled { replicas: true, resources: false }),
        };
        let field = |name| json::text(&target[name]);
        Some(Self {
            group: split_api_version(field("apiVersion")).0.into(),
            kind: field("kind").into(),
            name: field("name").into(),
            scales,
        })
    }
}

impl Autoscalers {
    /// To be called with the group of each CRD that changes.
    pub(super) fn forget_absence(&self) -> impl Fn(&str) + use<> {
        let no_hvpas = self.no_hvpas.clone();
        move |group| {
            if group == HVPA_GROUP {
                no_hvpas.store(false, Ordering::Relaxed);
            }
        }
    }

    /// Whether autoscalers that were found before are still there.
    pub(super) fn still_scale(&self, workload: &ObjectRef<'_>, before: Scaled) -> bool {
        let mut now = Scaled::default();
        if before == now {
            return true;
        }
        for cache in [&self.horizontal, &self.hvpas].into_iter().filter_map(OnceLock::get) {
            cache.for_each(workload.namespace, |_, found| {
                if found.name == workload.name {
                    now = now | found.scales;
                }
            });
        }
        now | before == now
    }
}

impl Target {
    /// Which of the `disputed` parts of a workload an autoscaler decides.
    pub(super) async fn autoscaled(
        &self,
        workload: &ObjectRef<'_>,
        disputed: Scaled,
        equivalences: &Equivalences<'_>,
    ) -> Result<Scaled, ApiError> {
        let mut found = Scaled::default();
        if disputed.replicas {
            let resource = Resource::horizontal_pod_autoscalers();
            found = self.search(&resource, &self.autoscalers.horizontal, workload, equivalences).await?;
        }
        if found | disputed != found && !self.autoscalers.no_hvpas.load(Ordering::Relaxed) {
            match self.cluster.discovery().resolve(&format!("{HVPA_GROUP}/v1alpha1"), "Hvpa").await? {
                Some(hvpas) => {
                    found =
                        found | self.search(&hvpas, &self.autoscalers.hvpas, workload, equivalences).await?
                }
                None => self.autoscalers.no_hvpas.store(true, Ordering::Relaxed),
            }
        }
        Ok(found)
    }

    async fn search(
        &self,
        resource: &Resource,
        cache: &OnceLock<Cache<Autoscaler>>,
        workload: &ObjectRef<'_>,
        equivalences: &Equivalences<'_>,
    ) -> Result<Scaled, ApiError> {
        let cache = cache.get_or_init(|| {
            let announce = self.announce.clone();
            Cache::new(&self.source(resource, Query::all()), Autoscaler::of, move |update| {
                for Autoscaler { name, .. } in update.before.into_iter().chain(update.after) {
                    for kind in ["Deployment", "StatefulSet", "DaemonSet"] {
                        let workload = ObjectRef {
                            api_version: "apps/v1",
                            kind,
                            namespace: update.key.namespace(),
                            name,
                        };
                        announce(workload.topic(), update.cause.into());
                    }
                }
            })
        });
        let kind = equivalences.canonical((workload.group(), workload.kind));
        let scales = |found: &Autoscaler| {
            let is_its =
                found.name == workload.name && equivalences.canonical((&found.group, &found.kind)) == kind;
            if is_its { found.scales } else { Scaled::default() }
        };
        let mut all = Scaled::default();
        if cache.progress().settled(workload.namespace).await.is_ok() {
            cache.for_each(workload.namespace, |_, found| all = all | scales(found));
        }
        if all == Scaled::default() {
            // A new autoscaler may act before the watch reports it, and undoing that would end pods.
            let each = |object| {
                all = all | Autoscaler::of(&object).as_ref().map(scales).unwrap_or_default();
                Ok(())
            };
            self.cluster.rest().list(resource, workload.namespace, &Query::all(), each).await?;
        }
        Ok(all)
    }
}
