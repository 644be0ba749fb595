//! Brings one object in line with its manifest, with as few requests as certainty allows.

use fleetwright_runtime::{
    client::{ApiError, Write},
    links::digest,
};
use serde_json::{Value, json};

use super::{
    Applied, ApplyError, Managed, Policy, Target,
    managed::{Current, Known, Verified},
};
use crate::{
    Manifest, drift,
    fingerprint::Fingerprint,
    json::{self, annotation},
    merge::{self, Rules, Scaled},
    order, refusal,
};

/// Controllers update the status of a busy object between our read and our write.
pub(super) const ATTEMPTS: usize = 5;

/// One attempt's end: done, failed for good, or overtaken by another writer.
pub(super) enum Setback {
    Api(ApiError),
    Final(ApplyError),
}

impl From<ApiError> for Setback {
    fn from(error: ApiError) -> Self {
        Self::Api(error)
    }
}

struct Job<'a> {
    target: &'a Target,
    object: &'a mut Managed,
    policy: &'a Policy<'a>,
    manifest: Value,
    wanted: u64,
    /// The object was once in order under this manifest, so any difference is somebody's edit.
    applied_before: bool,
}

impl Target {
    /// Creates or updates `object`, unless it is known, or found, to need nothing.
    pub async fn apply(
        &self,
        object: &mut Managed,
        manifest: &Manifest,
        policy: &Policy<'_>,
    ) -> Result<Applied, ApplyError> {
        let Rules { labels, annotations, scaled, ignored } = policy.rules;
        let wanted =
            digest((manifest.digest(), labels.force, annotations.force, scaled, ignored, policy.create_only));
        let applied_before = object.was_applied(wanted, policy.applied_before);
        // A large bundle that needs no request would otherwise keep the thread to itself.
        tokio::task::coop::consume_budget().await;
        object.watch_started().await;
        if applied_before && !policy.always_update && self.is_settled(object) {
            return Ok(Applied::Unchanged);
        }
        Job { target: self, object, policy, manifest: manifest.value(), wanted, applied_before }.run().await
    }

    /// Asks the server whether it would take `manifest`, and stores nothing.
    pub async fn rehearse(
        &self,
        object: &mut Managed,
        manifest: &Manifest,
        policy: &Policy<'_>,
    ) -> Result<(), ApplyError> {
        let (rest, manifest) = (self.rest_for(object), manifest.value());
        let (resource, key) = (object.resource.clone(), object.key.clone());
        let failed = |error| ApplyError::Failed(refusal::describe(policy.hides(&resource), &error));
        if let Some(current) = self.read(object).await.map_err(failed)? {
            let live = current.raw.parse().map_err(failed)?;
            let merged = merge::merge(resource.group(), resource.kind(), &manifest, &live, &policy.rules);
            let is_replaceable = || (policy.on_invalid)(&merged).is_ok_and(|replacement| replacement.allowed);
            match rest.replace(&resource, &key, &merged, Write::DryRun).await {
                Err(error) if error.code() == Some(422) && is_replaceable() => {}
                // A conflict comes before validation, so it says nothing. The real write will.
                Err(error) if !error.is_conflict() => return Err(failed(error)),
                _ => return Ok(()),
            }
        }
        match rest.create(&resource, &key, &manifest, Write::DryRun).await {
            Err(error) if !is_only_in_the_way(&error) => Err(failed(error)),
            _ => Ok(()),
        }
    }
}

impl Job<'_> {
    async fn run(mut self) -> Result<Applied, ApplyError> {
        let known = self.object.known();
        if let Known::Present(live) = &known
            && self.applied_before
            // The watch sees more than a deputy may, so that must have read the object once.
            && (self.object.deputy.is_none() || self.object.was_ours())
            && !self.policy.always_update
            && self.policy.create_only.is_none()
            && live.vouches_for(&self.manifest, &self.policy.rules)
        {
            self.verify(live.content.digest, Scaled::default());
            return Ok(Applied::Unchanged);
        }
        // A new object is created without a look first, which halves the requests for a new bundle.
        let mut look = self.object.may_exist || matches!(known, Known::Present(_));
        let mut attempts = 1..ATTEMPTS;
        loop {
            match self.attempt(look).await {
                Ok(applied) => return Ok(applied),
                Err(Setback::Final(error)) => return Err(error),
                // Validation and admission come before the server notices that the object exists.
                Err(Setback::Api(error))
                    if (error.is_conflict() || (!look && error.status().is_some()))
                        && attempts.next().is_some() =>
                {
                    look = true;
                }
                Err(Setback::Api(error)) => {
                    return Err(ApplyError::Failed(refusal::describe(
                        self.policy.hides(&self.object.resource),
                        &error,
                    )));
                }
            }
        }
    }

    async fn attempt(&mut self, look: bool) -> Result<Applied, Setback> {
        let current = if look { self.target.read(self.object).await? } else { None };
        let Some(current) = current else { return self.create().await };
        let live: Value = current.raw.parse()?;
        let owner = annotation(&live, self.target.marks.owner_annotation);
        let is_foreign =
            !owner.is_empty() && owner != self.policy.owner && self.policy.adopt_from != Some(owner);
        self.object.may_exist = true;
        match self.policy.create_only {
            Some(mark) if !is_foreign && !annotation(&live, mark).is_empty() => {
                self.unmark(&current, mark).await
            }
            Some(_) => self.finish(&current, Scaled::default(), Applied::Unchanged).await,
            None if is_foreign => Err(Setback::Final(ApplyError::OwnedBy(owner.to_owned()))),
            None => self.update(&current, &live).await,
        }
    }

    async fn create(&mut self) -> Result<Applied, Setback> {
        let applied =
            if self.applied_before { self.repair("was deleted".to_owned())? } else { Applied::Created };
        // Set first, since the pass may be cancelled while the request is under way.
        let may_have_existed = std::mem::replace(&mut self.object.may_exist, true);
        let (rest, ticket) = (self.target.rest_for(self.object), self.object.before_request());
        let created =
            rest.create(&self.object.resource, &self.object.key, &self.manifest, Write::Store).await;
        if created.as_ref().is_err_and(|error| matches!(error.code(), Some(400..500))) {
            self.object.may_exist = may_have_existed;
        }
        if created.as_ref().is_err_and(lacks_namespace) {
            return Err(Setback::Final(ApplyError::NoNamespace));
        }
        let created = self.target.note(self.object, ticket, created?)?;
        self.finish(&created, Scaled::default(), applied).await
    }

    async fn unmark(&mut self, current: &Current, mark: &str) -> Result<Applied, Setback> {
        let patch =
            json!({"metadata": {"resourceVersion": current.raw.version(), "annotations": {mark: null}}});
        let ticket = self.object.before_request();
        let patched =
            self.target.rest_for(self.object).patch(&self.object.resource, &self.object.key, &patch).await?;
        let patched = self.target.note(self.object, ticket, patched)?;
        self.finish(&patched, Scaled::default(), Applied::Updated).await
    }

    async fn update(&mut self, current: &Current, live: &Value) -> Result<Applied, Setback> {
        let rescaled = drift::rescaled(&self.manifest, live, self.target.marks.our_managers)
            .filter(|_| !self.policy.rules.keep_replicas());
        let (mut merged, autoscaled) = self.merge(live, rescaled.is_some()).await?;
        // No rule may exempt our marks: without them the object is neither watched nor known to be ours.
        let marks = &self.target.marks;
        for mark in
            [["metadata", "labels", marks.label.0], ["metadata", "annotations", marks.owner_annotation]]
        {
            json::set(&mut merged, &mark, json::at(&self.manifest, &mark));
        }
        let is_same = |object: &Value| Fingerprint::of(object).digest == current.live.content.digest;
        let mut applied = Applied::Updated;
        if !self.policy.always_update {
            let doubt = drift::find(&merged, live, self.target.marks.our_managers).err();
            let doubt = doubt.or(rescaled.filter(|_| !autoscaled.replicas));
            // The count may be our own from before an autoscaler came and went.
            let is_marked = annotation(live, self.target.marks.owner_annotation) == self.policy.owner;
            let explained = doubt.is_none()
                && is_marked
                && self.applied_before
                && merged["spec"]["replicas"] == live["spec"]["replicas"];
            // We saw the manifest change to something that the object lacks, or the object is not ours yet.
            let is_certain = !is_marked
                || (self.object.was_ours()
                    && !self.applied_before
                    && !current.live.content.has_all_of(&merged));
            if explained
                || is_same(&merged)
                || (!is_certain && is_same(&self.replace(current, &merged, Write::DryRun).await?.parse()?))
            {
                return self.finish(current, autoscaled, Applied::Unchanged).await;
            }
            if self.applied_before && (is_marked || doubt.is_some()) {
                let who =
                    doubt.and_then(|doubt| doubt.rival).map(|rival| format!(" by field manager {rival:?}"));
                applied = self.repair(format!("was changed{}", who.unwrap_or_default()))?;
            }
        }
        let ticket = self.object.before_request();
        let written = self.replace(current, &merged, Write::Store).await?;
        let written = self.target.note(self.object, ticket, written)?;
        self.finish(&written, autoscaled, applied).await
    }

    /// Autoscalers are looked for only if one would make a difference.
    async fn merge(&self, live: &Value, is_rescaled: bool) -> Result<(Value, Scaled), ApiError> {
        let (object, rules) = (self.object.reference(), self.policy.rules);
        let with = |scaled| {
            merge::merge(
                object.group(),
                object.kind,
                &self.manifest,
                live,
                &Rules { scaled: rules.scaled | scaled, ..rules },
            )
        };
        let plain = with(Scaled::default());
        if !order::is_workload(&object) {
            return Ok((plain, Scaled::default()));
        }
        let disputed = Scaled {
            replicas: is_rescaled || with(Scaled { replicas: true, resources: false }) != plain,
            resources: with(Scaled { replicas: false, resources: true }) != plain,
        };
        let autoscaled = self.target.autoscaled(&object, disputed, self.policy.equivalences).await?;
        Ok((with(autoscaled), autoscaled))
    }

    async fn replace(
        &mut self,
        current: &Current,
        merged: &Value,
        write: Write,
    ) -> Result<fleetwright_runtime::client::RawObject, Setback> {
        match self
            .target
            .rest_for(self.object)
            .replace(&self.object.resource, &self.object.key, merged, write)
            .await
        {
            Err(error) if error.code() == Some(422) => {
                Err(self.delete_invalid(current, merged, error).await?)
            }
            result => Ok(result?),
        }
    }

    /// Deletes an object that cannot be updated, if that is allowed and its successor can be created.
    async fn delete_invalid(
        &mut self,
        current: &Current,
        merged: &Value,
        refused: ApiError,
    ) -> Result<Setback, Setback> {
        let (rest, resource, key) =
            (self.target.rest_for(self.object), &self.object.resource, &self.object.key);
        let why = refusal::describe(self.policy.hides(resource), &refused);
        let failed = |text| Setback::Final(ApplyError::Failed(text));
        let replacement =
            (self.policy.on_invalid)(merged).map_err(|mistake| failed(format!("{why}; {mistake}")))?;
        let is_immutable = matches!((resource.group(), resource.kind()), ("", "ConfigMap" | "Secret"))
            && refused.to_string().contains("when `immutable` is set");
        if !replacement.allowed && !is_immutable {
            return Ok(Setback::Api(refused));
        }
        match rest.create(resource, key, &self.manifest, Write::DryRun).await {
            Err(error) if is_only_in_the_way(&error) => {}
            Err(error) => {
                return Ok(failed(format!(
                    "it is kept, since its replacement would be refused too: {}",
                    refusal::describe(self.policy.hides(resource), &error)
                )));
            }
            Ok(_) => {}
        }
        if json::at(merged, &["metadata", "deletionTimestamp"]).is_null() {
            rest.delete(resource, &current.raw, replacement.propagation).await?;
        }
        Ok(Setback::Final(ApplyError::Replacing(why)))
    }

    fn repair(&self, what: String) -> Result<Applied, Setback> {
        self.object.repair(what).map_err(Setback::Final)
    }

    async fn finish(
        &mut self,
        current: &Current,
        autoscaled: Scaled,
        applied: Applied,
    ) -> Result<Applied, Setback> {
        self.object.count(&applied);
        self.verify(current.live.content.digest, autoscaled);
        self.target.follow(self.object, current).await?;
        Ok(applied)
    }

    fn verify(&mut self, content: u64, autoscaled: Scaled) {
        let content = self.policy.create_only.is_none().then_some(content);
        self.object.verified = Some(Verified { wanted: Some(self.wanted), content, autoscaled });
    }
}

pub(super) fn lacks_namespace(error: &ApiError) -> bool {
    let details = error.status().and_then(|status| status.details.as_ref());
    error.is_not_found() && details.is_some_and(|details| details.kind == "namespaces")
}

/// Whether a create was refused only because the object that it would replace still exists.
fn is_only_in_the_way(error: &ApiError) -> bool {
    error.is_conflict()
        || ["already allocated", "exceeded quota"].iter().any(|text| error.to_string().contains(text))
}
