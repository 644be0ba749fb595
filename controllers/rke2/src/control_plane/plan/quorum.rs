//! Whether etcd survives a departure, and who should lead it then.

use super::{Datastore, NodeState, Server, Situation, Step};
use crate::workload::{Etcd, Member};

impl Situation {
    /// Whether a majority of the members that stay is dependable, once `server` has gone.
    pub(super) fn survives(&self, server: &Server) -> Result<(), String> {
        if let Some(why) = &self.unreachable {
            return Err(format!("the workload cluster cannot be read: {why}"));
        }
        match &self.datastore {
            Datastore::External => Ok(()),
            Datastore::Silent(why) => Err(format!("etcd's quorum is unknown: {why}")),
            Datastore::Closed => {
                let stay =
                    self.servers.iter().filter(|it| it.name != server.name && it.node_name().is_some());
                majority(stay.map(|it| is_ready(it) && stays_up(it)))
            }
            Datastore::Open(etcd) => {
                let stay = etcd.members.iter().filter(|member| !server.runs(member) && !member.is_learner);
                majority(stay.map(|member| self.is_dependable(member)))
            }
        }
    }

    /// A server without a Node may run any member that has no Machine, and a learner may vote at any moment.
    pub(super) fn survives_strangers(&self, etcd: &Etcd) -> Result<(), String> {
        majority(etcd.members.iter().map(|member| self.is_dependable(member)))
    }

    /// Whether, by the Nodes, etcd would stop if `server` were switched off while it is still a member.
    pub(super) fn is_needed_for_quorum(&self, server: &Server) -> bool {
        let members = self.servers.iter().filter(|it| it.node_name().is_some());
        !matches!(self.datastore, Datastore::External)
            && majority(members.map(|it| it.name != server.name && is_ready(it) && stays_up(it))).is_err()
    }

    /// Whether a majority is dependable once one member has been removed.
    pub(super) fn survives_member(&self, etcd: &Etcd, id: u64) -> Result<(), String> {
        let stay = etcd.members.iter().filter(|member| member.id != id && !member.is_learner);
        majority(stay.map(|member| self.is_dependable(member)))
    }

    /// The step that takes the lead from `server`, if it has it.
    pub(super) fn hand_over(&self, server: &Server) -> Result<Option<Step>, String> {
        let leads =
            |etcd: &&Etcd| etcd.members.iter().any(|it| Some(it.id) == etcd.leader && server.runs(it));
        let Some(etcd) = self.open_etcd().filter(leads) else { return Ok(None) };
        let others = self.servers.iter().filter(|other| other.name != server.name);
        let voters = others.filter_map(|other| {
            Some((other, etcd.members.iter().find(|it| other.runs(it) && self.is_dependable(it))?))
        });
        // Of equals, `max_by_key` gives the last, which is the newest.
        let (heir, member) = (voters.max_by_key(|(other, _)| (other.is_live(), other.failed.is_none())))
            .ok_or("no healthy member can take over as etcd's leader")?;
        Ok(Some(Step::MoveLeader { to: member.id, machine: heir.name.clone() }))
    }

    /// A member without a Machine may go at any time, and so may one on a host that is failing.
    fn is_dependable(&self, member: &Member) -> bool {
        let holds = |server: &Server| stays_up(server) && (server.failed.is_none() || is_ready(server));
        member.trouble.is_none()
            && !member.is_learner
            && self.servers.iter().any(|server| server.runs(member) && holds(server))
    }
}

fn is_ready(server: &Server) -> bool {
    matches!(&server.node, NodeState::Present(node) if node.is_ready)
}

/// Our hook keeps a deleted Machine running.
fn stays_up(server: &Server) -> bool {
    server.is_live() || server.has_termination_hook
}

fn majority(members: impl Iterator<Item = bool>) -> Result<(), String> {
    let (all, healthy) = members.fold((0, 0), |(all, healthy), it| (all + 1, healthy + usize::from(it)));
    let quorum = all / 2 + 1;
    if healthy >= quorum {
        return Ok(());
    }
    Err(format!(
        "etcd would be left with {healthy} healthy of {all} members, and needs {quorum} for a quorum"
    ))
}
