//! Our part of an add-on's status, which has other writers too.

use fleetwright_apply::json::items;
use fleetwright_runtime::{
    Key,
    client::{ApiError, Resource},
    events::Subject,
    runner::Failure,
    verdict::{self, Verdict},
    watch::Cache,
};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use serde::Deserialize;
use serde_json::{Value, json};

use super::Pass;
use crate::addons::addon::{self, Addon};

impl Pass<'_> {
    /// Also chooses the token driver, as a klusterlet would.
    pub(super) async fn report(
        &mut self,
        cache: &Cache<Addon>,
        key: &Key,
        addon: &Addon,
        verdicts: &[Verdict],
    ) -> Result<(), Failure> {
        let (now, mut known) = (verdict::now(), addon.conditions.clone());
        let news: Vec<_> = verdicts.iter().filter(|verdict| verdict.set(&mut known, now)).collect();
        let lacks_driver = addon.login.as_ref().is_some_and(|login| !login.is_by_token);
        if (news.is_empty() && !lacks_driver) || !self.may_write(key) {
            return Ok(());
        }

        let (hub, resource) = (&self.shared.hub, Resource::managed_cluster_addons());
        let Some(raw) = hub.cluster.rest().get(&resource, key).await? else { return Ok(()) };
        let live: Value = raw.parse()?;
        if Addon::read(key, &live) != *addon {
            return Err(Failure::Stale);
        }
        let conditions: Result<Vec<_>, _> =
            items(&live["status"]["conditions"]).iter().map(Condition::deserialize).collect();
        let mut conditions = conditions.map_err(ApiError::from)?;
        news.iter().for_each(|verdict| _ = verdict.set(&mut conditions, now));
        let mut status = json!({"conditions": conditions});
        if lacks_driver {
            status["registrations"] = addon::by_token(key, &live["status"]["registrations"]);
        }
        cache.patch_status(key, raw.version(), status).await?;

        let subject = Subject { resource: &resource, key, uid: &addon.uid };
        for Verdict { status, reason, message, .. } in news {
            match *status {
                "False" => hub.events.warning(&subject, reason, message),
                "Unknown" => hub.events.normal(&subject, reason, message),
                _ => {}
            }
        }
        if lacks_driver {
            // The account may be there already.
            self.look_again(std::time::Duration::ZERO);
        }
        self.count_repair(key, addon, &live, true);
        Ok(())
    }
}
