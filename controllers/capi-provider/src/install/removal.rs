//! Deletes what a provider no longer has. Only an object that names it as its owner is deleted.

use fleetwright_apply::{
    ObjectRef, json,
    target::{Disposal, Pruned},
};
use fleetwright_runtime::client::{ApiError, Query, Resource};
use serde_json::Value;

use super::{
    CLUSTERCTL_LABEL, Installed, OWNER, PROVIDER_LABEL,
    record::{Entry, Record},
    snapshot::Snapshot,
};
use crate::{
    pass::Pass,
    provider::{Fault, Provider, Retry},
};

const DELETION_ERROR: &str = "OldComponentsDeletionError";

/// Why an object has not gone.
pub(super) enum Obstacle {
    /// Its going will be announced.
    Pending(String),
    Failed(String),
}

impl Obstacle {
    pub(super) fn into_failure(self) -> Option<Fault> {
        let Self::Failed(why) = self else { return None };
        Some(Fault::new(DELETION_ERROR, why).retry(Retry::WithBackOff))
    }
}

/// For a provider that is being deleted. Succeeds once all has gone.
pub(crate) async fn remove(pass: &Pass<'_>, installed: &mut Installed) -> Result<(), Fault> {
    let record = Record::of(&pass.object);
    let unrecorded = unrecorded(pass, &record)
        .await
        .map_err(|error| Fault::of_request(DELETION_ERROR, "look for its objects", &error))?;
    let all = record.intending(&unrecorded).objects;
    pass.providers.triggers.objects.set(pass.key, all.iter().map(|entry| entry.reference().topic()));
    installed.settled = None;
    let is_orphaned = is_orphaned(pass, &record)
        .await
        .map_err(|error| Fault::of_request(DELETION_ERROR, "read its objects", &error))?;
    let snapshot = Snapshot::key(pass.key);
    let stays = |object: &ObjectRef<'_>| is_orphaned && object.key() != snapshot;
    match dispose(pass, installed, all, &stays, &unrecorded).await.1 {
        None => Ok(()),
        Some(Obstacle::Pending(why)) => Err(Fault::new("Deleting", why)),
        Some(Obstacle::Failed(why)) => Err(Fault::new(DELETION_ERROR, why).retry(Retry::WithBackOff)),
    }
}

/// Whether it was deleted with `--cascade=orphan`. The garbage collector soon removes that finalizer, but
/// by then it has taken the owner reference from every object.
async fn is_orphaned(pass: &Pass<'_>, record: &Record) -> Result<bool, ApiError> {
    let (metadata, cluster) = (&pass.object["metadata"], &pass.providers.hub.cluster);
    if json::items(&metadata["finalizers"]).iter().any(|finalizer| finalizer == "orphan") {
        return Ok(true);
    }
    for entry in record.objects.iter().filter(|entry| !entry.namespace.is_empty()) {
        let Some(resource) = cluster.discovery().resolve(&entry.api_version, &entry.kind).await? else {
            continue;
        };
        let Some(live) = cluster.rest().get(&resource, &entry.reference().key()).await? else { continue };
        let live: Value = live.parse()?;
        let is_owned = json::owners(&live).iter().any(|owner| owner["kind"] == "CAPIProvider");
        if ["", &pass.key.to_string()].contains(&json::annotation(&live, OWNER))
            && (is_owned || !record.checksum.is_empty())
        {
            return Ok(!is_owned);
        }
    }
    Ok(false)
}

/// Without a record, as after a takeover that never got to apply, nothing else would remove the
/// cluster-scoped objects. Those in the namespace go with their owner.
async fn unrecorded(pass: &Pass<'_>, record: &Record) -> Result<Vec<Entry>, ApiError> {
    let provider = Provider::new(pass.object.clone())
        .filter(|it| record.objects.is_empty() && !it.installed_version().is_empty());
    let (Some(label), mut found) = (provider.map(|it| it.label()), Vec::new()) else { return Ok(Vec::new()) };
    if !label.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c)) {
        return Ok(found);
    }
    let is_alone = !pass.providers.triggers.has_namesake(pass.key, &label);
    let (query, owner) = (
        Query::all().labels(format!("{CLUSTERCTL_LABEL},{PROVIDER_LABEL}={label}")).metadata_only(),
        pass.key.to_string(),
    );
    for (group, kind) in [
        ("admissionregistration", "MutatingWebhookConfiguration"),
        ("admissionregistration", "ValidatingWebhookConfiguration"),
        ("rbac.authorization", "ClusterRoleBinding"),
        ("rbac.authorization", "ClusterRole"),
    ] {
        let resource = Resource::cluster_scoped(
            &format!("{group}.k8s.io/v1"),
            kind,
            &format!("{}s", kind.to_lowercase()),
        );
        let each = |raw: fleetwright_runtime::client::RawObject| {
            let object: Value = raw.parse()?;
            let holder = json::annotation(&object, OWNER);
            if holder == owner || (holder.is_empty() && is_alone) {
                found.push(Entry {
                    api_version: resource.api_version().to_owned(),
                    kind: kind.to_owned(),
                    ..Entry::naming(&object)
                });
            }
            Ok(())
        };
        pass.providers.hub.cluster.rest().list(&resource, "", &query, each).await?;
    }
    Ok(found)
}

/// Returns the entries that are still there, and why. `secrets` are those that another issuer now keeps.
pub(super) async fn prune(
    pass: &Pass<'_>,
    installed: &mut Installed,
    stale: Vec<Entry>,
    secrets: &[String],
) -> (Vec<Entry>, Option<Obstacle>) {
    let stays =
        |object: &ObjectRef<'_>| object.kind == "Secret" && secrets.iter().any(|name| name == object.name);
    dispose(pass, installed, stale, &stays, &[]).await
}

async fn dispose(
    pass: &Pass<'_>,
    installed: &mut Installed,
    entries: Vec<Entry>,
    stays: &(dyn Fn(&ObjectRef<'_>) -> bool + Sync),
    unmarked: &[Entry],
) -> (Vec<Entry>, Option<Obstacle>) {
    let (target, owner) = (&pass.providers.target, pass.key.to_string());
    let (mut left, mut obstacles, mut found) = (Vec::new(), Vec::new(), Vec::new());
    for entry in entries {
        let topic = entry.reference().topic();
        match target.cluster().discovery().resolve_any_version(&entry.api_version, &entry.kind).await {
            Ok(Some(resource)) => {
                installed.object(target, &resource, &entry);
                found.extend(installed.objects.remove(&topic).map(|object| (entry, object)));
            }
            // Its objects went with the kind.
            Ok(None) => drop(installed.objects.remove(&topic)),
            Err(error) => {
                obstacles.push(Obstacle::Failed(format!("cannot discover {:?}: {error}", entry.api_version)));
                left.push(entry);
            }
        }
    }
    let decide = |object: &ObjectRef<'_>, live: &Value| {
        let holder = json::annotation(live, OWNER);
        let is_ours = holder == owner
            || (holder.is_empty() && unmarked.iter().any(|it| it.reference().topic() == object.topic()));
        match (object.group(), object.kind) {
            _ if !is_ours => Disposal::Leave,
            // Users' objects would go with these.
            ("apiextensions.k8s.io", "CustomResourceDefinition") | ("", "Namespace") => {
                Disposal::Annotate(vec![(OWNER, None)])
            }
            _ if stays(object) => Disposal::Annotate(vec![(OWNER, None)]),
            _ => Disposal::Delete { finalize_after: Ok(None), with_claims: false },
        }
    };
    let results =
        target.prune(&mut Vec::from_iter(found.iter_mut().map(|(_, object)| object)), &decide).await;
    for ((entry, object), result) in found.into_iter().zip(results) {
        let name = entry.reference();
        match result {
            Ok(Pruned::Done) => continue,
            Ok(Pruned::Queued) => {}
            Ok(Pruned::Pending { why, .. }) => {
                obstacles.push(Obstacle::Pending(format!("{name} has not gone yet: {why}")))
            }
            Err(error) => obstacles.insert(0, Obstacle::Failed(format!("cannot delete {name}: {error}"))),
        }
        installed.objects.insert(name.topic(), object);
        left.push(entry);
    }
    (left, obstacles.into_iter().next())
}
