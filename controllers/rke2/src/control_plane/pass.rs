//! One pass over one control plane.

use std::{sync::Arc, time::Duration};

use fleetwright_runtime::{
    Key,
    client::ApiError,
    clock,
    events::{Recorder, Subject},
    fight::Repairs,
    runner::{Failure, Next, Priority},
    verdict::{self, Verdict},
};
use serde_json::{Value, json};
use tokio::time::Instant;

use super::{
    conditions,
    controller::ControlPlanes,
    create::Refused,
    machines::Roster,
    names,
    plan::{Plan, Situation, Step, Wait},
    spec::ControlPlane,
    status::{self, Facts},
    turns::{Place, Turn},
};
use crate::{
    capi::{self, Cluster},
    inputs::Inputs,
    kinds,
    pki::{Fault, Secrets},
    workload::Workload,
};

/// What a pass leaves for the next over the same control plane. Losing it costs some reads.
pub(super) struct Memory {
    pub(super) uid: String,
    pub(super) inputs: Inputs,
    /// With the name of its Cluster.
    pub(super) workload: Option<(String, Workload)>,
    /// The names of all Machines that it may have, whatever the cache says. `None` until they were listed.
    pub(super) census: Option<Vec<String>>,
    place: Option<Place>,
    pub(super) refused: Option<Refused>,
    /// The last step, and how often in a row it had to be taken.
    pub(super) repeated: Option<(Step, Repairs)>,
    /// A digest of the orders that the last writes in place followed, and how often they were needed.
    pub(super) upkept: Option<(u64, Repairs)>,
}

impl Memory {
    pub(super) fn new(uid: String, inputs: Inputs) -> Self {
        Self {
            uid,
            inputs,
            workload: None,
            census: None,
            place: None,
            refused: None,
            repeated: None,
            upkept: None,
        }
    }
}

pub(super) struct Pass<'a> {
    pub(super) all: &'a ControlPlanes,
    pub(super) memory: &'a mut Memory,
    pub(super) key: Key,
    /// As our last write left it.
    pub(super) control_plane: ControlPlane,
    /// Blank if there is none.
    pub(super) cluster: Arc<Cluster>,
    pub(super) roster: Roster,
    certificates: Option<Verdict>,
    /// To make keys. Every pass claims one that has come, so that none is kept unused.
    turn: Option<Turn>,
    /// The first failure that did not end the pass.
    failure: Option<Failure>,
    next: Option<Duration>,
}

impl<'a> Pass<'a> {
    pub(super) fn new(all: &'a ControlPlanes, memory: &'a mut Memory, control_plane: ControlPlane) -> Self {
        let cluster = all.clusters.get(&control_plane.meta.beside(control_plane.cluster_name()));
        Self {
            key: control_plane.meta.key(),
            cluster: cluster.unwrap_or_default(),
            roster: all.cached_roster(&control_plane),
            certificates: None,
            turn: Place::claim(&mut memory.place),
            failure: None,
            next: None,
            all,
            memory,
            control_plane,
        }
    }

    pub(super) async fn run(mut self) -> Result<Next, Failure> {
        let result = if self.cluster.is_paused || self.control_plane.annotation(capi::PAUSED).is_some() {
            self.pause().await
        } else if self.control_plane.meta.deleted.is_some() {
            self.take_down().await
        } else {
            self.converge().await
        };
        if let Err(failure) = result {
            self.stumble("Failed", "finish a pass", failure);
        }
        self.failure.map_or(Ok(self.next.map_or(Next::OnChange, Next::After)), Err)
    }

    async fn pause(&mut self) -> Result<(), Failure> {
        self.memory.workload = None;
        self.memory.inputs.forget_unread();
        let status = status::paused(&self.control_plane, self.cluster.is_paused, verdict::now());
        Ok(self.write_status(status).await?)
    }

    async fn converge(&mut self) -> Result<(), Failure> {
        let unowned = self.missing_owner();
        if unowned.is_none() && !self.control_plane.meta.finalizers.iter().any(|it| it == names::FINALIZER) {
            // No provider makes a Machine before it has added its finalizer.
            if self.control_plane.meta.finalizers.is_empty() {
                self.memory.census.get_or_insert_default();
            }
            let finalizers =
                [&self.control_plane.meta.finalizers[..], &[names::FINALIZER.to_owned()]].concat();
            self.patch_metadata(json!({"finalizers": finalizers})).await?;
        }
        let hands_off = unowned.is_some() || !self.roster.foreign.is_empty();
        let halt = match unowned {
            Some(wait) => Some(wait),
            None => self.prepare().await.err(),
        };
        self.follow_workload().await;
        // The first answers are awaited, or every restart would rewrite the conditions.
        let Some(mut seen) = self.observe(halt.clone()).await else { return Ok(()) };
        if !hands_off {
            self.upkeep(&mut seen).await;
        }
        let mut plan = seen.situation.plan();
        if !hands_off {
            self.report_on_machines(&seen, &plan).await;
            if plan.step.is_some() {
                match self.observe_afresh(halt).await {
                    Ok(fresh) => {
                        (plan, seen) = (fresh.situation.plan(), fresh);
                        self.act(&seen, &mut plan).await?;
                    }
                    Err(Failure::Stale) => return Err(Failure::Stale),
                    Err(cause) => {
                        let message = format!("cannot confirm the next step with the hub: {cause}");
                        self.fail(Failure::Transient(message.clone()));
                        plan.wait = Some(Wait::warning("FailedRead", message));
                    }
                }
            }
        }
        self.memory.inputs.forget_unread();
        if let Some(deadline) = plan.deadline {
            self.wake_after(clock::until(deadline));
        }
        self.report(&seen.situation, &plan, None).await
    }

    fn missing_owner(&self) -> Option<Wait> {
        if !self.control_plane.is_owned() {
            return Some(Wait::routine(
                "no Cluster owns it yet; name it in a Cluster's spec.controlPlaneRef",
            ));
        }
        let name = self.control_plane.cluster_name();
        self.cluster.meta.uid.is_empty().then(|| Wait::routine(format!("Cluster {name} does not exist")))
    }

    /// All that must be there before a Machine is made or deleted.
    async fn prepare(&mut self) -> Result<(), Wait> {
        let (cluster, control_plane) = (&self.cluster, &self.control_plane);
        if !cluster.has_infrastructure {
            return Err(Wait::routine(format!(
                "the infrastructure of Cluster {} is not ready",
                cluster.meta.name
            )));
        }
        // A server may already hold the CAs that are missing.
        let is_new = !control_plane.is_initialized()
            && !cluster.is_initialized
            && self.roster.owned.is_empty()
            && self.roster.foreign.is_empty();
        let _turn = is_new.then(|| self.take_turn()).transpose()?;
        let (cluster, control_plane, secrets) = (&self.cluster, &self.control_plane, self.secrets());
        let ensured = async {
            secrets.ensure_authorities(control_plane.is_legacy(), is_new).await?;
            if self.asks_etcd() {
                // Fails if it has no key, without which etcd cannot be asked.
                secrets.etcd_authority().await?;
            }
            if cluster.endpoint.is_some() { secrets.ensure_kubeconfig().await } else { Ok(None) }
        };
        let ensured = ensured.await;
        self.certificates =
            Some(conditions::certificates(ensured.as_ref().err().map(|fault| &*fault.message)));
        match ensured {
            Ok(due) => due.into_iter().for_each(|due| self.wake_after(due)),
            Err(Fault { message, is_transient }) => {
                if is_transient {
                    self.fail(Failure::Transient(message.clone()));
                }
                return Err(Wait::warning("CertificateGenerationFailed", message));
            }
        }
        if self.cluster.endpoint.is_none() {
            let name = &self.cluster.meta.name;
            return Err(Wait::routine(format!(
                "Cluster {name} has no host and port in spec.controlPlaneEndpoint"
            )));
        }
        if self.has_external_datastore() != self.control_plane.has_external_datastore() {
            let message = "a cluster cannot move between etcd and an external datastore; undo the change to \
                           spec.serverConfig.externalDatastoreSecret";
            return Err(Wait::warning("DatastoreChanged", message));
        }
        if let Some(machine) = self.roster.foreign.first() {
            let message = format!(
                "Machine {machine} is a server of this Cluster that belongs to something else, and none is adopted; \
                 restore its owner reference, or delete it"
            );
            return Err(Wait::warning("ForeignMachine", message));
        }
        Ok(())
    }

    /// As its servers run, whatever the spec has come to say.
    pub(super) fn has_external_datastore(&self) -> bool {
        self.roster.has_external_datastore().unwrap_or_else(|| self.control_plane.has_external_datastore())
    }

    /// A legacy cluster may have a Secret with an etcd CA, but not one that its etcd trusts.
    pub(super) fn asks_etcd(&self) -> bool {
        !self.has_external_datastore() && !self.control_plane.is_legacy()
    }

    fn take_turn(&mut self) -> Result<Turn, Wait> {
        if self.turn.is_none() && self.memory.place.is_none() {
            let (queue, key) = (self.all.triggers.queue.clone(), self.key.clone());
            match self.all.turns.ask(move || queue.add(&key, Priority::Fresh)) {
                Ok(turn) => self.turn = Some(turn),
                Err(place) => self.memory.place = Some(place),
            }
        }
        self.turn.take().ok_or_else(|| Wait::routine("other new control planes get their keys first"))
    }

    pub(super) fn secrets(&self) -> Secrets<'_> {
        let (inputs, control_plane) = (&self.memory.inputs, &self.control_plane.meta);
        Secrets { hub: &self.all.hub, inputs, cluster: &self.cluster, control_plane }
    }

    pub(super) async fn report(
        &mut self,
        situation: &Situation,
        plan: &Plan,
        deletion: Option<Verdict>,
    ) -> Result<(), Failure> {
        let Self { control_plane, cluster, roster, .. } = &*self;
        let (contract, certificates) = (self.all.contract, self.certificates.clone());
        let facts =
            Facts { control_plane, cluster, roster, contract, situation, plan, certificates, deletion };
        let (status, news) = (facts.status(), facts.news());
        self.write_status(status).await?;
        for Wait { warning, message } in news {
            self.tell(warning.is_some(), warning.unwrap_or("Waiting"), &message);
        }
        Ok(())
    }

    async fn write_status(&mut self, status: Value) -> Result<(), ApiError> {
        if let Some(patch) = status::patch(&self.control_plane.status, status) {
            let written =
                self.all.cache.patch_status(&self.key, &self.control_plane.meta.version.0, patch).await?;
            self.control_plane = ControlPlane::of(written.parse()?);
        }
        Ok(())
    }

    /// Fails if the control plane has changed since it was read.
    pub(super) async fn patch_metadata(&mut self, metadata: Value) -> Result<(), ApiError> {
        let (version, patch) = (&self.control_plane.meta.version.0, json!({"metadata": metadata}));
        self.control_plane =
            ControlPlane::of(self.all.cache.patch(&self.key, version, patch).await?.parse()?);
        Ok(())
    }

    pub(super) fn tell(&self, is_warning: bool, reason: &str, message: &str) {
        let subject =
            Subject { resource: &kinds::control_planes(), key: &self.key, uid: &self.control_plane.meta.uid };
        let record = if is_warning { Recorder::warning } else { Recorder::normal };
        record(&self.all.hub.events, &subject, reason, message);
    }

    /// The pass goes on, and is repeated with back-off.
    pub(super) fn fail(&mut self, failure: Failure) {
        if matches!(self.failure, None | Some(Failure::Stale)) {
            self.failure = Some(failure);
        }
    }

    /// The same, with an Event unless the object has merely changed.
    pub(super) fn stumble(&mut self, reason: &str, what: &str, failure: impl Into<Failure>) {
        match failure.into() {
            Failure::Stale => self.fail(Failure::Stale),
            cause => {
                let message = format!("cannot {what}: {cause}");
                self.tell(true, reason, &message);
                self.fail(Failure::Transient(message));
            }
        }
    }

    pub(super) fn wake_after(&mut self, delay: Duration) {
        self.next = Some(self.next.map_or(delay, |next| next.min(delay)));
    }
}

/// Counts a write of `what`, or says how long to wait because it keeps being needed.
pub(super) fn pace<T: PartialEq>(last: &mut Option<(T, Repairs)>, what: T) -> Result<(), Duration> {
    let now = Instant::now();
    let same = last.take().filter(|(before, _)| *before == what);
    let (_, repairs) = last.insert(same.unwrap_or_else(|| (what, Repairs::new(now))));
    repairs.pause(now).map_or(Ok(()), Err)?;
    repairs.record(now);
    Ok(())
}
