//! Finds out what there is to report about one object.

use std::collections::hash_map::Entry;

use fleetwright_apply::target::Sight;

use super::{
    applying::{Done, Obstacle},
    delivery::Wanted,
    feedback::Findings,
    memory::{Followed, slot},
    pass::{Halt, Pass},
    site::Site,
    status::{self, COMPLETE, Report},
};

impl Pass<'_> {
    pub(super) async fn observe(
        &mut self,
        site: &Site,
        wanted: &Wanted<'_>,
        outcome: &Result<Done, Obstacle>,
    ) -> Result<Report, Halt> {
        let (identity, title) = (wanted.identity(), wanted.object.to_string());
        let unseen = || Findings::of(&wanted.object, &wanted.settings, None);
        let has_rules = !wanted.settings.feedback.is_empty() || !wanted.settings.conditions.is_empty();
        let (exists, mut findings) = match outcome {
            // Applying has shown that it exists, and its going would be announced.
            Ok(Done::Written | Done::Present) if !has_rules => {
                self.memory.followed.remove(&slot(&wanted.resource, &wanted.object));
                (Ok(true), unseen())
            }
            Err(Obstacle::Missing(_)) => (Ok(false), unseen()),
            _ => match self.look(site, wanted, matches!(outcome, Ok(Done::Written))).await? {
                Ok((exists, findings)) => (Ok(exists), findings),
                Err(why) => (Err(why), unseen()),
            },
        };
        if matches!(outcome, Ok(Done::Complete))
            && let Some((complete, values)) = status::completion(self.work.status(), &identity)
        {
            let forgetful =
                findings.conditions.iter_mut().filter(|it| it.kind == COMPLETE && it.holds != Some(true));
            forgetful.for_each(|said| said.clone_from(&complete));
            // Its result outlives it.
            if exists != Ok(true) {
                findings.values = values;
            }
        }
        let applied = match outcome {
            Ok(Done::Written | Done::Present) => Ok("it is applied"),
            Ok(Done::Read) => Ok("it is only read"),
            Ok(Done::Complete) => Ok("it is complete, and is no longer applied"),
            Err(obstacle) => Err(obstacle.to_string()),
        };
        Ok(Report {
            identity,
            title,
            applied,
            exists,
            values: findings.values,
            conditions: findings.conditions,
        })
    }

    async fn look(
        &mut self,
        site: &Site,
        wanted: &Wanted<'_>,
        has_label: bool,
    ) -> Result<Result<(bool, Findings), String>, Halt> {
        let generation = self.work.generation();
        let follow = || Followed {
            observed: site.target.observe(&wanted.resource, &wanted.object.key(), has_label),
            has_label,
            generation,
            exists: false,
            findings: Findings::default(),
        };
        let followed = match self.memory.followed.entry(slot(&wanted.resource, &wanted.object)) {
            Entry::Occupied(known) if known.get().has_label == has_label => known.into_mut(),
            entry => entry.insert_entry(follow()).into_mut(),
        };
        if std::mem::replace(&mut followed.generation, generation) != generation {
            followed.observed.forget();
        }
        let live =
            match site.try_ask(&wanted.object.to_string(), site.target.look(&mut followed.observed)).await? {
                Ok(Sight::Same) => return Ok(Ok((followed.exists, followed.findings.clone()))),
                Ok(Sight::Absent) => None,
                Ok(Sight::Present(live)) => Some(live),
                Err(error) => return Ok(Err(error.to_string())),
            };
        followed.exists = live.is_some();
        followed.findings = Findings::of(&wanted.object, &wanted.settings, live.as_ref());
        Ok(Ok((followed.exists, followed.findings.clone())))
    }
}
