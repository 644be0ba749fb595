//! What the members' answers mean. No I/O.

use std::{cmp::Reverse, collections::BTreeMap, sync::Arc};

use fleetwright_runtime::text::one_line;

use super::messages::{Alarm, Listed, Status};
use crate::workload::{Etcd, Member};

/// By Node, what its etcd pod said.
#[derive(Default)]
pub(super) struct Answers(pub(super) BTreeMap<String, Result<Status, Arc<str>>>);

impl Answers {
    fn all(&self) -> impl Iterator<Item = (&str, &Status)> {
        self.0.iter().filter_map(|(node, answer)| Some((node.as_str(), answer.as_ref().ok()?)))
    }

    pub(super) fn of(&self, cluster: u64) -> impl Iterator<Item = (&str, &Status)> {
        self.all().filter(move |(_, status)| status.header.cluster == cluster)
    }

    /// The id of the etcd cluster that most pods belong to. In a tie, only the `known` one will do.
    pub(super) fn cluster(&self, known: Option<u64>) -> Result<u64, String> {
        let weight = |id: u64| (self.of(id).count(), Some(id) == known);
        let ids = || self.all().map(|(_, status)| status.header.cluster);
        let Some(best) = ids().max_by_key(|id| weight(*id)) else {
            let first = self.0.iter().find_map(|(node, answer)| Some(in_pod(node, answer.as_ref().err()?)));
            let why = first.unwrap_or_else(|| "there is no control-plane Node".to_owned());
            return Err(format!("no etcd member answers: {why}"));
        };
        if ids().any(|id| id != best && weight(id) == weight(best)) {
            let nodes: Vec<_> = self.all().map(|(node, _)| node).collect();
            return Err(format!(
                "the etcd members on {} belong to different etcd clusters",
                nodes.join(", ")
            ));
        }
        Ok(best)
    }

    /// One that says it leads, unless another has followed a leader into a later term.
    fn leader(&self, cluster: u64) -> Option<u64> {
        let term = self.of(cluster).filter(|(_, it)| it.leader != 0).map(|(_, it)| it.term).max()?;
        let leads = |status: &Status| status.term == term && status.leader == status.header.member;
        self.of(cluster).find(|(_, status)| leads(status)).map(|(_, status)| status.leader)
    }

    /// The Nodes to ask about the whole cluster, best first. A learner would refuse.
    pub(super) fn informants(&self, cluster: u64) -> Vec<&str> {
        let leader = self.leader(cluster);
        let mut voters: Vec<_> = self.of(cluster).filter(|(_, status)| !status.is_learner).collect();
        voters.sort_by_key(|(_, it)| Reverse((Some(it.header.member) == leader, it.index)));
        voters.into_iter().map(|(node, _)| node).collect()
    }

    pub(super) fn mention_alarms(&self, cluster: u64) -> bool {
        self.of(cluster).any(|(_, status)| status.errors.iter().any(|error| is_alarm(error)))
    }

    /// Without `alarms`, one that a member mentions counts against that member, whoever raised it.
    pub(super) fn verdict(&self, cluster: u64, listed: &[Listed], alarms: Option<&[Alarm]>) -> Etcd {
        let is_member = |id: u64| listed.iter().any(|it| it.id == id);
        let trouble = |member: &Listed| {
            let node = member.node();
            let status = match self.0.get(node) {
                Some(Ok(status)) => status,
                Some(Err(cause)) => return Some(in_pod(node, cause)),
                None => return Some("it was added to etcd, but has not started".to_owned()),
            };
            // An alarm that outlives its member still stops all writes.
            let alarm =
                alarms.into_iter().flatten().filter(|it| it.member == member.id || !is_member(it.member));
            let error = status.errors.iter().filter(|error| alarms.is_none() || !is_alarm(error));
            let cause = match (alarm.map(|it| it.kind).max(), error.min()) {
                _ if status.header.cluster != cluster => "it belongs to another etcd cluster",
                _ if status.header.member != member.id => "it answers as another member",
                _ if status.leader == 0 => "it has no leader",
                (Some(1), _) => "etcd has the alarm NOSPACE; free space, then disarm the alarm",
                (Some(2), _) => "etcd has the alarm CORRUPT; replace the member, then disarm the alarm",
                (Some(_), _) => "etcd has an alarm",
                (None, Some(error)) => &format!("it reports {}", one_line(error.trim(), 200)),
                (None, None) => return None,
            };
            Some(in_pod(node, cause))
        };
        let member = |it: &Listed| Member {
            id: it.id,
            node: it.node().to_owned(),
            is_learner: it.is_learner,
            trouble: trouble(it).map(Into::into),
        };
        let mut members: Vec<Member> = listed.iter().map(member).collect();
        members.sort_by_key(|member| member.id);
        Etcd { members, leader: self.leader(cluster).filter(|id| is_member(*id)) }
    }
}

fn is_alarm(error: &str) -> bool {
    error.contains("alarm:")
}

pub(super) fn in_pod(node: &str, cause: &str) -> String {
    format!("pod kube-system/etcd-{}: {cause}", one_line(node, 253))
}

#[cfg(test)]
mod tests {
    use super::{super::messages::Header, *};

    const NODES: [&str; 3] = ["cp-1", "cp-10", "cp-100"];

    /// Members 1 to 3 of cluster 7, led by the first.
    fn healthy() -> Answers {
        let status = |member| Status {
            header: Header { cluster: 7, member },
            leader: 1,
            term: 2,
            ..Status::default()
        };
        Answers(NODES.iter().zip(1..).map(|(node, id)| (node.to_string(), Ok(status(id)))).collect())
    }

    fn listed() -> Vec<Listed> {
        let member = |(node, id)| Listed { id, name: format!("{node}-0a1b2c3d"), is_learner: false };
        NODES.iter().zip(1..).map(member).collect()
    }

    fn with(node: &str, change: impl FnOnce(&mut Status)) -> Answers {
        let mut answers = healthy();
        change(answers.0.get_mut(node).unwrap().as_mut().unwrap());
        answers
    }

    fn troubled(etcd: &Etcd) -> Vec<u64> {
        etcd.members.iter().filter(|it| it.trouble.is_some()).map(|it| it.id).collect()
    }

    #[test]
    fn a_member_belongs_to_the_node_before_the_last_dash_of_its_name() {
        let mut listed = listed();
        listed.insert(0, Listed { id: 4, name: String::new(), is_learner: true });
        let etcd = healthy().verdict(7, &listed, None);
        assert_eq!(Vec::from_iter(etcd.members.iter().map(|it| &it.node)), ["cp-1", "cp-10", "cp-100", ""]);
        assert_eq!((troubled(&etcd), etcd.leader), (vec![4], Some(1)));
    }

    #[test]
    fn a_member_is_healthy_only_if_it_answers_as_itself_with_a_leader_and_no_error() {
        let mut silent = healthy();
        silent.0.insert("cp-10".into(), Err("down".into()));
        for (answers, named) in [
            (silent, "down"),
            (with("cp-10", |it| it.header.cluster = 8), "another etcd cluster"),
            (with("cp-10", |it| it.header.member = 9), "another member"),
            (with("cp-10", |it| it.leader = 0), "no leader"),
            (with("cp-10", |it| it.errors = vec!["odd".into()]), "odd"),
        ] {
            let etcd = answers.verdict(answers.cluster(None).unwrap(), &listed(), Some(&[]));
            let trouble = etcd.members[1].trouble.clone().unwrap();
            assert!(trouble.contains("etcd-cp-10: ") && trouble.contains(named), "{trouble}");
            assert_eq!(troubled(&etcd), [2]);
        }
    }

    #[test]
    fn an_alarm_counts_against_its_member_or_else_against_all() {
        let mut answers = healthy();
        answers.0.values_mut().flatten().for_each(|it| it.errors = vec!["memberID:3 alarm:CORRUPT ".into()]);
        assert!(answers.mention_alarms(7) && !healthy().mention_alarms(7));
        let of = |member| troubled(&answers.verdict(7, &listed(), Some(&[Alarm { member, kind: 2 }])));
        assert_eq!((of(3), of(9)), (vec![3], vec![1, 2, 3]));
        assert_eq!(troubled(&answers.verdict(7, &listed(), None)), [1, 2, 3]);
    }

    #[test]
    fn a_leader_must_say_so_itself_and_in_the_latest_term() {
        let mut silent = healthy();
        silent.0.insert("cp-1".into(), Err("down".into()));
        assert_eq!(silent.leader(7), None);
        assert_eq!(with("cp-10", |it| (it.leader, it.term) = (3, 3)).leader(7), None);
        assert_eq!(with("cp-10", |it| (it.leader, it.term) = (0, 9)).leader(7), Some(1));
        let deposed = with("cp-10", |it| (it.leader, it.term) = (2, 3));
        assert_eq!((deposed.leader(7), deposed.informants(7)[0]), (Some(2), "cp-10"));
        assert_eq!(with("cp-10", |it| it.is_learner = true).informants(7), ["cp-1", "cp-100"]);
    }

    #[test]
    fn between_two_etcd_clusters_of_one_size_only_the_known_one_is_believed() {
        let mut split = with("cp-10", |it| it.header.cluster = 8);
        assert_eq!(split.cluster(Some(8)), Ok(7));
        split.0.remove("cp-100");
        assert_eq!(split.cluster(Some(8)), Ok(8));
        assert!(split.cluster(None).unwrap_err().contains("different etcd clusters"));
        assert!(Answers::default().cluster(Some(7)).unwrap_err().contains("no control-plane Node"));
    }
}
