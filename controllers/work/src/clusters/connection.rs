//! A cluster that answers, for as long as it does.

use std::{pin::pin, sync::Arc, time::Duration};

use fleetwright_runtime::{client::ApiError, cluster::Cluster, remote::Remote};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

/// A request that takes longer brings the next probe forward.
const SUSPICIOUS: Duration = Duration::from_secs(1);

/// Cheap to clone. Keep it, and watches on its cluster, only while [`Self::is`] holds for the current one.
#[derive(Clone)]
pub(crate) struct Connection {
    pub(super) cluster: Cluster,
    pub(super) remote: Arc<Remote>,
    pub(super) timeout: Duration,
    pub(super) lost: CancellationToken,
}

impl Connection {
    pub(crate) fn cluster(&self) -> &Cluster {
        &self.cluster
    }

    /// False after an outage, new credentials, or a time in which the cluster was not ours.
    pub(crate) fn is(&self, other: &Self) -> bool {
        self.cluster.is(&other.cluster) && !self.is_lost() && !other.is_lost()
    }

    /// Once it is, the listeners hear of the cluster.
    pub(crate) fn is_lost(&self) -> bool {
        self.lost.is_cancelled()
    }

    /// Runs a few requests to the cluster, or waits for a watch on it. Gives up after `--remote-timeout`,
    /// and at once when the connection is lost.
    pub(crate) async fn within<T>(&self, requests: impl Future<Output = T>) -> Result<T, ApiError> {
        timeout(self.timeout, self.while_up(requests)).await.unwrap_or(Err(ApiError::Timeout))
    }

    /// Runs any number of requests, for as long as the cluster answers its probes.
    pub(crate) async fn while_up<T>(&self, requests: impl Future<Output = T>) -> Result<T, ApiError> {
        let watched = async {
            let mut requests = pin!(requests);
            if let Ok(done) = timeout(SUSPICIOUS.min(self.timeout / 2), &mut requests).await {
                return done;
            }
            self.doubt();
            requests.await
        };
        tokio::select! {
            biased;
            () = self.lost.cancelled() => Err(ApiError::Unreachable("the connection is lost".to_owned())),
            done = watched => Ok(done),
        }
    }

    /// Brings the next probe forward, because a request has failed.
    pub(crate) fn doubt(&self) {
        self.remote.doubt();
    }
}
