//! One pass over one Placement: observe, choose, write its decisions, then its status.

mod observe;
mod write;

use std::{collections::HashSet, time::Duration};

use fleetwright_runtime::{
    Key,
    client::Resource,
    clock,
    events::Subject,
    links::digest,
    runner::{Failure, Next},
    verdict::{self, Verdict},
};
use jiff::Timestamp;
use observe::{Neighbours, Sets};
use serde_json::json;

use crate::{
    choice::{Choice, Situation},
    controller::Scheduler,
    layout::Layout,
    moves,
    objects::{Placement, Status},
    rules::Rules,
    status,
};

pub(crate) struct Pass<'a> {
    pub(crate) scheduler: &'a Scheduler,
    pub(crate) key: &'a Key,
    pub(crate) placement: &'a Placement,
}

/// A status, and what is new in it.
struct Report {
    status: Status,
    troubles: Vec<Verdict>,
}

impl Drop for Pass<'_> {
    fn drop(&mut self) {
        self.scheduler.in_flight.lock().remove(self.key);
    }
}

impl Pass<'_> {
    pub(crate) async fn run(self) -> Result<Next, Failure> {
        let rules = self.placement.rules.as_ref().map_err(String::clone);
        match rules.and_then(|rules| Ok((rules, self.sets(rules)?))) {
            Ok((rules, sets)) => self.schedule(rules, &sets).await,
            Err(why) => {
                let report = Report::new(self.placement.status.clone(), &status::misconfigured(&why));
                let outcome = digest(&why);
                if report.status != self.placement.status {
                    if let Some(pause) = self.pause(outcome, None).await {
                        return Ok(Next::After(pause));
                    }
                    self.publish(report).await?;
                    self.scheduler.wrote(self.key, outcome);
                }
                Ok(Next::OnChange)
            }
        }
    }

    async fn schedule(&self, rules: &Rules, sets: &Sets) -> Result<Next, Failure> {
        let (clusters, neighbours) = (self.clusters(), self.neighbours());
        let held = neighbours.held();
        let choice = self.choose(&Situation {
            rules,
            sets: &sets.usable,
            clusters: &clusters,
            held: &held,
            outage_grace: self.scheduler.outage_grace,
            now: Timestamp::now(),
        });
        let layout = Layout::new(rules, &choice.selected, &held, neighbours.names());
        let present = neighbours.present(&layout.pages, &self.placement.uid);
        let steps = moves::plan(&present, &layout.pages, neighbours.spare_names(&layout.pages));

        let verdicts = [
            status::well_configured(),
            status::satisfied(rules, sets.bound, sets.usable.len(), &choice),
            status::unreadable(&choice),
            status::foreign(neighbours.intruders(&present)),
        ];
        // The count is written even if the decisions cannot be: by it consumers tell that some are missing.
        let counted =
            Status { number_of_selected_clusters: choice.selected.len(), ..self.placement.status.clone() };
        let report =
            Report::new(Status { decision_groups: layout.groups.clone(), ..counted.clone() }, &verdicts);
        if steps.is_empty() && report.status == self.placement.status {
            return Ok(until_expiry(&choice).map_or(Next::OnChange, Next::After));
        }

        let outcome = digest((&self.placement.uid, &layout.pages, verdicts.each_ref().map(|it| &it.message)));
        if let Some(pause) = self.pause(outcome, steps.first()).await {
            return Ok(Next::After(until_expiry(&choice).map_or(pause, |expiry| expiry.min(pause))));
        }
        let dropped = dropped(&neighbours, &choice);
        if !dropped.is_empty() {
            self.confirm_sources().await?;
        }
        if let Err(failure) = self.write(&steps, &neighbours).await {
            if let Failure::Transient(why) = &failure {
                self.publish(Report::new(counted, &[status::well_configured(), status::unwritten(why)]))
                    .await?;
            }
            return Err(failure);
        }
        self.announce(&neighbours, &choice, dropped);
        self.publish(report).await?;
        self.scheduler.wrote(self.key, outcome);
        Ok(until_expiry(&choice).map_or(Next::OnChange, Next::After))
    }

    fn choose<'s>(&self, situation: &Situation<'s>) -> Choice<'s> {
        if situation.rules.number.is_none() {
            return situation.choose(Default::default);
        }
        let mut in_flight = self.scheduler.in_flight.lock();
        let choice = situation.choose(|| self.usage(&in_flight));
        in_flight.insert(self.key.clone(), choice.selected.iter().map(|it| it.name.clone()).collect());
        choice
    }

    async fn publish(&self, Report { status, troubles }: Report) -> Result<(), Failure> {
        if status != self.placement.status {
            let placements = &self.scheduler.caches.placements;
            placements.patch_status(self.key, &self.placement.version.0, json!(status)).await?;
            troubles.iter().for_each(|it| self.warn(it.reason, &it.message));
        }
        Ok(())
    }

    fn announce(&self, before: &Neighbours<'_>, choice: &Choice<'_>, dropped: Vec<&str>) {
        let (held, selected) = (before.held(), choice.selected.iter().map(|it| it.name.as_str()));
        let added = status::some_of(selected.filter(|it| !held.contains_key(it)));
        for (reason, names) in [("Selected", added), ("Dropped", status::some_of(dropped.into_iter()))] {
            if let Some(names) = names {
                let (resource, uid) = (&Resource::placements(), self.placement.uid.as_str());
                let (subject, message) =
                    (Subject { resource, key: self.key, uid }, format!("{reason} {names}"));
                self.scheduler.hub.events.normal(&subject, &format!("Clusters{reason}"), &message);
            }
        }
    }

    fn warn(&self, reason: &str, message: &str) {
        let subject = Subject { resource: &Resource::placements(), key: self.key, uid: &self.placement.uid };
        self.scheduler.hub.events.warning(&subject, reason, message);
    }
}

impl Report {
    fn new(mut status: Status, verdicts: &[Verdict]) -> Self {
        let (now, mut troubles) = (verdict::now(), Vec::new());
        for verdict in verdicts {
            let is_trouble = status::is_trouble(verdict);
            if status::record(verdict, !is_trouble, &mut status.conditions, now) && is_trouble {
                troubles.push(verdict.clone());
            }
        }
        Self { status, troubles }
    }
}

/// By name.
fn dropped<'a>(before: &'a Neighbours<'_>, choice: &Choice<'_>) -> Vec<&'a str> {
    let kept: HashSet<_> = choice.selected.iter().map(|it| it.name.as_str()).collect();
    let mut dropped = Vec::from_iter(before.held().into_keys().filter(|it| !kept.contains(it)));
    dropped.sort_unstable();
    dropped
}

fn until_expiry(choice: &Choice<'_>) -> Option<Duration> {
    Some(clock::until(choice.expires?))
}
