//! Replacing a Machine that has failed its health check.

use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::{Server, Situation, Step};

const DEFERRED: &str = "RemediationDeferred";
pub(crate) const IMPOSSIBLE: &str = "CannotBeRemediated";

/// One deletion, as annotations and the status record it.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Remediation {
    pub(crate) machine: String,
    pub(crate) timestamp: Timestamp,
    pub(crate) retry_count: u64,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Retries {
    pub(crate) limit: Option<u64>,
    pub(crate) period: Duration,
    /// A replacement that fails sooner has not cured the cause.
    pub(crate) min_healthy_period: Duration,
}

/// Why a Machine is not remediated now.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Refusal {
    pub(crate) machine: String,
    pub(crate) reason: &'static str,
    pub(crate) message: String,
    pub(crate) until: Option<Timestamp>,
}

impl Remediation {
    pub(crate) fn parse(annotation: &str) -> Option<Self> {
        let record: Value = fleetwright_apply::json::from_str(annotation).ok()?;
        Some(Self {
            machine: record["machine"].as_str().filter(|name| !name.is_empty())?.to_owned(),
            timestamp: record["timestamp"].as_str()?.parse().ok()?,
            retry_count: record["retryCount"].as_u64().unwrap_or(0),
        })
    }

    pub(crate) fn to_json(&self) -> Value {
        json!({"machine": self.machine, "timestamp": self.timestamp.to_string(), "retryCount": self.retry_count})
    }
}

impl Situation {
    /// Whether the record of a remediation has served its purpose, or never will.
    pub(super) fn is_remediation_over(&self) -> bool {
        let Some(record) = &self.remediation else { return false };
        let is_successor =
            |it: &Server| it.replaces.as_ref() == Some(record) || it.created > record.timestamp;
        match self.server(&record.machine) {
            Some(victim) => victim.is_live() && victim.failed.is_none(),
            None => !self.wants_more() || self.servers.iter().any(is_successor),
        }
    }

    /// `None` if no Machine has failed.
    pub(super) fn remediate(&self) -> Option<Result<Step, Refusal>> {
        // A record that names a live Machine was written just before a crash, and its deletion is still to do.
        let awaited =
            (self.remediation.as_ref()).filter(|it| !self.server(&it.machine).is_some_and(Server::is_live));
        let rank = |server: &&Server| {
            let is_well =
                [self.member_health(server), self.agent_health(server)].map(|it| it.status == "True");
            let blocks_replacement = awaited.is_some() && self.ailment(server).is_some();
            (!blocks_replacement, !server.is_remediated_first, server.node_name().is_some(), is_well)
        };
        let failed = || self.servers.iter().filter(|it| it.is_live() && it.failed.is_some());
        // The one that quorum cannot spare may become spare once another has gone.
        let spare = failed().filter(|it| self.survives(it).is_ok()).min_by_key(rank);
        let server = spare.or_else(|| failed().min_by_key(rank))?;
        let attempt = || {
            let record = self.next_record(server)?;
            // An ailing server keeps the replacement from being made, so it must not wait for it.
            if let Some(awaited) = awaited.filter(|_| self.ailment(server).is_none()) {
                return Err(refuse(
                    server,
                    DEFERRED,
                    format!("Machine {} is replaced first", awaited.machine),
                ));
            }
            Ok(self.clear_the_way(server)?.unwrap_or(Step::Remediate(record)))
        };
        Some(attempt())
    }

    fn next_record(&self, server: &Server) -> Result<Remediation, Refusal> {
        let record =
            |retry_count| Remediation { machine: server.name.clone(), timestamp: self.now, retry_count };
        let after =
            |last: &Remediation, period| last.timestamp.saturating_add(period).unwrap_or(Timestamp::MAX);
        let failed = server.failed.unwrap_or(self.now).max(server.created);
        let is_retry = |last: &&Remediation| failed < after(last, self.retries.min_healthy_period);
        let Some(last) = server.replaces.as_ref().filter(is_retry) else { return Ok(record(0)) };
        if let Some(limit) = self.retries.limit.filter(|limit| last.retry_count >= *limit) {
            let message = format!(
                "it is a replacement that failed too, and maxRetry is {limit}; find the cause, then delete it or \
                 raise spec.remediationStrategy.maxRetry"
            );
            return Err(refuse(server, IMPOSSIBLE, message));
        }
        let until = after(last, self.retries.period);
        if self.now < until {
            let message = format!("it is a replacement that failed too, and retryPeriod ends at {until}");
            return Err(Refusal { until: Some(until), ..refuse(server, IMPOSSIBLE, message) });
        }
        Ok(record(last.retry_count.saturating_add(1)))
    }

    /// The step that must come before the deletion, if any.
    fn clear_the_way(&self, server: &Server) -> Result<Option<Step>, Refusal> {
        if !server.has_termination_hook {
            return Err(refuse(server, DEFERRED, "it does not have our pre-terminate hook yet"));
        }
        if self.servers.len() == 1 {
            // The status is lost when a cluster is moved, so a Node counts as well.
            let holds_data = self.is_initialized || server.node_name().is_some();
            let message = "it is the only server, and the cluster's data would go with it";
            return if holds_data { Err(refuse(server, IMPOSSIBLE, message)) } else { Ok(None) };
        }
        if let Some(other) = self.servers.iter().find(|other| !other.is_live() && !self.is_held(other)) {
            return Err(refuse(server, DEFERRED, format!("Machine {} is being deleted", other.name)));
        }
        if let Some(other) = self.servers.iter().find(|it| it.failed.is_none() && it.node_name().is_none()) {
            return Err(refuse(server, DEFERRED, format!("Machine {} has no Node yet", other.name)));
        }
        self.survives(server)
            .and_then(|()| self.hand_over(server))
            .map_err(|why| refuse(server, IMPOSSIBLE, why))
    }
}

fn refuse(server: &Server, reason: &'static str, message: impl Into<String>) -> Refusal {
    Refusal { machine: server.name.clone(), reason, message: message.into(), until: None }
}
