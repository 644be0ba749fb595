//! Asks a cluster's etcd how it is, and changes its membership.
//!
//! Connections are kept, since making one costs two TLS handshakes. An inspection at rest is one
//! Status for each member and one MemberList.

mod connection;
mod line;
mod messages;
#[cfg(test)]
mod tests;
mod verdict;

use std::{
    collections::BTreeMap,
    sync::Arc,
    time::{Duration, SystemTime},
};

use fleetwright_runtime::cluster::Cluster;
use futures::future::join_all;
use prost::Message;
use tokio::{
    sync::Notify,
    time::{Instant, timeout},
};

use self::{
    connection::Failure,
    line::{Dialer, GRACE, Line, SILENT},
    messages::{ALARMS, Alarms, Listed, MEMBERS, MOVE_LEADER, Members, REMOVE_MEMBER, Target},
    verdict::{Answers, in_pod},
};
use super::Etcd;
use crate::pki::EtcdAuthority;

/// Far less than its certificate lasts.
const LIFETIME: Duration = Duration::from_secs(30 * 24 * 3600);

pub(super) struct Client {
    authority: Arc<EtcdAuthority>,
    made: SystemTime,
    dialer: Dialer,
    /// By Node.
    lines: BTreeMap<String, Line>,
    cluster_id: Option<u64>,
    /// What the last inspection found. Empty if it failed.
    found: Etcd,
    /// The member that we last removed, which one that lags may still list.
    removed: Option<u64>,
}

impl Client {
    /// `timeout` bounds each round of questions. `recovered` hears when another inspection would find more.
    pub(super) fn new(
        cluster: Cluster,
        authority: Arc<EtcdAuthority>,
        timeout: Duration,
        recovered: Arc<Notify>,
    ) -> Result<Self, String> {
        let tls = connection::tls(&authority).map_err(|why| format!("the etcd CA cannot be used: {why}"))?;
        Ok(Self {
            authority,
            made: SystemTime::now(),
            dialer: Dialer { cluster, tls, timeout, recovered },
            lines: BTreeMap::new(),
            cluster_id: None,
            found: Etcd::default(),
            removed: None,
        })
    }

    pub(super) fn is_for(&self, cluster: &Cluster, authority: &Arc<EtcdAuthority>) -> bool {
        self.dialer.cluster.is(cluster)
            && Arc::ptr_eq(&self.authority, authority)
            && self.made.elapsed().unwrap_or_default() < LIFETIME
    }

    /// Asks the pods on `nodes`, and on any other Node that a member is named after.
    pub(super) async fn inspect(&mut self, nodes: &[String]) -> Result<Etcd, String> {
        let _busy = self.dialer.cluster.busy_with("inspecting etcd");
        self.found = Etcd::default();
        self.add_lines(nodes.iter().map(String::as_str));
        let mut answers = self.ask_all().await;
        let mut cluster = answers.cluster(self.cluster_id)?;
        let mut listed = self.members(&answers, cluster).await?;
        if self.add_lines(listed.iter().map(Listed::node)) {
            answers = self.ask_all().await;
            cluster = answers.cluster(self.cluster_id)?;
            listed = self.members(&answers, cluster).await?;
        }
        let mut alarms = None;
        // The call goes through the log, so it is made only to learn whose an alarm is.
        if answers.mention_alarms(cluster) {
            alarms = self.ask_about_all::<Alarms>(&answers, cluster, ALARMS).await.ok().map(|it| it.alarms);
        }
        self.lines.retain(|node, _| nodes.contains(node) || listed.iter().any(|it| it.node() == node));
        self.cluster_id = Some(cluster);
        self.found = answers.verdict(cluster, &listed, alarms.as_deref());
        Ok(self.found.clone())
    }

    pub(super) async fn move_leader(&self, to: u64) -> Result<(), String> {
        let leader = self.found.members.iter().find(|it| Some(it.id) == self.found.leader);
        let leader = leader.ok_or("no etcd member answers that it leads")?;
        if leader.id == to {
            return Ok(());
        }
        self.change(&leader.node, MOVE_LEADER, to).await.map_err(|it| it.cause)
    }

    pub(super) async fn remove_member(&mut self, id: u64) -> Result<(), String> {
        let others =
            self.found.members.iter().filter(|it| it.id != id && !it.is_learner && it.trouble.is_none());
        let asked = others.max_by_key(|it| Some(it.id) == self.found.leader);
        match self.change(&asked.ok_or("no other etcd member is healthy")?.node, REMOVE_MEMBER, id).await {
            Err(failure) if !failure.is_not_found => return Err(failure.cause),
            Err(_) => {}
            Ok(()) => self.removed = Some(id),
        }
        Ok(())
    }

    /// Says whether any was new.
    fn add_lines<'a>(&mut self, nodes: impl Iterator<Item = &'a str>) -> bool {
        let before = self.lines.len();
        for node in nodes.filter(|node| !node.is_empty()) {
            self.lines.entry(node.to_owned()).or_default();
        }
        self.lines.len() > before
    }

    async fn ask_all(&mut self) -> Answers {
        let started = Instant::now();
        let answers = self.ask_all_once().await;
        // While one kept us waiting, the others' answers grew old. It is not waited for again.
        if started.elapsed() > 4 * GRACE && answers.0.values().any(Result::is_err) {
            return self.ask_all_once().await;
        }
        answers
    }

    async fn ask_all_once(&mut self) -> Answers {
        let asked: Vec<_> =
            self.lines.iter_mut().map(|(node, line)| line.status(&self.dialer, node)).collect();
        let answers = join_all(asked).await;
        Answers(self.lines.keys().cloned().zip(answers).collect())
    }

    async fn members(&self, answers: &Answers, cluster: u64) -> Result<Vec<Listed>, String> {
        let listed = self.ask_about_all::<Members>(answers, cluster, MEMBERS).await;
        let mut listed = listed.map_err(|why| format!("etcd does not list its members: {why}"))?.members;
        listed.retain(|member| Some(member.id) != self.removed);
        Ok(listed)
    }

    /// Asks the leader, or else the member that has come furthest.
    async fn ask_about_all<A: Default + Message + 'static>(
        &self,
        answers: &Answers,
        cluster: u64,
        method: &'static str,
    ) -> Result<A, String> {
        let mut first = None;
        for node in answers.informants(cluster).into_iter().take(2) {
            match self.call(node, method, (), self.dialer.timeout / 2).await {
                Ok(answer) => return Ok(answer),
                Err(failure) => first = first.or(Some(failure.cause)),
            }
        }
        Err(first.unwrap_or_else(|| "only learners answer".to_owned()))
    }

    /// Nothing is dialled here, so no time passes between the look at the fence and the call.
    async fn change(&self, node: &str, method: &'static str, member: u64) -> Result<(), Failure> {
        let what = if method == MOVE_LEADER { "hand the leadership to" } else { "remove" };
        let whose = self.found.members.iter().find(|it| it.id == member).map_or("", |it| &it.node);
        if self.dialer.cluster.only_plans(format!("{what} etcd member {member:x} of Node {whose:?}")) {
            return Ok(());
        }
        let allowed = self.dialer.cluster.may_write();
        allowed.map_err(|error| Failure { cause: error.to_string(), is_not_found: false })?;
        self.call(node, method, Target { member }, self.dialer.timeout).await
    }

    /// Uses the connection that gave the last status, so the same member answers.
    async fn call<A: Default + Message + 'static>(
        &self,
        node: &str,
        method: &'static str,
        request: impl Message + 'static,
        patience: Duration,
    ) -> Result<A, Failure> {
        let silent = || Failure { cause: in_pod(node, SILENT), is_not_found: false };
        let connection = self.lines.get(node).and_then(|line| line.connection.as_ref()).ok_or_else(silent)?;
        let answer = timeout(patience, connection.call(method, request)).await.map_err(|_| silent())?;
        answer.map_err(|failure| Failure { cause: in_pod(node, &failure.cause), ..failure })
    }
}
