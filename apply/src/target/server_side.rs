//! Leaves the merge to the server, and asks it by dry run whether there is anything to write.

use fleetwright_runtime::{
    client::{ApiError, Resource, Write},
    links::digest,
};
use serde_json::Value;

use super::{
    Applied, ApplyError, Managed, Target,
    apply::{ATTEMPTS, Setback, lacks_namespace},
    managed::{Current, Verified},
};
use crate::{Manifest, drift, fingerprint::Fingerprint, json, merge::Scaled, refusal};

/// How to apply one manifest on the server.
#[derive(Clone, Copy)]
pub struct ServerSide<'a> {
    /// Whose the object is to be, as the owner annotation says it.
    pub owner: &'a str,
    /// Another owner, from whom it may be taken.
    pub adopt_from: Option<&'a str>,
    /// The field manager.
    pub manager: &'a str,
    /// Take fields from other managers.
    pub force: bool,
    /// The owner's own records show that this very manifest, under these rules, was the last applied.
    pub applied_before: bool,
    /// What stays live although the manifest sets it.
    pub keep_live: Option<KeepLive<'a>>,
}

/// Fields that are sent with their live value. Left out, they would be removed unless somebody else owns them.
#[derive(Clone, Copy)]
pub struct KeepLive<'a> {
    /// Changes whenever the choice of fields does.
    pub digest: u64,
    /// Copies them into the manifest from the live object.
    pub copy: &'a (dyn Fn(&mut Value, &Value) + Sync),
}

impl Target {
    /// Applies `manifest` on the server, unless `object` is known, or found, to need nothing.
    pub async fn apply_on_server(
        &self,
        object: &mut Managed,
        manifest: &Manifest,
        policy: &ServerSide<'_>,
    ) -> Result<Applied, ApplyError> {
        let kept = policy.keep_live.map(|keep| keep.digest);
        let wanted = digest((manifest.digest(), policy.manager, policy.force, kept));
        let applied_before = object.was_applied(wanted, policy.applied_before);
        tokio::task::coop::consume_budget().await;
        object.watch_started().await;
        if applied_before && self.is_settled(object) {
            return Ok(Applied::Unchanged);
        }
        let mut policy = ServerSide { applied_before, ..*policy };
        let mut attempts = 1..ATTEMPTS;
        loop {
            let error = match self.attempt_on_server(object, manifest.value(), &policy).await {
                Ok((applied, current)) => {
                    object.count(&applied);
                    let content = Some(current.live.content.digest);
                    object.verified =
                        Some(Verified { wanted: Some(wanted), content, autoscaled: Scaled::default() });
                    return Ok(applied);
                }
                Err(Setback::Final(error)) => return Err(error),
                Err(Setback::Api(error)) if lacks_namespace(&error) => return Err(ApplyError::NoNamespace),
                Err(Setback::Api(error)) => error,
            };
            let text = refusal::describe(*object.resource == Resource::secrets(), &error);
            let is_ours = |conflict: &&str| {
                self.marks.our_managers.iter().any(|ours| conflict.contains(&format!("with {ours:?}")))
            };
            match conflicts(&error) {
                conflicts if !conflicts.iter().all(is_ours) => {
                    let advice = "stop that writer, leave the field to it, or set force";
                    return Err(ApplyError::Failed(format!("{text}; {advice}")));
                }
                _ if !error.is_conflict() || attempts.next().is_none() => {
                    return Err(ApplyError::Failed(text));
                }
                // What we wrote in another way is ours to change.
                conflicts => policy.force |= !conflicts.is_empty(),
            }
        }
    }

    async fn attempt_on_server(
        &self,
        object: &mut Managed,
        mut manifest: Value,
        policy: &ServerSide<'_>,
    ) -> Result<(Applied, Current), Setback> {
        let (rest, manager) = (self.rest_for(object), (policy.manager, policy.force));
        let found = self.read(object).await?;
        object.may_exist = true;
        let applied = match found {
            None if policy.applied_before => {
                object.repair("was deleted".to_owned()).map_err(Setback::Final)?
            }
            None => Applied::Created,
            Some(current) => {
                let live: Value = current.raw.parse()?;
                let owner = json::annotation(&live, self.marks.owner_annotation);
                if !owner.is_empty() && owner != policy.owner && policy.adopt_from != Some(owner) {
                    return Err(Setback::Final(ApplyError::OwnedBy(owner.to_owned())));
                }
                if let Some(keep) = policy.keep_live {
                    self.keep_live(keep, &mut manifest, &live);
                }
                let rehearsed =
                    rest.apply_as(&object.resource, &object.key, manager, &manifest, Write::DryRun);
                let rehearsed: Value = rehearsed.await?.parse()?;
                let owns_the_same =
                    || fields_of(policy.manager, &rehearsed) == fields_of(policy.manager, &live);
                if Fingerprint::of(&rehearsed).digest == current.live.content.digest
                    && (policy.applied_before || owns_the_same())
                {
                    return Ok((Applied::Unchanged, current));
                }
                if policy.applied_before {
                    let rival =
                        drift::find(&rehearsed, &live, &[policy.manager]).err().and_then(|it| it.rival);
                    let who = rival.map(|rival| format!(" by field manager {rival:?}")).unwrap_or_default();
                    object.repair(format!("was changed{who}")).map_err(Setback::Final)?
                } else {
                    Applied::Updated
                }
            }
        };
        let ticket = object.before_request();
        let written = rest.apply_as(&object.resource, &object.key, manager, &manifest, Write::Store).await?;
        let written = self.note(object, ticket, written)?;
        self.follow(object, &written).await?;
        Ok((applied, written))
    }

    fn keep_live(&self, keep: KeepLive<'_>, manifest: &mut Value, live: &Value) {
        let (label, owner) = (self.marks.label.0, self.marks.owner_annotation);
        let marks = [["metadata", "labels", label], ["metadata", "annotations", owner]]
            .map(|mark| (mark, json::at(manifest, &mark).clone()));
        (keep.copy)(manifest, live);
        // No rule may exempt our marks: without them the object is neither watched nor known to be ours.
        marks.iter().for_each(|(mark, value)| json::set(manifest, mark, value));
        json::set(manifest, &["metadata", "managedFields"], &Value::Null);
        // The copies must not undo a later change.
        json::set(manifest, &["metadata", "resourceVersion"], &live["metadata"]["resourceVersion"]);
    }
}

/// What the server says about each field that another manager owns.
fn conflicts(error: &ApiError) -> Vec<&str> {
    let causes = error.status().and_then(|status| status.details.as_ref()).map(|details| &details.causes);
    let conflicts = causes.into_iter().flatten().filter(|cause| cause.reason == "FieldManagerConflict");
    conflicts.map(|cause| cause.message.as_str()).collect()
}

fn fields_of<'a>(manager: &str, object: &'a Value) -> Option<&'a Value> {
    let is_its = |record: &&Value| record["manager"] == manager && record["operation"] == "Apply";
    json::items(&object["metadata"]["managedFields"]).iter().find(is_its).map(|record| &record["fieldsV1"])
}
