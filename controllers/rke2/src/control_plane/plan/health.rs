//! How each server is, as its conditions say it.

use fleetwright_runtime::verdict::Verdict;

use super::{Datastore, NodeState, Server, Situation};

pub(crate) const AGENT_HEALTHY: &str = "AgentHealthy";
pub(crate) const MEMBER_HEALTHY: &str = "EtcdMemberHealthy";
pub(crate) const INSPECTION_FAILED: &str = "InspectionFailed";

const NO_NODE: &str = "it has no Node yet";
const UNSEEN: &str = "the workload cluster cannot be read";

impl Situation {
    pub(crate) fn agent_health(&self, server: &Server) -> Verdict {
        let says = |status, reason, message: &str| Verdict::new(AGENT_HEALTHY, status, reason, message);
        match &server.node {
            _ if !server.is_live() => says("False", "Deleting", "it is being deleted"),
            NodeState::Awaited => says("Unknown", INSPECTION_FAILED, NO_NODE),
            NodeState::Unseen(_) => says("Unknown", INSPECTION_FAILED, UNSEEN),
            NodeState::Gone(name) => says("False", "PodFailed", &format!("its Node {name} has vanished")),
            NodeState::Present(node) if node.is_unreachable => {
                says("Unknown", INSPECTION_FAILED, &format!("its Node {} is unreachable", node.name))
            }
            NodeState::Present(node) if node.is_ready => says("True", "Healthy", ""),
            NodeState::Present(node) => {
                says("False", "PodFailed", &format!("its Node {} is not Ready", node.name))
            }
        }
    }

    /// With an external datastore, that there is no such condition.
    pub(crate) fn member_health(&self, server: &Server) -> Verdict {
        let says = |status, reason, message: &str| Verdict::new(MEMBER_HEALTHY, status, reason, message);
        match (&self.datastore, &server.node) {
            (Datastore::External, _) => Verdict::remove(MEMBER_HEALTHY),
            _ if !server.is_live() => says("False", "Deleting", "it is being deleted"),
            (_, NodeState::Awaited) => says("Unknown", INSPECTION_FAILED, NO_NODE),
            (_, NodeState::Unseen(_)) => says("Unknown", INSPECTION_FAILED, UNSEEN),
            (Datastore::Silent(why), _) => says("Unknown", INSPECTION_FAILED, why),
            (Datastore::Closed, _) => match self.agent_health(server) {
                agent if agent.status == "True" => {
                    says("True", "Healthy", "judged by its Node, for want of etcd's CA")
                }
                agent => says("Unknown", INSPECTION_FAILED, &agent.message),
            },
            (Datastore::Open(etcd), _) => {
                let members = || etcd.members.iter().filter(|member| server.runs(member));
                match members().find_map(|member| member.trouble.as_ref()) {
                    Some(trouble) => says("False", "NotHealthy", &format!("its etcd member: {trouble}")),
                    None if members().any(|member| !member.is_learner) => says("True", "Healthy", ""),
                    None if members().next().is_some() => {
                        says("False", "NotHealthy", "its etcd member is still a learner")
                    }
                    None => says("False", "NotHealthy", "etcd has no member for its Node"),
                }
            }
        }
    }

    /// What is wrong with a server, if anything.
    pub(crate) fn ailment(&self, server: &Server) -> Option<String> {
        let verdicts = [self.agent_health(server), self.member_health(server)];
        verdicts.into_iter().find(|it| !matches!(it.status, "True" | "")).map(|it| it.message)
    }
}
