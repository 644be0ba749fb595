//! A real etcd member for each server.

use std::net::SocketAddr;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use nix::sys::signal::Signal;
use serde_json::{Value, json};

use super::authorities::Authorities;
use super::history::{Event, Recorder};
use super::{items, text};
use crate::client::agent_config;
use crate::control_plane::await_ready;
use crate::port::Port;
use crate::process::{Process, Scratch};
use crate::tools::{isolated_command, tool_path};
use crate::wait::{PATIENCE, wait_until};

const FLAGS: [&str; 7] = [
    "--client-cert-auth",
    "--peer-client-cert-auth",
    "--unsafe-no-fsync",
    // With the check, a member can join only 5 s after the last. Without it, etcd also lets a controller
    // remove the wrong member, so that a test sees the mistake.
    "--strict-reconfig-check=false",
    // Any shorter, and a busy machine changes leaders by itself.
    "--heartbeat-interval=50",
    "--election-timeout=1000",
    "--pre-vote",
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Member {
    pub id: u64,
    /// Empty if it has never started, like the two below.
    pub name: String,
    pub node: String,
    pub machine: String,
    pub is_learner: bool,
    pub is_running: bool,
}

struct Server {
    member: Member,
    is_removed: bool,
    process: Option<Process>,
    client: Port,
    peer: Port,
    /// Plain HTTP, for the simulation alone.
    control: Port,
}

impl Server {
    fn new(machine: &str, node: &str, name: String) -> Result<Self> {
        let (machine, node) = (machine.into(), node.into());
        Ok(Self {
            member: Member { id: 0, name, node, machine, is_learner: false, is_running: false },
            is_removed: false,
            process: None,
            client: Port::claim()?,
            peer: Port::claim()?,
            control: Port::claim()?,
        })
    }

    fn peer_url(&self) -> String {
        format!("https://{}", self.peer.address())
    }

    fn call(&self, path: &str, request: &Value) -> Result<Value> {
        let agent = agent_config().timeout_global(Some(Duration::from_secs(10))).build().new_agent();
        let url = format!("http://{}/v3/{path}", self.control.address());
        let mut response = agent.post(url).send(request.to_string())?;
        let answer = response.body_mut().read_to_string()?;
        ensure!(response.status().is_success(), "{path} on {}: {answer}", self.member.name);
        Ok(serde_json::from_str(&answer)?)
    }

    fn status(&self) -> Result<Value> {
        self.call("maintenance/status", &json!({}))
    }

    fn listed(&self) -> Result<Vec<Value>> {
        Ok(items(&self.call("cluster/member/list", &json!({}))?["members"]).into())
    }
}

/// etcd's JSON has 64-bit numbers as text, and omits zero.
fn number(value: &Value) -> u64 {
    text(value).parse().unwrap_or(0)
}

pub(super) struct Ensemble {
    /// Removed ones too, so that no other cluster gets their ports.
    servers: Vec<Server>,
    tls_flags: Vec<String>,
    recorder: Recorder,
    had_quorum: bool,
    scratch: Scratch,
}

impl Ensemble {
    pub(super) fn new(authorities: &Authorities, recorder: Recorder) -> Result<Self> {
        let scratch = Scratch::new()?;
        let mut tls_flags = Vec::new();
        for (prefix, authority) in [("", &authorities.etcd), ("peer-", &authorities.peer)] {
            let issued = authority.issue_peer()?;
            for (flag, pem) in
                [("cert", issued.certificate), ("key", issued.key), ("trusted-ca", authority.pem())]
            {
                tls_flags.push(format!("--{prefix}{flag}-file={}", scratch.write(flag, pem)?.display()));
            }
        }
        Ok(Self { servers: Vec::new(), tls_flags, recorder, had_quorum: false, scratch })
    }

    /// Founds the cluster, or joins it as RKE2 does: as a learner that is then promoted. Gives the
    /// address for clients. After a failure it goes on where it was.
    pub(super) fn join(&mut self, machine: &str, node: &str) -> Result<SocketAddr> {
        if self.find(machine).is_err() {
            let suffix = (self.servers.len() as u32 + 1).wrapping_mul(0x9e37_79b9);
            let server = Server::new(machine, node, format!("{node}-{suffix:08x}"))?;
            if self.current().next().is_none() {
                self.servers.push(server)
            } else {
                self.add_learner(server)?
            }
        }
        self.start(machine)?;
        let at = self.find(machine)?;
        if self.servers[at].member.is_learner {
            let id = self.servers[at].member.id;
            self.change("promote", &json!({"ID": id.to_string()}), |listed| {
                listed
                    .iter()
                    .any(|it| number(&it["ID"]) == id && it["isLearner"] != true && it["name"].is_string())
            })?;
        }
        self.refresh();
        Ok(self.servers[at].client.address())
    }

    pub(super) fn add_unstarted_learner(&mut self) -> Result<u64> {
        self.add_learner(Server::new("", "", String::new())?)?;
        Ok(self.servers.last().context("no member")?.member.id)
    }

    fn add_learner(&mut self, mut server: Server) -> Result<()> {
        self.refresh();
        ensure!(self.current().all(|it| !it.member.is_learner), "etcd allows one learner at a time");
        let urls = json!([server.peer_url()]);
        let id_in =
            |listed: &[Value]| listed.iter().find(|it| it["peerURLs"] == urls).map(|it| number(&it["ID"]));
        let listed =
            self.change("add", &json!({"peerURLs": urls, "isLearner": true}), |it| id_in(it).is_some())?;
        server.member.id = id_in(&listed).context("the learner is not listed")?;
        server.member.is_learner = true;
        self.servers.push(server);
        Ok(())
    }

    /// Sends a change of membership until every running voter shows it, and gives the members then.
    fn change(
        &mut self,
        verb: &str,
        request: &Value,
        is_done: impl Fn(&[Value]) -> bool,
    ) -> Result<Vec<Value>> {
        self.persist(&format!("etcd has carried out {verb} {request}"), |this| {
            let mut listed = Vec::new();
            for voter in this.running_voters() {
                listed = voter.listed()?;
                if !is_done(&listed) {
                    voter.call(&format!("cluster/member/{verb}"), request)?;
                    bail!("{} did not show it", voter.member.name);
                }
            }
            Ok(listed)
        })
    }

    /// Repeats `attempt` through elections, but gives up at once when there is no quorum.
    fn persist<T>(&mut self, what: &str, attempt: impl Fn(&Self) -> Result<T>) -> Result<T> {
        let outcome = wait_until(what, PATIENCE, || {
            self.refresh();
            if self.has_quorum() { attempt(self).map(Some) } else { Ok(None) }
        })?;
        outcome.with_context(|| format!("etcd has no quorum: {:?}", self.members()))
    }

    /// Starts the member's process, unless it runs.
    pub(super) fn start(&mut self, machine: &str) -> Result<()> {
        self.refresh();
        let at = self.find(machine)?;
        let server = &self.servers[at];
        ensure!(!server.is_removed, "the member of {machine} has been removed");
        if server.member.is_running {
            return Ok(());
        }
        let peers: Vec<_> =
            self.current().map(|it| format!("{}={}", it.member.name, it.peer_url())).collect();
        let (name, client, peer) = (&server.member.name, server.client.address(), server.peer_url());
        let mut command = isolated_command(&tool_path("etcd")?);
        command.arg("--data-dir").arg(self.scratch.path().join(name)).args(FLAGS).args(&self.tls_flags).args(
            [
                format!("--name={name}"),
                format!("--listen-client-urls=https://{client},http://{}", server.control.address()),
                format!("--advertise-client-urls=https://{client}"),
                format!("--listen-peer-urls={peer}"),
                format!("--initial-advertise-peer-urls={peer}"),
                format!("--initial-cluster={}", peers.join(",")),
                format!("--initial-cluster-state={}", if peers.len() == 1 { "new" } else { "existing" }),
            ],
        );
        let mut process = self.scratch.spawn(command)?;
        // A member serves no client until there is a quorum.
        let voters = self.current().filter(|it| !it.member.is_learner).count();
        if (self.running_voters().count() + 1) * 2 > voters {
            let mut id = 0;
            await_ready(name, &mut process, || {
                let status = server.status()?;
                id = number(&status["header"]["member_id"]);
                ensure!(number(&status["leader"]) != 0, "it has no leader");
                Ok(())
            })?;
            self.servers[at].member.id = id;
        }
        self.servers[at].process = Some(process);
        self.refresh();
        Ok(())
    }

    pub(super) fn stop(&mut self, machine: &str) -> Result<()> {
        self.refresh();
        let at = self.find(machine)?;
        if let Some(mut process) = self.servers[at].process.take() {
            process.signal(Signal::SIGKILL)?;
        }
        self.refresh();
        Ok(())
    }

    /// Forgets every member, so that the next founds a new cluster.
    pub(super) fn dissolve(&mut self) {
        for server in &mut self.servers {
            (server.process, server.is_removed) = (None, true);
        }
    }

    pub(super) fn remove(&mut self, machine: &str) -> Result<()> {
        let at = self.find(machine)?;
        let id = self.servers[at].member.id;
        if self.leader().is_ok_and(|leader| leader == machine) {
            self.recorder.record(Event::LeaderRemoved(machine.into()));
        }
        let removed = self.persist("etcd has removed a member", |this| {
            if !this.servers[at].is_removed {
                let other = this.running_voters().find(|it| it.member.id != id).context("it is the last")?;
                other.call("cluster/member/remove", &json!({"ID": id.to_string()}))?;
                bail!("it is still listed");
            }
            Ok(())
        });
        // The removal itself may have cost the quorum.
        if self.servers[at].is_removed { Ok(()) } else { removed }
    }

    /// Notes what others have done to the members, and whether a quorum is left.
    pub(super) fn refresh(&mut self) {
        for server in &mut self.servers {
            server.member.is_running = server.process.as_mut().is_some_and(|it| it.exit_status().is_none());
        }
        let listed = self.best_informed().and_then(|voter| voter.listed().ok());
        for server in self.servers.iter_mut().filter(|it| !it.is_removed && it.member.id != 0) {
            match listed.as_ref().map(|all| all.iter().find(|it| number(&it["ID"]) == server.member.id)) {
                Some(Some(entry)) => server.member.is_learner = entry["isLearner"] == true,
                Some(None) => {
                    server.is_removed = true;
                    self.recorder.record(Event::MemberRemoved(server.member.machine.clone()));
                }
                None => {}
            }
        }
        if self.had_quorum && !self.has_quorum() {
            self.recorder.record(Event::QuorumLost);
        }
        self.had_quorum = self.has_quorum();
    }

    fn best_informed(&self) -> Option<&Server> {
        // Without a quorum, a member that has been restarted would leave the question unanswered.
        let candidates = self.running_voters().filter(|_| self.had_quorum || self.has_quorum());
        let informed = candidates.filter_map(|it| Some((number(&it.status().ok()?["raftAppliedIndex"]), it)));
        Some(informed.max_by_key(|(applied, _)| *applied)?.1)
    }

    /// As of the last [`Self::refresh`].
    pub(super) fn members(&self) -> Vec<Member> {
        self.current().map(|it| it.member.clone()).collect()
    }

    /// Its Machine.
    pub(super) fn leader(&mut self) -> Result<String> {
        self.persist("etcd has a leader", |this| Ok(this.leading()?.member.machine.clone()))
    }

    pub(super) fn move_leader(&mut self, machine: &str) -> Result<()> {
        let id = self.servers[self.find(machine)?].member.id;
        self.persist(&format!("{machine} leads"), |this| {
            let leader = this.leading()?;
            if leader.member.id != id {
                leader.call("maintenance/transfer-leadership", &json!({"targetID": id.to_string()}))?;
            }
            ensure!(this.leading()?.member.id == id, "another leads");
            Ok(())
        })
    }

    pub(super) fn write(&mut self) -> Result<()> {
        let put = json!({"key": BASE64_STANDARD.encode("probe"), "value": BASE64_STANDARD.encode("written")});
        self.persist("etcd accepts a write", |this| this.leading()?.call("kv/put", &put).map(drop))
    }

    pub(super) fn raise_alarm(&mut self, machine: &str) -> Result<()> {
        let id = self.servers[self.find(machine)?].member.id;
        let alarm = json!({"action": "ACTIVATE", "alarm": "NOSPACE", "memberID": id.to_string()});
        self.persist("etcd has an alarm", |this| this.leading()?.call("maintenance/alarm", &alarm).map(drop))
    }

    pub(super) fn has(&self, machine: &str) -> bool {
        self.find(machine).is_ok()
    }

    fn leading(&self) -> Result<&Server> {
        let leads = |it: &&Server| it.status().is_ok_and(|status| number(&status["leader"]) == it.member.id);
        self.running_voters().find(leads).context("no member leads")
    }

    fn has_quorum(&self) -> bool {
        self.running_voters().count() * 2 > self.current().filter(|it| !it.member.is_learner).count()
    }

    fn current(&self) -> impl Iterator<Item = &Server> {
        self.servers.iter().filter(|it| !it.is_removed)
    }

    fn running_voters(&self) -> impl Iterator<Item = &Server> {
        self.current().filter(|it| it.member.is_running && !it.member.is_learner)
    }

    fn find(&self, machine: &str) -> Result<usize> {
        let found = self.servers.iter().position(|it| it.member.machine == machine);
        found.with_context(|| format!("{machine} has no etcd member"))
    }
}
