//! Gathers the situation from the hub and the workload cluster.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::Duration,
};

use fleetwright_apply::json::text;
use fleetwright_runtime::{
    Key,
    client::{ApiError, Resource},
    runner::{Failure, Priority},
    verdict,
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{
    marks::applied_keys,
    names,
    outdated::{self, ConfigDigests, MadeFrom},
    pass::Pass,
    plan::{Datastore, NodeState, Remediation, Server, Situation, Wait},
    spec::{Marks, marks_of},
    templates::Template,
};
use crate::{
    bootstrap,
    capi::{Machine, Reference},
    kinds,
    workload::{Node, View, Workload},
};

const REHEARSAL_RETRY: Duration = Duration::from_secs(5);
const NOT_ASKED: &str = "it has not answered yet";

pub(super) struct Seen {
    pub(super) situation: Situation,
    /// For each server, in the same order.
    pub(super) parts: Vec<Parts>,
    pub(super) template: Option<Template>,
}

/// The objects that a Machine is made of.
#[derive(Default)]
pub(super) struct Parts {
    pub(super) config: Option<Part>,
    pub(super) infrastructure: Option<Part>,
    /// How the annotating of its Node went, if it is due.
    pub(super) node_annotated: Option<Result<(), Arc<str>>>,
}

pub(super) struct Part {
    pub(super) resource: Arc<Resource>,
    pub(super) key: Key,
    pub(super) kept: Kept,
}

/// What is remembered of one. All but the first two fields are an RKE2Config's.
#[derive(Default, Deserialize, Serialize)]
pub(super) struct Kept {
    pub(super) marks: Marks,
    pub(super) applied: [Vec<String>; 2],
    pub(super) node_annotations: BTreeMap<String, String>,
    digests: ConfigDigests,
    has_system_agent: bool,
    version: String,
    fault: Option<String>,
}

impl Kept {
    fn of(object: Value) -> Value {
        let (marks, agent) = (marks_of(&object["metadata"]), &object["spec"]["agentConfig"]);
        let has_system_agent = marks[1].contains_key(names::SYSTEM_AGENT);
        let mut kept = Self {
            applied: applied_keys(&object, names::METADATA_MANAGER),
            node_annotations: Deserialize::deserialize(&agent["nodeAnnotations"]).unwrap_or_default(),
            digests: outdated::config_digests(object["spec"].clone(), has_system_agent),
            version: text(&agent["version"]).to_owned(),
            fault: bootstrap::fault(&object).map(str::to_owned),
            has_system_agent,
            marks,
        };
        kept.marks[1].remove("cluster.x-k8s.io/conversion-data");
        json!(kept)
    }
}

type Sight = Result<Arc<View>, Arc<str>>;

impl Pass<'_> {
    /// Connects to the workload cluster once it has a server, and gives it etcd's CA.
    pub(super) async fn follow_workload(&mut self) {
        let name = self.cluster.meta.name.clone();
        if self.roster.owned.is_empty() || name.is_empty() {
            self.memory.workload = None;
            return;
        }
        if self.memory.workload.as_ref().is_none_or(|(followed, _)| *followed != name) {
            let (all, key, queue) = (self.all, self.key.clone(), self.all.triggers.queue.clone());
            let kubeconfig = self.control_plane.meta.beside(&format!("{name}-kubeconfig"));
            let wake = move || queue.add(&key, Priority::Fresh);
            let workload =
                Workload::open(&all.hub, &all.remotes, &kubeconfig, all.flags.etcd_check_period, wake);
            self.memory.workload = Some((name, workload));
        }
        let authority = if self.asks_etcd() { self.secrets().etcd_authority().await } else { Ok(None) };
        // After a failed read the last CA is still the best that there is. `prepare` reports the fault.
        match (authority, self.workload()) {
            (Ok(authority), Some(workload)) => workload.use_authority(authority),
            (Err(fault), _) if fault.is_transient => self.fail(Failure::Transient(fault.message)),
            _ => {}
        }
    }

    pub(super) fn workload(&self) -> Option<&Workload> {
        self.memory.workload.as_ref().map(|(_, workload)| workload)
    }

    /// From the caches. `None` while an initialized cluster has yet to answer for the first time.
    pub(super) async fn observe(&mut self, halt: Option<Wait>) -> Option<Seen> {
        let sight = self.workload().map(Workload::view);
        let is_pending = match &sight {
            Some(None) => true,
            Some(Some(Ok(view))) => {
                self.workload().is_some_and(Workload::has_authority) && view.etcd.is_none()
            }
            _ => false,
        };
        if is_pending && self.control_plane.is_initialized() && self.control_plane.meta.deleted.is_none() {
            return None;
        }
        Some(self.situate(sight.flatten().unwrap_or_else(|| Err(NOT_ASKED.into())), halt).await)
    }

    /// From the servers themselves. The Machines are read last, so that no member is newer than they are.
    pub(super) async fn observe_afresh(&mut self, halt: Option<Wait>) -> Result<Seen, Failure> {
        let sight = match self.workload() {
            Some(workload) => workload.inspect().await,
            None => Err(NOT_ASKED.into()),
        };
        self.confirm_hub().await?;
        Ok(self.situate(sight, halt).await)
    }

    async fn situate(&mut self, sight: Sight, mut halt: Option<Wait>) -> Seen {
        let sight = match sight {
            Ok(view) => self.with_all_nodes(view).await,
            Err(why) => Err(why),
        };
        let mut parts = Vec::new();
        for owned in self.roster.owned.clone() {
            // Whether it is up to date is then unknown, so nothing is replaced.
            parts.push(self.parts_of(&owned.machine).await.unwrap_or_else(|error| {
                let message =
                    format!("cannot read what Machine {} is made of: {error}", owned.machine.meta.name);
                self.fail(Failure::Transient(message.clone()));
                halt.get_or_insert(Wait::warning("FailedRead", message));
                Parts::default()
            }));
        }
        let template = self.template().await;
        let refusal = template.as_ref().ok().and_then(|template| self.recent_refusal(template));
        let view = sight.as_ref().ok();
        let servers =
            self.roster.machines().zip(&parts).map(|(machine, parts)| self.server(machine, parts, view));
        let control_plane = &self.control_plane;
        let are_all_ready =
            !self.roster.owned.is_empty() && self.roster.machines().all(|it| it.is("Ready") == Some(true));
        // Before any server has booted, what answers at the endpoint is some earlier cluster.
        let is_serving = view.is_some_and(|it| it.is_serving)
            && self.roster.machines().any(|it| !it.data_secret.is_empty());
        let mut situation = Situation {
            replicas: control_plane.replicas(),
            surge: control_plane.surge(),
            is_initialized: control_plane.is_initialized() || are_all_ready || is_serving,
            domains: self.cluster.domains.clone(),
            servers: servers.collect(),
            nodes: view.iter().flat_map(|view| &view.nodes).map(|node| node.name.clone()).collect(),
            unreachable: sight.as_ref().err().cloned(),
            datastore: match view.and_then(|view| view.etcd.clone()) {
                _ if self.has_external_datastore() => Datastore::External,
                _ if control_plane.is_legacy() => Datastore::Closed,
                Some(Ok(etcd)) => Datastore::Open(etcd),
                Some(Err(why)) => Datastore::Silent(why),
                None if self.workload().is_some_and(Workload::has_authority) => {
                    Datastore::Silent("etcd has not been asked yet".into())
                }
                None => Datastore::Silent("etcd cannot be asked without its CA".into()),
            },
            removal_wait: self.all.flags.member_removal_wait,
            retries: control_plane.retries(),
            remediation: control_plane.remediation(),
            cannot_create: template.as_ref().map_or_else(|wait| Some(wait.clone()), |_| refusal),
            now: verdict::now(),
            halt,
        };
        if situation.cannot_create.is_none() && situation.deletes_before_it_creates() {
            situation.cannot_create = self.rehearse().await.err();
        }
        Seen { situation, parts, template: template.ok() }
    }

    /// What a server's data is made from is read only now, and so is not watched.
    async fn rehearse(&mut self) -> Result<(), Wait> {
        let (spec, all) = (self.control_plane.config_spec(), self.all);
        let rendered =
            bootstrap::rehearse(&all.hub, all.bootstrap, &self.cluster, &spec, &self.control_plane.spec)
                .await;
        rendered.map_err(|why| {
            self.wake_after(REHEARSAL_RETRY);
            Wait::warning("FailedScaleUp", format!("a new server would get no bootstrap data: {why}"))
        })
    }

    /// Adds the Nodes that a Machine or a member names but that lack the label, so that absent means gone.
    async fn with_all_nodes(&self, mut view: Arc<View>) -> Sight {
        let members = view.etcd.iter().flatten().flat_map(|etcd| &etcd.members).map(|member| &member.node);
        let named = self.roster.machines().flat_map(|machine| &machine.node).chain(members);
        let is_unlisted =
            |name: &&String| !name.is_empty() && !view.nodes.iter().any(|node| node.name == **name);
        let unlisted: BTreeSet<String> = named.filter(is_unlisted).cloned().collect();
        for name in unlisted {
            if let Some(node) = self.workload().ok_or(NOT_ASKED)?.node(&name).await? {
                Arc::make_mut(&mut view).nodes.push(node);
            }
        }
        Ok(view)
    }

    async fn parts_of(&self, machine: &Machine) -> Result<Parts, ApiError> {
        let part = async |resource: Option<Arc<Resource>>, reference: &Option<Reference>| {
            let Some((resource, reference)) = resource.zip(reference.as_ref()) else { return Ok(None) };
            let key = machine.meta.beside(&reference.name);
            let Some(kept) = self.memory.inputs.read(&resource, &key, Kept::of).await? else {
                return Ok(None);
            };
            Ok::<_, ApiError>(Some(Part { resource, key, kept: serde_json::from_value(kept)? }))
        };
        let is_ours = machine.config.as_ref().is_some_and(|config| config.kind == kinds::configs().kind());
        let infrastructure = match &machine.infrastructure {
            Some(it) => self.all.provider_kinds.resolve(&it.group, &it.kind).await?,
            None => None,
        };
        Ok(Parts {
            config: part(is_ours.then(|| kinds::configs().into()), &machine.config).await?,
            infrastructure: part(infrastructure, &machine.infrastructure).await?,
            node_annotated: None,
        })
    }

    fn server(&self, machine: &Machine, parts: &Parts, view: Option<&Arc<View>>) -> Server {
        let annotations = &machine.meta.annotations;
        let config = parts.config.as_ref().map(|Part { kept, .. }| MadeFrom {
            digests: kept.digests,
            has_system_agent: kept.has_system_agent,
            version: &kept.version,
        });
        let cloned = parts.infrastructure.as_ref().map(|part| &part.kept.marks[1]);
        let has_failed = machine.is("OwnerRemediated") == Some(false);
        let check =
            machine.condition("HealthCheckSucceeded").filter(|it| has_failed && it.status == Some(false));
        let is_foreign_hook =
            |key: &&String| key.starts_with(names::TERMINATION_HOOKS) && *key != names::TERMINATION_HOOK;
        Server {
            name: machine.meta.name.clone(),
            created: machine.meta.created,
            deleted: machine.meta.deleted,
            domain: machine.domain.clone(),
            is_ready: machine.is("Ready") == Some(true),
            outdated: outdated::differences(&self.control_plane, machine, config, &json!(cloned)),
            is_deleted_first: annotations.contains_key(names::DELETE_FIRST),
            is_remediated_first: annotations.contains_key(names::REMEDIATE_FIRST),
            failed: check.map(|check| check.since.unwrap_or(machine.meta.created)),
            replaces: annotations.get(names::REMEDIATION_FOR).and_then(|record| Remediation::parse(record)),
            node: self.node_of(machine, view.map(|view| &view.nodes[..])),
            has_data: !machine.data_secret.is_empty(),
            bootstrap_fault: parts.config.as_ref().and_then(|part| part.kept.fault.clone()),
            waits_at: machine.waits_at(),
            has_drain_hook: annotations.contains_key(names::DRAIN_HOOK),
            has_termination_hook: annotations.contains_key(names::TERMINATION_HOOK),
            foreign_hook: annotations.keys().find(is_foreign_hook).cloned(),
        }
    }

    fn node_of(&self, machine: &Machine, nodes: Option<&[Node]>) -> NodeState {
        let found =
            |name: &str| nodes?.iter().find(|node| node.name == name).cloned().map(NodeState::Present);
        match &machine.node {
            Some(name) if nodes.is_none() => NodeState::Unseen(name.clone()),
            Some(name) => found(name).unwrap_or_else(|| NodeState::Gone(name.clone())),
            None if machine.meta.deleted.is_none() => NodeState::Awaited,
            // It was deleted while it joined. Core may never name its Node now, yet its member must be removed.
            None => {
                let hostnames = machine.addresses.iter().filter(|it| it.0 == "Hostname").map(|it| &it.1);
                let names = hostnames.chain(machine.infrastructure.iter().map(|it| &it.name));
                let is_free =
                    |name: &&String| !self.roster.machines().any(|it| it.node.as_ref() == Some(name));
                names
                    .chain([&machine.meta.name])
                    .filter(is_free)
                    .find_map(|name| found(name))
                    .unwrap_or_default()
            }
        }
    }
}
