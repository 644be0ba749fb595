//! Single decisions. `world` plays whole lives.

mod world;

use std::time::Duration;

use super::*;
use crate::{
    capi::Hook,
    control_plane::names,
    workload::{Etcd, Member},
};

const HOUR: Duration = Duration::from_secs(3600);

fn at(second: i64) -> Timestamp {
    Timestamp::from_second(second).unwrap()
}

/// Healthy servers named as their Nodes, each with a member whose id is its position. The first leads.
fn healthy(names: &[&str]) -> Situation {
    let server = |(second, name): (i64, &&str)| Server {
        name: name.to_string(),
        created: at(second),
        is_ready: true,
        node: NodeState::Present(Node { name: name.to_string(), is_ready: true, ..Node::default() }),
        has_termination_hook: true,
        ..Server::default()
    };
    let member = |(id, name): (u64, &&str)| Member { id, node: name.to_string(), ..Member::default() };
    Situation {
        replicas: names.len(),
        surge: 1,
        is_initialized: true,
        servers: (0..).zip(names).map(server).collect(),
        nodes: names.iter().map(ToString::to_string).collect(),
        datastore: Datastore::Open(Etcd { members: (0..).zip(names).map(member).collect(), leader: Some(0) }),
        removal_wait: Duration::from_secs(120),
        retries: Retries { min_healthy_period: HOUR, ..Retries::default() },
        now: at(1000),
        ..Situation::default()
    }
}

impl Situation {
    fn etcd(&mut self) -> &mut Etcd {
        let Datastore::Open(etcd) = &mut self.datastore else { panic!("no etcd") };
        etcd
    }

    fn node(&mut self, position: usize) -> &mut Node {
        let NodeState::Present(node) = &mut self.servers[position].node else { panic!("no Node") };
        node
    }

    fn kill(&mut self, position: usize) {
        self.etcd().members[position].trouble = Some("down".into());
        self.node(position).is_ready = false;
        self.servers[position].failed = Some(self.now);
    }

    fn delete(&mut self, position: usize) {
        self.servers[position].deleted = Some(self.now);
        self.servers[position].waits_at = Some(Hook::PreTerminate);
    }

    #[track_caller]
    fn assert_waits(&self, words: &str) {
        let plan = self.plan();
        let said = plan.refusal.iter().map(|it| &it.message).chain(plan.wait.iter().map(|it| &it.message));
        assert!(plan.step.is_none() && said.into_iter().any(|it| it.contains(words)), "{plan:?}");
    }
}

fn terminate(machine: &str) -> Option<Step> {
    Some(Step::AllowTermination { machine: machine.to_owned() })
}

#[test]
fn a_new_machine_goes_where_the_fewest_up_to_date_ones_are() {
    for (placed, outdated, expected) in
        [("ab", "", "c"), ("abc", "", "a"), ("abc", "b", "b"), ("aabb", "ab", "c")]
    {
        let mut situation = healthy(&["0", "1", "2", "3"][..placed.len()]);
        situation.domains = ["a", "b", "c"].map(String::from).into();
        for (server, domain) in situation.servers.iter_mut().zip(placed.chars()) {
            server.domain = domain.into();
            server.outdated.extend(outdated.contains(domain).then_some("version"));
        }
        assert_eq!(situation.next_domain().as_deref(), Some(expected), "{placed} {outdated}");
    }
}

#[test]
fn the_victim_is_chosen_by_annotation_then_age_of_spec_then_readiness_then_crowding() {
    // For each server its domain, and whether it is outdated, marked or not Ready.
    for (servers, expected) in [
        (["a", "b", "b"], "1"),
        (["a", "a", "x"], "2"),
        (["a", "a", "bn"], "2"),
        (["an", "bo", "b"], "1"),
        (["ao", "bm", "b"], "1"),
        (["am", "ao", "bom"], "2"),
        (["ao", "bo", "b"], "1"),
    ] {
        let mut situation = healthy(&["0", "1", "2"]);
        situation.domains = ["a", "b"].map(String::from).into();
        for (server, is) in situation.servers.iter_mut().zip(servers) {
            (server.domain, server.is_deleted_first, server.is_ready) =
                (is[..1].into(), is.contains('m'), !is.contains('n'));
            server.outdated.extend(is.contains('o').then_some("version"));
        }
        assert_eq!(situation.victim().unwrap().name, expected, "{servers:?}");
    }
}

#[test]
fn the_lead_goes_to_the_newest_healthy_voter_and_never_to_the_victim() {
    let mut situation = healthy(&["a", "b", "c", "d", "e"]);
    situation.etcd().leader = Some(4);
    situation.etcd().members[3].is_learner = true;
    let step = situation.hand_over(&situation.servers[4]);
    assert_eq!(step, Ok(Some(Step::MoveLeader { to: 2, machine: "c".into() })));
    assert_eq!(situation.hand_over(&situation.servers[0]), Ok(None));
}

#[test]
fn a_departing_member_is_left_to_rke2_for_a_while_and_then_removed() {
    let mut situation = healthy(&["cp-10", "cp-1", "cp-2"]);
    situation.delete(1);
    assert!(matches!(situation.plan().step, Some(Step::AskForRemoval(node)) if node.name == "cp-1"));

    let asked = [(names::REMOVE_MEMBER, "true".to_owned()), (names::REMOVAL_ASKED_AT, at(1000).to_string())];
    situation.node(1).annotations = asked.map(|(key, value)| (key.to_owned(), value)).into();
    situation.assert_waits("waits for RKE2");
    assert_eq!(situation.plan().deadline, Some(at(1120)));

    situation.now = at(1120);
    assert_eq!(situation.plan().step, Some(Step::RemoveMember { id: 1, node: "cp-1".into() }));
    situation.etcd().members[2].trouble = Some("down".into());
    situation.assert_waits("1 healthy of 2 members, and needs 2");

    situation.etcd().members.remove(1);
    assert_eq!(situation.plan().step, terminate("cp-1"));
}

#[test]
fn a_deleted_machine_waits_for_its_drain_for_other_hooks_and_for_its_turn() {
    let mut situation = healthy(&["a", "b", "c"]);
    situation.delete(2);
    situation.servers[2].waits_at = None;
    situation.assert_waits("c is being drained");
    situation.delete(2);
    situation.servers[2].foreign_hook = Some("theirs".into());
    situation.assert_waits("the hook theirs");
    situation.now = at(2000);
    situation.delete(1);
    situation.assert_waits("the hook theirs");
    situation.servers[1].has_termination_hook = false;
    situation.assert_waits("b is being deleted");
}

#[test]
fn a_machine_deleted_while_it_joins_is_held_until_no_stranger_could_be_its_member() {
    let mut situation = healthy(&["a", "b"]);
    situation.delete(1);
    situation.servers[1].node = NodeState::Awaited;
    situation.etcd().members[1].is_learner = true;
    situation.assert_waits("kept running");
    situation.nodes.pop();
    assert_eq!(situation.plan().step, Some(Step::RemoveMember { id: 1, node: "b".into() }));
    situation.etcd().members.pop();
    assert_eq!(situation.plan().step, terminate("b"));
}

#[test]
fn a_legacy_cluster_is_left_to_rke2_but_keeps_the_second_of_two_members_until_it_is_removed() {
    let legacy = |names| {
        let mut situation = Situation { datastore: Datastore::Closed, ..healthy(names) };
        situation.delete(0);
        situation
    };
    assert_eq!(legacy(&["a", "b", "c"]).plan().step, terminate("a"));

    let mut situation = legacy(&["a", "b"]);
    assert!(matches!(situation.plan().step, Some(Step::AskForRemoval(_))));
    situation.node(0).annotations.insert(names::REMOVE_MEMBER.into(), "true".into());
    situation.assert_waits("until RKE2 has removed");
    situation.node(0).annotations.insert(names::MEMBER_REMOVED.into(), "a-1".into());
    assert_eq!(situation.plan().step, terminate("a"));
}

#[test]
fn a_dead_server_leaves_before_the_healthy_one_whose_deletion_it_holds_up() {
    let mut situation = healthy(&["a", "b", "c"]);
    situation.delete(1);
    situation.kill(2);
    assert!(matches!(situation.plan().step, Some(Step::Remediate(record)) if record.machine == "c"));
    situation.servers[2].failed = None;
    situation.assert_waits("repair or delete Machine c");

    situation.now = at(2000);
    situation.delete(2);
    assert!(matches!(situation.plan().step, Some(Step::AskForRemoval(node)) if node.name == "c"));
}

#[test]
fn a_rollout_that_is_corrected_first_drops_the_machine_that_never_booted() {
    let mut situation = Situation { replicas: 3, ..healthy(&["a", "b", "c", "d"]) };
    situation.etcd().members.pop();
    (situation.servers[3].node, situation.servers[3].bootstrap_fault) =
        (NodeState::Awaited, Some("no key".into()));
    situation.servers[..3].iter_mut().for_each(|server| server.outdated.push("files"));
    situation.assert_waits("Machine d gets no bootstrap data: no key");
    situation.servers[3].outdated.push("files");
    assert_eq!(situation.plan().step, Some(Step::Delete { machine: "d".into() }));
}

#[test]
fn a_first_or_a_joining_machine_without_data_goes_once_its_spec_is_corrected() {
    for names in [&["z"][..], &["a", "z"]] {
        let last = names.len() - 1;
        let mut situation = Situation { replicas: 3, is_initialized: last > 0, ..healthy(names) };
        situation.etcd().members.pop();
        let server = &mut situation.servers[last];
        (server.node, server.bootstrap_fault) = (NodeState::Awaited, Some("no key".into()));
        situation.assert_waits("no key");
        situation.servers[last].outdated.push("files");
        assert_eq!(situation.plan().step, Some(Step::Delete { machine: "z".into() }));
        situation.servers[last].has_data = true;
        situation.assert_waits("no key");
    }
}

#[test]
fn nothing_is_removed_while_the_cluster_or_etcd_is_silent() {
    let silences: [fn(&mut Situation); 2] = [
        |it| it.unreachable = Some("silence".into()),
        |it| it.datastore = Datastore::Silent("silence".into()),
    ];
    let wishes: [fn(&mut Situation); 3] = [|it| it.replicas = 1, |it| it.kill(1), |it| it.delete(1)];
    for (silence, wish) in silences.into_iter().flat_map(|silence| wishes.map(|wish| (silence, wish))) {
        let mut situation = healthy(&["a", "b", "c"]);
        wish(&mut situation);
        assert!(situation.plan().step.is_some());
        silence(&mut situation);
        situation.assert_waits("silence");
    }
}

#[test]
fn a_rollout_without_surge_deletes_nothing_that_it_cannot_replace() {
    let mut situation = Situation { surge: 0, ..healthy(&["a", "b", "c"]) };
    situation.servers[1].outdated.push("infrastructureRef");
    assert_eq!(situation.plan().step, Some(Step::Delete { machine: "b".into() }));
    situation.cannot_create = Some(Wait::routine("no template"));
    situation.assert_waits("no template");
}

#[test]
fn the_only_server_is_remediated_only_while_it_holds_no_data() {
    let mut situation = Situation { is_initialized: false, ..healthy(&["a"]) };
    situation.kill(0);
    situation.assert_waits("the only server");
    situation.servers[0].node = NodeState::Awaited;
    situation.datastore = Datastore::Silent("not up".into());
    assert!(matches!(situation.plan().step, Some(Step::Remediate(_))));
    situation.is_initialized = true;
    situation.assert_waits("the only server");
}

#[test]
fn a_replacement_that_fails_soon_is_a_retry_within_the_limits() {
    let hour = HOUR.as_secs() as i64;
    // When it failed, what time it is, and the count so far: the next count, or the refusal.
    for (failed, now, count, expected) in [
        (100, 700, 0, Ok(1)),
        (100, 599, 0, Err("retryPeriod")),
        (100, 700, 2, Err("maxRetry is 2")),
        (100, 2 * hour, 2, Err("maxRetry is 2")),
        (hour, hour, 2, Ok(0)),
    ] {
        let mut situation = Situation { now: at(now), ..healthy(&["a", "b", "c"]) };
        situation.retries = Retries { limit: Some(2), period: HOUR / 6, min_healthy_period: HOUR };
        situation.servers[2].failed = Some(at(failed));
        situation.servers[2].replaces =
            Some(Remediation { machine: "z".into(), timestamp: at(0), retry_count: count });
        match expected {
            Ok(retry_count) => {
                let record = Remediation { machine: "c".into(), timestamp: at(now), retry_count };
                assert_eq!(situation.plan().step, Some(Step::Remediate(record)));
            }
            Err(words) => situation.assert_waits(words),
        }
    }
}

#[test]
fn a_second_remediation_waits_for_the_first_replacement_unless_it_is_in_its_way() {
    let mut situation = Situation { replicas: 5, ..healthy(&["a", "b", "c", "d"]) };
    situation.remediation = Some(Remediation { machine: "e".into(), timestamp: at(900), retry_count: 0 });
    situation.servers[3].failed = Some(at(900));
    let plan = situation.plan();
    assert_eq!(plan.step, Some(Step::Create { domain: None }));
    assert_eq!(plan.refusal.unwrap().reason, "RemediationDeferred");

    situation.kill(3);
    assert!(matches!(situation.plan().step, Some(Step::Remediate(record)) if record.machine == "d"));
}
