//! The changes that need no new Machine.

use fleetwright_runtime::{
    Key,
    client::{ApiError, RawObject, Resource},
    links::digest,
    runner::{Failure, Priority},
};
use serde_json::{Map, Value, json};

use super::{
    marks::Wanted,
    names,
    observe::{Part, Seen},
    pass::{Pass, pace},
    plan::NodeState,
    templates::Template,
};
use crate::{capi::owner_reference, workload::Node};

const FAILED: &str = "FailedUpdate";

enum Chore {
    /// A merge patch to a Machine, at the version that was read.
    Machine(Key, String, Value),
    MachineMarks(Key),
    PartMarks(Resource, Key),
    /// With the position of its server.
    Node(usize, Node, Map<String, Value>),
    TemplateOwner(Template),
}

impl Pass<'_> {
    /// A chore that fails holds up nothing else.
    pub(super) async fn upkeep(&mut self, seen: &mut Seen) {
        if let Err(error) = self.settle_creation(&seen.situation).await {
            self.stumble(FAILED, "clear up after making a Machine", error);
        }
        let wanted = Wanted::new(self.control_plane.marks(), self.control_plane.template_marks());
        let chores = self.chores(seen, &wanted);
        if chores.is_empty() {
            return;
        }
        let machines = Vec::from_iter(self.roster.machines().map(|it| &it.meta.uid));
        let orders = digest((self.control_plane.meta.generation, machines));
        // Control planes that share a template race to own it, which is no fight.
        let is_contestable = !matches!(chores[..], [Chore::TemplateOwner(_)]);
        if let Some(pause) = is_contestable.then(|| pace(&mut self.memory.upkept, orders).err()).flatten() {
            let message = "the labels, annotations or timeouts of its Machines or Nodes do not stay as they are set; \
                           their managedFields name the other writer";
            self.tell(true, "Contested", message);
            return self.wake_after(pause);
        }
        for chore in chores {
            let (what, result) = self.run_chore(chore, &wanted, seen).await;
            match result {
                // The plan of this pass still goes by what was there before.
                Ok(()) => self.all.triggers.queue.add(&self.key, Priority::Fresh),
                Err(failure) => self.stumble(FAILED, &format!("update {what}"), failure),
            }
        }
        self.roster.refresh(|key| self.all.machines.get(key));
    }

    fn chores(&self, seen: &mut Seen, wanted: &Wanted) -> Vec<Chore> {
        let mut chores = Vec::new();
        let servers = self.roster.owned.iter().zip(&seen.situation.servers).zip(&mut seen.parts);
        for (at, ((owned, server), parts)) in servers.enumerate() {
            let meta = &owned.machine.meta;
            let patch = owned.upkeep(self.all.contract, &self.control_plane);
            chores.extend(patch.map(|patch| Chore::Machine(meta.key(), meta.version.0.clone(), patch)));
            if !server.is_live() {
                continue;
            }
            if !wanted.is_met([&meta.labels, &meta.annotations], &owned.applied) {
                chores.push(Chore::MachineMarks(meta.key()));
            }
            for Part { resource, key, kept } in parts.config.iter().chain(&parts.infrastructure) {
                if !wanted.is_met(kept.marks.each_ref(), &kept.applied) {
                    chores.push(Chore::PartMarks((**resource).clone(), key.clone()));
                }
            }
            if let NodeState::Present(node) = &server.node {
                let all = parts.config.iter().flat_map(|config| &config.kept.node_annotations);
                let lacking = all.filter(|(key, value)| node.annotations.get(*key) != Some(value));
                let lacking: Map<_, _> = lacking.map(|(key, value)| (key.clone(), json!(value))).collect();
                if lacking.is_empty() {
                    parts.node_annotated = Some(Ok(()));
                } else if node.annotations.get(names::MACHINE) == Some(&meta.name) {
                    chores.push(Chore::Node(at, node.clone(), lacking));
                }
            }
        }
        let unowned = seen.template.iter().filter(|template| !template.has_owner(&self.cluster.meta.uid));
        chores.extend(unowned.cloned().map(Chore::TemplateOwner));
        chores
    }

    /// Also says what was written to.
    async fn run_chore(
        &self,
        chore: Chore,
        wanted: &Wanted,
        seen: &mut Seen,
    ) -> (String, Result<(), Failure>) {
        let (rest, machines, inputs) = (self.all.hub.cluster.rest(), &self.all.machines, &self.memory.inputs);
        let done = |kind: &str, key: &Key, result: Result<Option<RawObject>, ApiError>| {
            (format!("{kind} {}", key.name()), result.map(drop).map_err(Failure::from))
        };
        match chore {
            Chore::Machine(key, version, patch) => {
                done("Machine", &key, machines.patch(&key, &version, patch).await.map(Some))
            }
            Chore::MachineMarks(key) => {
                let ticket = machines.before_write(&key);
                let result =
                    wanted.write(rest, &self.all.contract.machines(), &key, names::MACHINE_MANAGER).await;
                if let Ok(Some(written)) = &result {
                    machines.written(ticket, written);
                }
                done("Machine", &key, result)
            }
            Chore::PartMarks(resource, key) => {
                inputs.doubt(&resource, &key);
                done(
                    resource.kind(),
                    &key,
                    wanted.write(rest, &resource, &key, names::METADATA_MANAGER).await,
                )
            }
            Chore::TemplateOwner(template) => {
                let cluster = owner_reference(&self.all.contract.clusters(), &self.cluster.meta, false);
                done(template.resource.kind(), &template.key, template.add_owner(cluster).await.map(Some))
            }
            Chore::Node(at, node, annotations) => {
                let result = self.patch_node(&node, json!({"annotations": annotations})).await;
                if let Some(parts) = seen.parts.get_mut(at) {
                    parts.node_annotated = Some(result.clone());
                }
                (format!("Node {}", node.name), result.map_err(|why| Failure::Transient(why.to_string())))
            }
        }
    }
}
