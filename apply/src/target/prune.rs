//! Deletes objects that are no longer wanted, workloads first.

use std::{collections::HashSet, time::Duration};

use fleetwright_runtime::{
    client::{ApiError, Query, Resource, Rest},
    clock,
};
use futures::{StreamExt, stream::FuturesOrdered};
use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use kube::{api::PropagationPolicy, core::Selector};
use serde_json::{Value, json};

use super::{Managed, Target, apply::ATTEMPTS, managed::Current};
use crate::{
    ObjectRef, json,
    order::{self, Stage},
};

const AT_ONCE: usize = 8;

/// What is to become of an object that is no longer wanted.
#[derive(Debug, Eq, PartialEq)]
pub enum Disposal {
    /// It is not ours to touch.
    Leave,
    /// It stays, with these annotations set, or removed if `None`.
    Annotate(Vec<(&'static str, Option<String>)>),
    /// It cannot go yet, for this reason.
    Wait(String),
    /// It goes.
    Delete {
        /// Clear its finalizers once it has been terminating for this long. An error is shown while it waits.
        finalize_after: Result<Option<Duration>, String>,
        /// Delete a StatefulSet's volume claims too.
        with_claims: bool,
    },
}

/// How far an object has come.
#[derive(Debug, Eq, PartialEq)]
pub enum Pruned {
    /// It is gone, or is to stay: forget it.
    Done,
    /// Others must go first.
    Queued,
    /// Its going will be announced.
    Pending {
        /// What it waits for.
        why: String,
        /// When to try again regardless.
        retry_in: Option<Duration>,
    },
}

impl Target {
    /// Takes each object as far as it can go now. `decide` sees it as it is live.
    pub async fn prune(
        &self,
        objects: &mut [&mut Managed],
        decide: &(impl Fn(&ObjectRef<'_>, &Value) -> Disposal + Sync),
    ) -> Vec<Result<Pruned, ApiError>> {
        let crds = objects.iter().filter(|object| *object.resource == Resource::crds());
        let crds: HashSet<String> = crds.map(|crd| crd.key.name().to_owned()).collect();
        let stage_of =
            |object: &Managed| Stage::of(&object.reference(), crds.contains(&object.resource.to_string()));
        let mut results: Vec<_> = objects.iter().map(|_| Ok(Pruned::Queued)).collect();
        for current in [Stage::Operands, Stage::Workloads, Stage::Rest] {
            let mut stage: Vec<_> = objects
                .iter_mut()
                .zip(&mut results)
                .filter(|(object, _)| stage_of(object) == current)
                .collect();
            for batch in stage.chunks_mut(AT_ONCE) {
                let mut running = FuturesOrdered::new();
                for (object, result) in batch {
                    running.push_back(async { **result = self.dispose_of(object, decide).await });
                }
                running.count().await;
            }
            let holds_up =
                |object: &Managed| current == Stage::Operands || order::is_workload(&object.reference());
            if stage.iter().any(|(object, result)| holds_up(object) && !matches!(result, Ok(Pruned::Done))) {
                break;
            }
        }
        results
    }

    async fn dispose_of(
        &self,
        object: &mut Managed,
        decide: &(impl Fn(&ObjectRef<'_>, &Value) -> Disposal + Sync),
    ) -> Result<Pruned, ApiError> {
        if !object.may_exist {
            return Ok(Pruned::Done);
        }
        object.watch_started().await;
        let mut overtaken = None;
        // Each write is followed by another look, which is how we learn that the object has gone.
        for _ in 0..ATTEMPTS {
            let current = match self.read(object).await {
                // No object can have such a name.
                Ok(None) | Err(ApiError::Invalid(_)) => return Ok(Pruned::Done),
                Ok(Some(current)) => current,
                Err(error) => return Err(error),
            };
            match self.advance(object, &current, decide).await {
                Ok(Some(pruned)) => return Ok(pruned),
                Ok(None) => {}
                Err(error) if error.is_conflict() || error.is_not_found() => overtaken = Some(error),
                Err(error) => return Err(error),
            }
        }
        Err(overtaken.unwrap_or_else(|| ApiError::Invalid("something keeps bringing it back".to_owned())))
    }

    /// `None` after a write that may have removed the object.
    async fn advance(
        &self,
        object: &mut Managed,
        current: &Current,
        decide: &impl Fn(&ObjectRef<'_>, &Value) -> Disposal,
    ) -> Result<Option<Pruned>, ApiError> {
        let (rest, live) = (self.rest_for(object), current.raw.parse::<Value>()?);
        let (finalize_after, with_claims) = match decide(&object.reference(), &live) {
            Disposal::Leave => return Ok(Some(Pruned::Done)),
            Disposal::Wait(why) => return Ok(Some(Pruned::Pending { why, retry_in: None })),
            Disposal::Annotate(annotations) => {
                let annotations = Value::from_iter(annotations);
                let patch = json!({"metadata": {"resourceVersion": current.raw.version(), "annotations": annotations}});
                return rest.patch(&object.resource, &object.key, &patch).await.map(|_| Some(Pruned::Done));
            }
            Disposal::Delete { finalize_after, with_claims } => (finalize_after, with_claims),
        };

        let (group, kind) = (object.resource.group(), object.resource.kind());
        let Ok(since) = json::text(&live["metadata"]["deletionTimestamp"]).parse::<Timestamp>() else {
            if with_claims && (group, kind) == ("apps", "StatefulSet") {
                self.delete_claims(&rest, &object.reference(), &live).await?;
            }
            // In the foreground, a workload lasts until its pods have gone.
            let propagation =
                matches!(group, "apps" | "batch" | "extensions").then_some(PropagationPolicy::Foreground);
            rest.delete(&object.resource, &current.raw, propagation).await?;
            tracing::info!("deleted {}", object.reference());
            return Ok(None);
        };

        let is_namespace = (group, kind) == ("", "Namespace");
        let inner = if is_namespace { json::items(&live["spec"]["finalizers"]) } else { &[] };
        let finalizers: Vec<&str> =
            json::items(&live["metadata"]["finalizers"]).iter().chain(inner).map(json::text).collect();
        let mut why = if finalizers.is_empty() {
            "it is terminating".to_owned()
        } else {
            format!("it waits for finalizer {}", finalizers.join(", "))
        };
        let remaining = match finalize_after {
            Ok(after) => after.map(|after| since.checked_add(after).map_or(after, clock::until)),
            Err(mistake) => {
                why = format!("{why}; {mistake}");
                None
            }
        };
        if remaining == Some(Duration::ZERO) && !finalizers.is_empty() {
            self.clear_finalizers(object, current, live.clone()).await?;
            return Ok(None);
        }
        self.follow(object, current).await?;
        Ok(Some(Pruned::Pending { why, retry_in: remaining.filter(|remaining| !remaining.is_zero()) }))
    }

    /// A Namespace has two lists, and takes two calls.
    async fn clear_finalizers(
        &self,
        object: &Managed,
        current: &Current,
        mut live: Value,
    ) -> Result<(), ApiError> {
        let (rest, Managed { resource, key, .. }) = (self.rest_for(object), object);
        if json::items(&live["metadata"]["finalizers"]).is_empty() {
            json::set(&mut live, &["spec", "finalizers"], &json!([]));
            rest.replace_subresource(resource, key, "finalize", &live).await?;
        } else {
            rest.patch(
                resource,
                key,
                &json!({"metadata": {"resourceVersion": current.raw.version(), "finalizers": null}}),
            )
            .await?;
        }
        tracing::info!("cleared the finalizers of {}", object.reference());
        Ok(())
    }

    /// Deletes the claims that match the whole selector and are named as this StatefulSet names its own.
    async fn delete_claims(&self, rest: &Rest, set: &ObjectRef<'_>, live: &Value) -> Result<(), ApiError> {
        let templates = json::items(&live["spec"]["volumeClaimTemplates"]);
        if templates.is_empty() {
            return Ok(());
        }
        let prefixes: Vec<String> = templates
            .iter()
            .map(|it| format!("{}-{}-", json::text(&it["metadata"]["name"]), set.name))
            .collect();
        let is_ordinal = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
        let selector =
            Selector::try_from(serde_json::from_value::<LabelSelector>(live["spec"]["selector"].clone())?)
                .map_err(|error| ApiError::Invalid(format!("its selector cannot be read: {error}")))?;

        let resource = Resource::namespaced("v1", "PersistentVolumeClaim", "persistentvolumeclaims");
        let query = Query::all().labels(selector.to_string()).metadata_only();
        let mut claims = Vec::new();
        let each = |claim: fleetwright_runtime::client::RawObject| {
            if prefixes.iter().any(|prefix| claim.key().name().strip_prefix(prefix).is_some_and(is_ordinal)) {
                // A claim with an owner of its own has its own fate.
                let live = claim.parse()?;
                if json::annotation(&live, self.marks.owner_annotation).is_empty()
                    && !(self.marks.is_kept)(&live)
                {
                    claims.push(claim);
                }
            }
            Ok(())
        };
        rest.list(&resource, set.namespace, &query, each).await?;
        for claim in claims {
            rest.delete(&resource, &claim, None).await?;
            tracing::info!("deleted PersistentVolumeClaim {:?}", claim.key().to_string());
        }
        Ok(())
    }
}
