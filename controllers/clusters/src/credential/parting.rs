//! The last requests to a cluster that is detached. Nothing makes up for them later, so they are repeated.

use std::{sync::Arc, time::Duration};

use fleetwright_apply::refusal;
use fleetwright_runtime::{
    Key,
    client::{ApiError, Query, Resource},
    controller::Hub,
    remote::Kubeconfigs,
};
use tokio::time::{Instant, sleep};

use super::visit::{Setback, is_rejection, visit};
use crate::{job::in_time, names::HUB_KUBECONFIG};

/// Short, since the cluster has often been destroyed by now.
const RETRY_DELAYS: [u64; 4] = [100, 300, 600, 1000];

/// Says why it has given up, if it has. An error calls for another go.
pub(super) async fn persist<F>(hub: &Hub, attempt: impl Fn() -> F) -> Result<Option<String>, String>
where
    F: Future<Output = Result<(), Setback>>,
{
    let (began, mut delays) = (Instant::now(), RETRY_DELAYS.into_iter());
    loop {
        match (attempt().await, delays.next()) {
            (Ok(()), _) => return Ok(None),
            (Err(Setback::Hub(why)), _) => return Err(why),
            (Err(Setback::Passing(_)), Some(delay)) if began.elapsed() < hub.remote_timeout() * 2 => {
                sleep(Duration::from_millis(delay)).await;
            }
            (Err(setback), _) => return Ok(Some(setback.into())),
        }
    }
}

/// Deletes the kubeconfigs that `work` gave to the add-ons on the cluster whose ManagedCluster has `uid`.
pub(crate) async fn delete_logins(hub: Arc<Hub>, secret: Key, uid: String) -> Result<Option<String>, String> {
    let (secrets, query) =
        (Resource::secrets(), Query::all().labels(format!("{HUB_KUBECONFIG}={uid}")).metadata_only());
    let attempt = || async {
        let visit = visit(&hub, &secret, Kubeconfigs::of_managed_clusters().key).await?;
        let mut found = Vec::new();
        let keep = |raw| {
            found.push(raw);
            Ok(())
        };
        match in_time(hub.remote_timeout(), visit.rest().list(&secrets, "", &query, keep)).await {
            // The credential was revoked after this step, or never had the right to write any.
            Err(error) if is_rejection(&error) => return Ok(()),
            listed => listed?,
        }
        for login in found {
            let deleted = in_time(hub.remote_timeout(), visit.rest().delete(&secrets, &login, None)).await;
            deleted.map_err(|error| match error {
                ApiError::NotLeader => error.into(),
                _ => Setback::Passing(refusal::describe(true, &error)),
            })?;
        }
        Ok(())
    };
    persist(&hub, attempt).await
}
