//! Brings one object in line with its manifest, in the way that its strategy says.

use std::{collections::BTreeMap, fmt, sync::Arc, time::Duration};

use fleetwright_apply::{
    Equivalences, Manifest, ObjectRef,
    json::{self, text},
    merge::{KeyRules, Rules},
    order,
    target::{Applied, ApplyError, KeepLive, Managed, Policy, Replacement, ServerSide, Target},
};
use fleetwright_runtime::{
    Key,
    client::{ApiError, Resource},
};
use serde_json::{Value, json};

use super::{
    delivery::Wanted,
    ignored::Ignored,
    memory::slot,
    pass::{Halt, Pass, describe},
    sharing::Peer,
    site::{LABEL, OWNER, Site},
    spec::{Strategy, field_manager},
    status::{self, APPLIED, COMPLETE},
    work::{KLUSTERLET_FINALIZER, claim},
};

/// A create-only object loses this annotation, which none of ours has.
const NO_MARK: &str = "fleetwright.dev/create-only";

/// How a manifest was dealt with.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Done {
    /// The object is in order, and has our label.
    Written,
    /// It exists.
    Present,
    Read,
    /// A rule found it complete, so it is never applied again.
    Complete,
}

/// Why a manifest was not applied.
pub(super) enum Obstacle {
    Failed(String),
    /// Its kind or namespace.
    Missing(String),
    /// Only an edit of the work can help.
    Mistake(String),
    /// Its pods need an object that was not applied.
    Behind(String),
    /// Somebody else has their way with it, perhaps only for this long.
    Disputed(String, Option<Duration>),
}

impl Obstacle {
    pub(super) fn calls_for_retry(&self) -> bool {
        matches!(self, Self::Failed(_) | Self::Missing(_))
    }

    pub(super) fn pause(&self) -> Option<Duration> {
        if let Self::Disputed(_, pause) = self { *pause } else { None }
    }
}

impl fmt::Display for Obstacle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self::Failed(why)
        | Self::Missing(why)
        | Self::Mistake(why)
        | Self::Behind(why)
        | Self::Disputed(why, _)) = self;
        f.write_str(why)
    }
}

/// What the objects of one pass share.
pub(super) struct Context<'a> {
    /// Older works that may list one of the objects. Where they disagree with this one, they win.
    elders: Vec<Peer>,
    failed: Vec<ObjectRef<'a>>,
    /// No object still has a klusterlet's owner reference.
    pub(super) is_taken_over: bool,
}

impl Context<'_> {
    pub(super) fn new(pass: &Pass<'_>, wanted: &[Wanted<'_>]) -> Self {
        let claims: Vec<_> = wanted.iter().map(|it| claim(pass.cluster(), &it.object)).collect();
        let mut names = Vec::new();
        pass.works.cache.for_each(pass.cluster(), |key, other| {
            if (&*other.created, key.name()) < (pass.work.created(), pass.key.name())
                && claims.iter().any(|claim| other.claims.binary_search(claim).is_ok())
            {
                names.push(key.clone());
            }
        });
        let elders =
            names.iter().filter_map(|key| Peer::of(key.name(), &pass.works.cache.get(key)?.decode()));
        Self { elders: elders.collect(), failed: Vec::new(), is_taken_over: true }
    }

    fn objection(&self, wanted: &Wanted<'_>) -> Option<Obstacle> {
        let Wanted { resource, object, manifest, settings, .. } = wanted;
        let elder =
            self.elders.iter().find(|it| it.contradicts(resource, object, manifest, settings.strategy));
        if let Some(elder) = elder {
            let why = format!(
                "the older ManifestWork {:?} has another manifest for it; make them equal, or remove one",
                elder.name
            );
            return Some(Obstacle::Disputed(why, None));
        }
        let needed = self.failed.iter().find(|used| order::uses(object, manifest, used))?;
        Some(Obstacle::Behind(format!("it waits for {needed}")))
    }
}

impl Pass<'_> {
    pub(super) async fn apply<'w>(
        &mut self,
        site: &Site,
        wanted: &Wanted<'w>,
        context: &mut Context<'w>,
    ) -> Result<Result<Done, Obstacle>, Halt> {
        if wanted.settings.strategy == Strategy::ReadOnly {
            return Ok(Ok(Done::Read));
        }
        let title = wanted.object.to_string();
        if self.work.holds(KLUSTERLET_FINALIZER)
            && let Err(error) = site.try_ask(&title, disown_klusterlet(site, wanted)).await?
        {
            context.is_taken_over = false;
            let error = describe(&wanted.resource, &error);
            return Ok(Err(Obstacle::Failed(format!("cannot take it over from the klusterlet: {error}"))));
        }
        if wanted.settings.conditions.iter().any(|rule| rule.condition == COMPLETE)
            && self.last_said(wanted, COMPLETE)["status"] == "True"
        {
            return Ok(Ok(Done::Complete));
        }
        if let Some(obstacle) = context.objection(wanted) {
            return Ok(Err(obstacle));
        }
        let outcome = site.ask(&title, self.write(site, wanted)).await?;
        if matches!(outcome, Err(Obstacle::Failed(_) | Obstacle::Missing(_))) {
            context.failed.push(wanted.object);
        }
        Ok(outcome)
    }

    /// The stored condition of that type about the object, or null.
    pub(super) fn last_said(&self, wanted: &Wanted<'_>, kind: &str) -> &Value {
        status::find(&status::entry_of(self.work.status(), &wanted.identity())["conditions"], kind)
    }

    async fn write(&mut self, site: &Site, wanted: &Wanted<'_>) -> Result<Done, Obstacle> {
        let said = self.last_said(wanted, APPLIED).clone();
        let applied_before = wanted.before.is_some()
            && !self.work.holds(KLUSTERLET_FINALIZER)
            && said["status"] == "True"
            && said["observedGeneration"] == self.work.generation();
        let order = Order::new(site, wanted, self.key.namespace(), applied_before).await?;
        let manage = || site.target.manage(&wanted.resource, wanted.object.key(), wanted.before.is_some());
        let object = self.memory.objects.entry(slot(&wanted.resource, &wanted.object)).or_insert_with(manage);

        let mut result = order.carry_out(&site.target, object, None).await;
        if let Err(ApplyError::OwnedBy(other)) = &result {
            // A cluster may be joined anew under another name, so the newcomer takes it and the other yields.
            let why = format!(
                "a work for cluster {other:?} has taken it; remove it there, then remove its annotation {OWNER}"
            );
            if object.was_ours() || applied_before || said["message"] == why {
                return Err(Obstacle::Disputed(why, None));
            }
            result = order.carry_out(&site.target, object, Some(other)).await;
        }
        match result {
            Ok(Applied::Unchanged) => {}
            Ok(Applied::Created) => tracing::info!("created {}", wanted.object),
            Ok(Applied::Updated) => tracing::info!("updated {}", wanted.object),
            Ok(Applied::Repaired(what)) => {
                self.note("DriftRepaired", &format!("{} {what}, and is restored.", wanted.object));
            }
            Err(error @ ApplyError::NoNamespace) => {
                let name = wanted.object.namespace;
                let observe =
                    || site.target.observe(&Arc::new(Resource::namespaces()), &Key::new("", name), false);
                self.memory.namespaces.entry(name.to_owned()).or_insert_with(observe);
                return Err(Obstacle::Missing(error.to_string()));
            }
            Err(error @ ApplyError::Contested { pause, .. }) => {
                return Err(Obstacle::Disputed(error.to_string(), Some(pause)));
            }
            Err(error) => return Err(Obstacle::Failed(error.to_string())),
        }
        Ok(if wanted.settings.strategy == Strategy::CreateOnly { Done::Present } else { Done::Written })
    }
}

/// All that is needed to apply one manifest.
struct Order<'a> {
    manifest: Manifest,
    strategy: Strategy<'a>,
    owner: &'a str,
    applied_before: bool,
    ignored: Option<Ignored>,
    /// The labels, then the annotations, that an earlier manifest had and this one lacks.
    dropped: [BTreeMap<String, String>; 2],
}

impl<'a> Order<'a> {
    async fn new(
        site: &Site,
        wanted: &Wanted<'a>,
        owner: &'a str,
        applied_before: bool,
    ) -> Result<Self, Obstacle> {
        let (mut manifest, strategy) = (wanted.manifest.clone(), wanted.settings.strategy);
        let (mut ignored, mut dropped) = (None, Default::default());
        match strategy {
            Strategy::ServerSide(options) => {
                ignored = Ignored::read(options, &mut manifest)
                    .map_err(|mistake| Obstacle::Mistake(format!("ignoreFields: {mistake}")))?;
            }
            Strategy::Update => {
                dropped =
                    dropped_keys(site, wanted).await.map_err(|error| Obstacle::Failed(error.to_string()))?;
            }
            Strategy::CreateOnly | Strategy::ReadOnly => {}
        }
        json::set(&mut manifest, &["metadata", "labels", LABEL.0], &LABEL.1.into());
        json::set(&mut manifest, &["metadata", "annotations", OWNER], &owner.into());
        Ok(Self { manifest: Manifest::new(manifest), strategy, owner, applied_before, ignored, dropped })
    }

    async fn carry_out(
        &self,
        target: &Target,
        object: &mut Managed,
        adopt_from: Option<&str>,
    ) -> Result<Applied, ApplyError> {
        let Self { owner, applied_before, .. } = *self;
        if let Strategy::ServerSide(options) = self.strategy {
            let copy = |manifest: &mut Value, live: &Value| {
                self.ignored.iter().for_each(|it| it.keep_live(manifest, live))
            };
            let keep_live =
                self.ignored.as_ref().map(|ignored| KeepLive { digest: ignored.digest, copy: &copy });
            let (manager, force) = (field_manager(options), options.force);
            let policy = ServerSide { owner, adopt_from, manager, force, applied_before, keep_live };
            return target.apply_on_server(object, &self.manifest, &policy).await;
        }
        let [labels, annotations] =
            self.dropped.each_ref().map(|keys| KeyRules { applied: Some(keys), ..KeyRules::default() });
        let policy = Policy {
            owner,
            adopt_from,
            create_only: (self.strategy == Strategy::CreateOnly).then_some(NO_MARK),
            rules: Rules { labels, annotations, ..Rules::default() },
            equivalences: &Equivalences::default(),
            applied_before,
            is_confidential: false,
            always_update: false,
            on_invalid: |_| Ok(Replacement { allowed: false, propagation: None }),
        };
        target.apply(object, &self.manifest, &policy).await
    }
}

/// The record has only the keys, so the values are read.
async fn dropped_keys(site: &Site, wanted: &Wanted<'_>) -> Result<[BTreeMap<String, String>; 2], ApiError> {
    let Some(before) = wanted.before else { return Ok(Default::default()) };
    let dropped = [("labels", &before.labels), ("annotations", &before.annotations)].map(|(field, keys)| {
        (
            field,
            Vec::from_iter(keys.iter().filter(|key| wanted.manifest["metadata"][field].get(key).is_none())),
        )
    });
    if dropped.iter().all(|(_, keys)| keys.is_empty()) {
        return Ok(Default::default());
    }
    let live = read(site, wanted).await?;
    Ok(dropped.map(|(field, keys)| {
        keys.into_iter().map(|key| (key.clone(), text(&live["metadata"][field][key]).to_owned())).collect()
    }))
}

/// A klusterlet's objects are owned by its AppliedManifestWorks, and would be collected along with those.
async fn disown_klusterlet(site: &Site, wanted: &Wanted<'_>) -> Result<(), ApiError> {
    let is_klusterlets = |owner: &&Value| {
        owner["kind"] == "AppliedManifestWork"
            && text(&owner["apiVersion"]).starts_with("work.open-cluster-management.io/")
    };
    let live = read(site, wanted).await?;
    let (dropped, kept): (Vec<_>, Vec<_>) = json::owners(&live).iter().partition(is_klusterlets);
    if !dropped.is_empty() {
        let patch = json!({"metadata": {"resourceVersion": live["metadata"]["resourceVersion"], "ownerReferences": kept}});
        site.target.cluster().rest().patch(&wanted.resource, &wanted.object.key(), &patch).await?;
    }
    Ok(())
}

/// Null if it does not exist.
async fn read(site: &Site, wanted: &Wanted<'_>) -> Result<Value, ApiError> {
    let found = site.target.cluster().rest().get(&wanted.resource, &wanted.object.key()).await?;
    found.map_or(Ok(Value::Null), |raw| raw.parse())
}
