//! Makes a Machine, with its infrastructure object and its RKE2Config.
//!
//! Their names are first recorded on the control plane. An attempt that is cut short is then finished,
//! or cleared up, under the same names, and can never lead to two Machines.

use std::time::Duration;

use fleetwright_apply::json::{self, text};
use fleetwright_runtime::{
    Key,
    client::{ApiError, Resource, Write},
    links::digest,
    runner::Failure,
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::time::Instant;

use super::{
    machines, names,
    pass::Pass,
    plan::{Situation, Wait},
    spec::{MARK_FIELDS, marks_of},
    templates::Template,
};
use crate::{
    capi::{Contract, Meta, owner_reference},
    kinds,
};

const FIRST_RETRY: Duration = Duration::from_secs(1);
const LONGEST_RETRY: Duration = Duration::from_secs(60);

/// An attempt that failed. Each leaves a trail of objects made and deleted, so no change hurries the next
/// unless it is one to the spec or the template.
pub(super) struct Refused {
    wait: Wait,
    orders: u64,
    pause: Duration,
    until: Instant,
}

#[derive(Deserialize, Serialize)]
struct Intent {
    /// Also the name of its RKE2Config.
    machine: String,
    group: String,
    kind: String,
    name: String,
}

impl Pass<'_> {
    fn orders(&self, template: &Template) -> u64 {
        digest((self.control_plane.meta.generation, template.body()))
    }

    pub(super) fn remember_refusal(&mut self, template: &Template, wait: Wait) {
        let orders = self.orders(template);
        let before = self.memory.refused.take().filter(|refused| refused.orders == orders);
        let pause = before.map_or(FIRST_RETRY, |it| (it.pause * 2).min(LONGEST_RETRY));
        self.memory.refused = Some(Refused { wait, orders, pause, until: Instant::now() + pause });
    }

    pub(super) fn recent_refusal(&mut self, template: &Template) -> Option<Wait> {
        let refused =
            self.memory.refused.as_ref().filter(|refused| refused.orders == self.orders(template))?;
        let (wait, left) = (refused.wait.clone(), refused.until.checked_duration_since(Instant::now())?);
        self.wake_after(left);
        Some(wait)
    }

    fn intent(&self) -> Option<Intent> {
        serde_json::from_str(self.control_plane.annotation(names::CREATING)?).ok()
    }

    /// Drops the record of an attempt that has succeeded, or that is no longer wanted.
    pub(super) async fn settle_creation(&mut self, situation: &Situation) -> Result<(), ApiError> {
        let Some(intent) = self.intent() else { return Ok(()) };
        if self.roster.get(&intent.machine).is_none() {
            if situation.wants_more() {
                return Ok(());
            }
            self.clear_up(&intent).await?;
        }
        self.patch_metadata(json!({"annotations": {names::CREATING: null}})).await
    }

    /// Gives the Machine's name.
    pub(super) async fn create(
        &mut self,
        template: &Template,
        domain: Option<&str>,
    ) -> Result<String, Failure> {
        let (group, kind) = (template.product.group().to_owned(), template.product.kind().to_owned());
        let is_reusable = |it: &Intent| {
            (&it.group, &it.kind) == (&group, &kind)
                && it.name.starts_with(&stem(template.key.name()))
                && self.roster.get(&it.machine).is_none()
        };
        let intent = match self.intent() {
            Some(intent) if is_reusable(&intent) => intent,
            earlier => {
                if let Some(earlier) = earlier {
                    self.clear_up(&earlier).await?;
                }
                let suffix: String = std::iter::repeat_with(name_character).take(5).collect();
                let [machine, name] = [self.key.name(), template.key.name()].map(|base| stem(base) + &suffix);
                let intent = Intent { machine, group, kind, name };
                self.patch_metadata(json!({"annotations": {names::CREATING: json!(intent).to_string()}}))
                    .await?;
                intent
            }
        };
        self.memory.census.iter_mut().for_each(|names| names.extend([intent.machine.clone()]));
        if let Err((kind, error)) = self.make_all(template, &intent, domain).await {
            // Only a refusal is final. After a server's error the Machine may yet appear, and need the other two.
            if error.code().is_some_and(|code| code < 500 && code != 429) {
                self.clear_up(&intent).await?;
            }
            if error.is_conflict() {
                self.patch_metadata(json!({"annotations": {names::CREATING: null}})).await?;
            }
            return Err(Failure::Transient(format!("{kind}: {error}")));
        }
        self.memory.refused = None;
        let done = json!({names::CREATING: null, names::REMEDIATION_IN_PROGRESS: null});
        if let Err(error) = self.patch_metadata(json!({"annotations": done})).await {
            self.fail(error.into());
        }
        Ok(intent.machine)
    }

    async fn make_all(
        &self,
        template: &Template,
        intent: &Intent,
        domain: Option<&str>,
    ) -> Result<(), (String, ApiError)> {
        let mut infrastructure: Value = serde_json::from_str(template.body()).unwrap_or_default();
        let mut metadata = self.metadata(&infrastructure["metadata"], &intent.name, false);
        metadata["annotations"][names::CLONED_FROM_NAME] = template.key.name().into();
        metadata["annotations"][names::CLONED_FROM_KIND] =
            format!("{}.{}", template.resource.kind(), intent.group).into();
        infrastructure["metadata"] = metadata;
        let metadata = self.metadata(&Value::Null, &intent.machine, false);
        let config = json!({"metadata": metadata, "spec": self.control_plane.config_spec()});
        for (resource, object) in [(&*template.product, infrastructure), (&kinds::configs(), config)] {
            self.make_part(resource, object).await.map_err(|error| (resource.kind().to_owned(), error))?;
        }
        self.make_machine(template, intent, domain).await.map_err(|error| ("Machine".to_owned(), error))
    }

    /// What an earlier attempt has left will do.
    async fn make_part(&self, resource: &Resource, mut object: Value) -> Result<(), ApiError> {
        let (rest, key) =
            (self.all.hub.cluster.rest(), self.control_plane.meta.beside(text(&object["metadata"]["name"])));
        object["apiVersion"] = resource.api_version().into();
        object["kind"] = resource.kind().into();
        match rest.create(resource, &key, &object, Write::Store).await {
            Err(error) if error.is_conflict() => match self.left_over(resource, &key).await? {
                Some(meta) if meta.deleted.is_none() => Ok(()),
                _ => Err(error),
            },
            created => created.map(drop),
        }
    }

    async fn make_machine(
        &self,
        template: &Template,
        intent: &Intent,
        domain: Option<&str>,
    ) -> Result<(), ApiError> {
        let (contract, control_plane) = (self.all.contract, &self.control_plane);
        let mut metadata = self.metadata(&Value::Null, &intent.machine, true);
        let annotations = &mut metadata["annotations"];
        let server_config = Some(&control_plane.spec["serverConfig"]).filter(|it| !it.is_null());
        annotations[kinds::SERVER_CONFIG] = server_config.map_or("{}".to_owned(), Value::to_string).into();
        annotations[names::TERMINATION_HOOK] = "".into();
        annotations[names::DRAIN_HOOK] = control_plane.excludes_from_balancers().then_some("").into();
        annotations[names::REMEDIATION_FOR] =
            control_plane.remediation().map(|it| it.to_json().to_string()).into();

        let refer = |api_version: &str, resource: &Resource, name: &str| match contract {
            Contract::V1Beta2 => json!({"apiGroup": resource.group(), "kind": resource.kind(), "name": name}),
            Contract::V1Beta1 => {
                json!({"apiVersion": api_version, "kind": resource.kind(), "name": name, "namespace": self.key.namespace()})
            }
        };
        let mut spec = machines::timeouts(contract, control_plane);
        spec["clusterName"] = control_plane.cluster_name().into();
        spec["version"] = Some(control_plane.version()).filter(|it| !it.is_empty()).into();
        spec["failureDomain"] = domain.into();
        spec["bootstrap"]["configRef"] =
            refer("bootstrap.cluster.x-k8s.io/v1beta1", &kinds::configs(), &intent.machine);
        spec["infrastructureRef"] = refer(template.product.api_version(), &template.product, &intent.name);

        // Merged into nothing, a patch loses its nulls.
        let mut machine = json!({});
        json_patch::merge(
            &mut machine,
            &json!({"apiVersion": contract.api_version(), "kind": "Machine", "metadata": metadata, "spec": spec}),
        );
        let key = control_plane.meta.beside(&intent.machine);
        let ticket = self.all.machines.before_write(&key);
        let made = self
            .all
            .hub
            .cluster
            .rest()
            .apply(&contract.machines(), &key, names::MACHINE_MANAGER, &machine)
            .await?;
        self.all.machines.written(ticket, &made);
        Ok(())
    }

    /// Our marks go over those of `base`.
    fn metadata(&self, base: &Value, name: &str, is_controlled: bool) -> Value {
        let owner = owner_reference(&kinds::control_planes(), &self.control_plane.meta, is_controlled);
        let mut metadata =
            json!({"name": name, "namespace": self.key.namespace(), "ownerReferences": [owner]});
        for ((field, mut marks), ours) in
            MARK_FIELDS.into_iter().zip(marks_of(base)).zip(self.control_plane.marks())
        {
            marks.extend(ours);
            json::set(&mut metadata, &[field], &json!(marks));
        }
        metadata
    }

    /// Deletes the two objects of a Machine that was never made.
    async fn clear_up(&self, intent: &Intent) -> Result<(), ApiError> {
        let (rest, beside) = (self.all.hub.cluster.rest(), |name| self.control_plane.meta.beside(name));
        if rest.get(&self.all.contract.machines(), &beside(&intent.machine)).await?.is_some() {
            return Ok(());
        }
        let infrastructure = self.all.provider_kinds.resolve(&intent.group, &intent.kind).await?;
        for (resource, name) in
            [(Some(&kinds::configs()), &intent.machine), (infrastructure.as_deref(), &intent.name)]
        {
            if let Some(resource) = resource
                && let Some(meta) = self.left_over(resource, &beside(name)).await?
            {
                rest.delete(resource, &meta.identity(), None).await?;
            }
        }
        Ok(())
    }

    /// That object, if we made it and no Machine has taken it.
    async fn left_over(&self, resource: &Resource, key: &Key) -> Result<Option<Meta>, ApiError> {
        let Some(object) = self.all.hub.cluster.rest().get(resource, key).await? else { return Ok(None) };
        let meta = Meta::of(&object.parse()?);
        let is_ours = meta.owners.iter().any(|owner| owner.uid == self.control_plane.meta.uid);
        Ok((is_ours && meta.controller().is_none()).then_some(meta))
    }
}

/// What comes before the suffix, in a name that must also serve as a host's.
fn stem(base: &str) -> String {
    format!("{}-", base[..base.floor_char_boundary(57)].trim_end_matches('.'))
}

/// No vowels, so that no word comes about.
fn name_character() -> char {
    fastrand::choice("bcdfghjklmnpqrstvwxz2456789".chars().collect::<Vec<_>>()).unwrap_or('x')
}
