//! Sees a deleted Machine through core's hooks, and clears etcd of members that have no Machine.

use jiff::Timestamp;

use super::{NodeState, Plan, Server, Situation, Step, UNHEALTHY, Wait};
use crate::{capi::Hook, control_plane::names, workload::Member};

impl Situation {
    pub(super) fn before_drain(&self) -> Option<Step> {
        let waiting =
            self.servers.iter().filter(|it| it.has_drain_hook && it.waits_at == Some(Hook::PreDrain));
        let is_last = self.servers.len() == 1;
        let step = |server: &Server| match &server.node {
            NodeState::Unseen(_) if !is_last => None,
            NodeState::Present(node) if !node.is_excluded && !is_last => {
                Some(Step::ExcludeNode(node.clone()))
            }
            _ => Some(Step::AllowDrain { machine: server.name.clone() }),
        };
        waiting.filter_map(step).next()
    }

    /// `None` if no Machine is being deleted. They leave one at a time in the order of their deletion,
    /// except that one whom quorum holds lets the next pass, which may be the dead one that holds it.
    pub(super) fn before_termination(&self) -> Option<Plan> {
        let mut leaving = Vec::from_iter(self.servers.iter().filter(|server| !server.is_live()));
        leaving.sort_by_key(|server| (server.has_termination_hook, server.deleted));
        let server = leaving.iter().find(|server| !self.is_held(server)).or(leaving.first())?;
        let wait = |what: &str| Plan::wait(Wait::routine(format!("Machine {} {what}", server.name)));
        Some(match &server.foreign_hook {
            _ if !server.has_termination_hook => wait("is being deleted"),
            _ if server.has_drain_hook && server.waits_at == Some(Hook::PreDrain) => {
                wait("is drained once its Node can be taken out of load balancers")
            }
            _ if server.waits_at != Some(Hook::PreTerminate) => wait("is being drained"),
            Some(hook) => wait(&format!("waits for the hook {hook}")),
            None => self.leave_etcd(server).unwrap_or_else(|why| {
                let mut message =
                    format!("Machine {} is deleted but kept running, because {why}", server.name);
                for other in self.servers.iter().filter(|it| it.is_live() && self.unreachable.is_none()) {
                    let Some(what) = self.ailment(other) else { continue };
                    message += &format!("; repair or delete Machine {} ({what})", other.name);
                }
                Plan::wait(Wait::warning(UNHEALTHY, message))
            }),
        })
    }

    /// Whether it waits at our hook, and cannot go until something else has changed.
    pub(super) fn is_held(&self, server: &Server) -> bool {
        server.has_termination_hook
            && server.waits_at == Some(Hook::PreTerminate)
            && self.leave_etcd(server).is_err()
    }

    fn leave_etcd(&self, server: &Server) -> Result<Plan, String> {
        let release = Ok(Plan::step(Step::AllowTermination { machine: server.name.clone() }));
        let node = if let NodeState::Present(node) = &server.node { Some(node) } else { None };
        let annotation = |key| node.and_then(|node| node.annotations.get(key)).map_or("", String::as_str);
        if self.servers.len() == 1 {
            return release;
        }
        let Some(etcd) = self.open_etcd() else {
            // Where etcd cannot be asked, RKE2's word that the member is gone will do.
            if !annotation(names::MEMBER_REMOVED).is_empty() {
                return release;
            }
            self.survives(server)?;
            return match node {
                _ if !self.is_needed_for_quorum(server) => release,
                Some(node) if annotation(names::REMOVE_MEMBER) != "true" => {
                    Ok(Plan::step(Step::AskForRemoval(node.clone())))
                }
                _ => Ok(Plan::wait(Wait::routine(format!(
                    "Machine {} is kept running until RKE2 has removed its member",
                    server.name
                )))),
            };
        };
        let Some(member) = etcd.members.iter().find(|member| server.runs(member)) else {
            // Also if all are cut off, and so may not have heard of its member.
            if server.node_name().is_none() || etcd.members.iter().all(|member| member.trouble.is_some()) {
                self.survives_strangers(etcd)?;
            }
            return release;
        };
        self.survives(server)?;
        if let Some(step) = self.hand_over(server)? {
            return Ok(Plan::step(step));
        }
        let remove = Plan::step(Step::RemoveMember { id: member.id, node: member.node.clone() });
        let Some(node) = node else { return Ok(remove) };
        let asked = annotation(names::REMOVAL_ASKED_AT).parse::<Timestamp>().ok();
        let Some(asked) = asked.filter(|_| annotation(names::REMOVE_MEMBER) == "true") else {
            return Ok(Plan::step(Step::AskForRemoval(node.clone())));
        };
        let deadline = asked.saturating_add(self.removal_wait).unwrap_or(asked);
        if self.now >= deadline {
            return Ok(remove);
        }
        let message = format!("Machine {} waits for RKE2 to remove its etcd member", server.name);
        Ok(Plan { deadline: Some(deadline), ..Plan::wait(Wait::routine(message)) })
    }

    /// A member that has neither Machine nor Node, and that no Machine could still turn out to run.
    pub(super) fn orphan(&self) -> Option<Step> {
        let etcd = self.open_etcd().filter(|_| self.halt.is_none())?;
        let nodeless = || self.servers.iter().filter(|server| server.node_name().is_none());
        if !nodeless().all(|server| server.waits_at == Some(Hook::PreTerminate)) {
            return None;
        }
        // One that has not started is somebody's work in progress, unless its Machine is known to be leaving.
        let is_orphan = |member: &&Member| {
            (!member.node.is_empty() || nodeless().next().is_some())
                && !self.nodes.contains(&member.node)
                && !self.servers.iter().any(|server| server.runs(member))
                && self.survives_member(etcd, member.id).is_ok()
        };
        etcd.members.iter().find(is_orphan).map(|it| Step::RemoveMember { id: it.id, node: it.node.clone() })
    }
}
