//! A model of core, hosts, RKE2 and etcd, in which the plan meets random failures, crashes and stale caches.
//!
//! The model keeps its own account of which members run, so the plan's idea of quorum is not what checks it.

use fastrand::Rng;

use super::*;

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
enum Stage {
    Booting,
    /// A learner that has not started.
    Added,
    Learning,
    Voting,
    Registered,
    /// Core has named its Node.
    Known,
}

#[derive(Clone, Debug)]
struct Host {
    /// What the hub knows. Its Node is filled in when it is observed.
    machine: Server,
    id: u64,
    revision: u32,
    stage: Stage,
    is_dead: bool,
    /// Only its etcd is down, and comes back.
    is_stalled: bool,
    node: Option<Node>,
}

#[derive(Clone, Debug)]
struct World {
    rng: Rng,
    /// The spec, the clock and the annotation.
    orders: Situation,
    revision: u32,
    hosts: Vec<Host>,
    members: Vec<Member>,
    leader: u64,
    made: u64,
    is_cut_off: bool,
    is_rke2_silent: bool,
    log: Vec<String>,
}

impl World {
    fn new(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let mut orders = Situation { is_initialized: false, replicas: rng.usize(1..=5), ..healthy(&[]) };
        orders.domains = ["a", "b", "c"].map(String::from).into();
        Self {
            is_rke2_silent: rng.bool(),
            rng,
            orders,
            revision: 0,
            hosts: Vec::new(),
            members: Vec::new(),
            leader: 0,
            made: 0,
            is_cut_off: false,
            log: vec![format!("seed {seed}")],
        }
    }

    fn runs(&self, id: u64) -> bool {
        self.hosts.iter().any(|host| host.id == id && !host.is_dead && !host.is_stalled)
    }

    /// How many more voters may stop before etcd does. Negative once it has.
    fn margin(&self) -> i64 {
        let voters = || self.members.iter().filter(|member| !member.is_learner);
        voters().filter(|member| self.runs(member.id)).count() as i64 - (voters().count() as i64 / 2 + 1)
    }

    fn has_quorum(&self) -> bool {
        self.margin() >= 0
    }

    fn observe(&self) -> Situation {
        let is_readable = !self.is_cut_off && self.orders.is_initialized;
        let server = |host: &Host| {
            let name = host.machine.name.clone();
            let node = match (&host.node, host.stage == Stage::Known) {
                (Some(node), known) if is_readable && (known || !host.machine.is_live()) => {
                    NodeState::Present(Node { is_ready: !host.is_dead, ..node.clone() })
                }
                (_, false) => NodeState::Awaited,
                _ if is_readable => NodeState::Gone(name),
                _ => NodeState::Unseen(name),
            };
            let outdated = Vec::from_iter((host.revision != self.revision).then_some("version"));
            Server {
                node,
                outdated,
                is_ready: host.stage == Stage::Known && !host.is_dead,
                ..host.machine.clone()
            }
        };
        // A member is asked through its Node.
        let answers =
            |id| self.runs(id) && self.hosts.iter().any(|host| host.id == id && host.node.is_some());
        let asked = |it: &Member| Member {
            trouble: (!answers(it.id) || !self.has_quorum()).then(|| "down".into()),
            ..it.clone()
        };
        let leader = Some(self.leader).filter(|id| answers(*id) && self.has_quorum());
        Situation {
            servers: self.hosts.iter().map(server).collect(),
            nodes: self.hosts.iter().flat_map(|host| &host.node).map(|node| node.name.clone()).collect(),
            unreachable: (!is_readable).then(|| "cut off".into()),
            datastore: match is_readable && self.members.iter().any(|member| answers(member.id)) {
                true => Datastore::Open(Etcd { members: self.members.iter().map(asked).collect(), leader }),
                false => Datastore::Silent("no answer".into()),
            },
            ..self.orders.clone()
        }
    }

    fn host(&mut self, name: &str) -> &mut Host {
        self.hosts.iter_mut().find(|host| host.machine.name == name).unwrap()
    }

    #[track_caller]
    fn require(&self, holds: bool, what: &str) {
        assert!(holds, "{what}\n{}\n{:#?}\n{:?}", self.log.join("\n"), self.hosts, self.members);
    }

    /// Does something that follows from a step of ours, which must not be what costs etcd its quorum.
    fn carefully(&mut self, what: impl FnOnce(&mut Self)) {
        let had_quorum = self.has_quorum();
        what(self);
        self.require(self.has_quorum() || !had_quorum, "quorum was lost");
    }

    /// As the controller does: a cached situation only prompts, and the step comes from a fresh one.
    fn pass(&mut self, cached: &Situation, crashes: bool) {
        let fresh = self.observe();
        let Some(step) = cached.plan().step.and(fresh.plan().step) else { return };
        self.log.push(format!("{step:?}, crashing: {crashes}"));
        let now = self.orders.now;
        match step {
            Step::Create { domain } => {
                let room = self.orders.replicas + if fresh.is_rolling() { self.orders.surge } else { 0 };
                self.require(self.hosts.len() < room, "an extra Machine");
                let is_settled = |host: &Host| host.stage == Stage::Known && host.machine.is_live();
                self.require(self.hosts.iter().all(is_settled), "two Machines change at once");
                self.made += 1;
                let machine = Server {
                    name: format!("cp-{}", self.made),
                    created: now,
                    domain: domain.unwrap_or_default(),
                    replaces: self.orders.remediation.clone(),
                    has_drain_hook: self.rng.bool(),
                    has_termination_hook: true,
                    ..Server::default()
                };
                let (id, revision, stage) = (self.made, self.revision, Stage::Booting);
                self.hosts.push(Host {
                    machine,
                    id,
                    revision,
                    stage,
                    is_dead: false,
                    is_stalled: false,
                    node: None,
                });
                self.orders.remediation.take_if(|_| !crashes);
            }
            Step::Delete { machine } => {
                let floor = self.orders.replicas - (1 - self.orders.surge);
                self.require(self.hosts.len() > floor.max(1), "too few Machines are left");
                self.require(self.hosts.iter().all(|host| host.machine.is_live()), "two deletions at once");
                self.host(&machine).machine.deleted = Some(now);
            }
            Step::Remediate(record) => {
                self.host(&record.machine).machine.deleted = Some(now).filter(|_| !crashes);
                self.orders.remediation = Some(record);
            }
            Step::ForgetRemediation => self.orders.remediation = None,
            Step::MoveLeader { to, .. } => self.leader = to,
            Step::ExcludeNode(node) => {
                self.host(&node.name).node = Some(Node { is_excluded: true, ..node.clone() })
            }
            Step::AllowDrain { machine } => self.host(&machine).machine.has_drain_hook = false,
            Step::AskForRemoval(mut node) => {
                node.annotations.insert(names::REMOVE_MEMBER.into(), "true".into());
                node.annotations.insert(names::REMOVAL_ASKED_AT.into(), now.to_string());
                self.host(&node.name).node = Some(node.clone());
            }
            Step::RemoveMember { id, .. } => {
                let is_wanted = self
                    .hosts
                    .iter()
                    .any(|host| host.id == id && host.machine.waits_at != Some(Hook::PreTerminate));
                self.require(!is_wanted, "the member of a Machine that is not drained was removed");
                self.carefully(|world| world.members.retain(|member| member.id != id));
            }
            // Core terminates it at once, so that no other failure shares the blame.
            Step::AllowTermination { machine } => {
                self.carefully(|world| world.hosts.retain(|host| host.machine.name != machine));
            }
        }
    }

    /// Moves one host on by one stage of joining or leaving.
    fn advance(&mut self, position: usize) {
        let (has_quorum, is_first) = (self.has_quorum(), self.members.is_empty());
        // etcd itself refuses RKE2 a removal that would stop it.
        let mut without = Self { hosts: self.hosts.clone(), members: self.members.clone(), ..Self::new(0) };
        without.members.retain(|member| member.id != self.hosts[position].id);
        let can_spare = has_quorum && without.has_quorum();
        let (now, is_rke2_silent) = (self.orders.now, self.is_rke2_silent);
        let host = &mut self.hosts[position];
        let (id, name) = (host.id, host.machine.name.clone());
        let member = self.members.iter_mut().find(|member| member.id == id);
        let is_asked =
            host.node.as_ref().is_some_and(|node| node.annotations.contains_key(names::REMOVE_MEMBER));
        if !host.machine.is_live() {
            host.machine.waits_at =
                Some(if host.machine.has_drain_hook { Hook::PreDrain } else { Hook::PreTerminate });
        }
        match (host.stage, member) {
            (_, Some(_)) if is_asked && can_spare && !is_rke2_silent => self.members.retain(|it| it.id != id),
            _ if host.is_dead => _ = host.machine.failed.get_or_insert(now),
            _ if host.is_stalled => host.is_stalled = false,
            (Stage::Booting, _) if is_first || has_quorum => {
                self.members.push(Member { id, is_learner: true, ..Member::default() });
                host.stage = Stage::Added;
            }
            (Stage::Added, Some(member)) => (member.node, host.stage) = (name, Stage::Learning),
            (Stage::Learning, Some(member)) if has_quorum || !self.orders.is_initialized => {
                (member.is_learner, host.stage) = (false, Stage::Voting);
            }
            (Stage::Voting, Some(_)) => {
                (host.node, host.stage) = (Some(Node { name, ..Node::default() }), Stage::Registered);
                self.orders.is_initialized = true;
            }
            (Stage::Registered, _) if host.machine.is_live() => host.stage = Stage::Known,
            _ => {}
        }
    }

    fn tick(&mut self) {
        self.orders.now += Duration::from_secs(10);
        if !self.hosts.is_empty() {
            let position = self.rng.usize(..self.hosts.len());
            self.advance(position);
        }
        let can_lead = |member: &&Member| !member.is_learner && self.runs(member.id);
        if !self.members.iter().filter(can_lead).any(|member| member.id == self.leader) {
            self.leader = self.members.iter().find(can_lead).map_or(0, |member| member.id);
        }
    }

    /// Hosts die only while etcd can bear it, since nothing converges afterwards. A stall may cost it its quorum.
    fn disturb(&mut self) {
        let mishap = self.rng.u8(..9);
        let position = self.rng.usize(..self.hosts.len().max(1));
        let is_sound = |host: &&Host| host.stage == Stage::Known && !host.is_dead && host.machine.is_live();
        let sound = self.hosts.iter().filter(is_sound).count();
        let may_die = self.margin() > 0 && sound > 1;
        self.log.push(format!("mishap {mishap} at {position}"));
        match (mishap, self.hosts.get_mut(position)) {
            (0, _) => self.orders.replicas = self.rng.usize(1..=5),
            (1, _) => (self.revision, self.orders.surge) = (self.rng.u32(..3), self.rng.usize(..2)),
            (2, _) => self.is_cut_off = !self.is_cut_off,
            (3, Some(host))
                if may_die || host.stage < Stage::Voting && sound > 0 || host.stage == Stage::Booting =>
            {
                host.is_dead = true
            }
            (4, Some(host)) if may_die => (host.is_dead, host.node) = (true, None),
            (5, Some(host)) => host.is_stalled = host.stage == Stage::Known,
            (6, Some(host)) if may_die || (sound > 1 && host.stage < Stage::Known) => {
                host.machine.deleted.get_or_insert(self.orders.now);
            }
            (7, Some(host)) if sound > 1 && self.orders.replicas > 1 => {
                host.machine.failed = Some(self.orders.now)
            }
            (8, Some(host)) => host.machine.is_deleted_first = host.revision != self.revision,
            _ => {}
        }
    }

    fn is_settled(&self) -> bool {
        let is_well =
            |host: &Host| host.stage == Stage::Known && host.revision == self.revision && !host.is_dead;
        self.hosts.len() == self.orders.replicas
            && self.hosts.iter().all(|host| is_well(host) && host.machine.is_live() && !host.is_stalled)
            && Vec::from_iter(self.members.iter().map(|it| it.id))
                == Vec::from_iter(self.hosts.iter().map(|it| it.id))
            && self.observe().plan().step.is_none()
    }
}

#[test]
fn through_failures_crashes_and_stale_caches_it_keeps_quorum_makes_no_extra_machine_and_converges() {
    let mut steps = 0;
    for seed in 0..400 {
        let mut world = World::new(seed);
        let mut cached = world.observe();
        for _ in 0..300 {
            if world.rng.u8(..12) == 0 {
                world.disturb();
            }
            if world.rng.u8(..3) > 0 {
                cached = world.observe();
            }
            let crashes = world.rng.u8(..5) == 0;
            world.pass(&cached, crashes);
            world.tick();
        }
        // One server with no surge is the one order that is refused.
        (world.is_cut_off, world.orders.surge) =
            (false, world.orders.surge.max(usize::from(world.orders.replicas == 1)));
        let mut patience = 0..2000;
        while !world.is_settled() {
            world.require(patience.next().is_some(), &format!("it is stuck at {:?}", world.observe().plan()));
            world.pass(&world.observe(), false);
            world.tick();
        }
        steps += world.log.iter().filter(|line| line.starts_with("RemoveMember")).count();
    }
    assert!(steps > 400, "only {steps} members were removed, so the model tries too little");
}
