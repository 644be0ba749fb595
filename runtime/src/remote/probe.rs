//! Connects to one remote cluster, and keeps finding out whether it answers.

use std::{
    panic::AssertUnwindSafe,
    sync::{Arc, LazyLock},
    time::Duration,
};

use futures::FutureExt;
use kube::Config;
use prometheus::GaugeVec;
use serde::Deserialize;
use tokio::{
    sync::{Notify, watch},
    time::{sleep, timeout},
};

use super::{Kubeconfigs, Link, MANAGED_CLUSTER_SECRET, Stored, credentials};
use crate::{
    Key,
    client::{ApiError, Fence},
    cluster::Cluster,
    metrics,
    options::RemoteOptions,
    text::{differs_in_words, one_line},
};

/// Also the least time between two probes.
const FIRST_RETRY: Duration = Duration::from_secs(1);

static CLUSTERS: LazyLock<GaugeVec> = LazyLock::new(|| {
    metrics::gauge("fleetwright_remote_clusters", "Remote clusters, by their last probe.", &["state"])
});

/// Without the workload clusters of control planes, which are down until their first server has started.
static MANAGED: LazyLock<GaugeVec> = LazyLock::new(|| {
    metrics::gauge(
        "fleetwright_managed_cluster_connections",
        "Managed clusters, by their last probe.",
        &["state"],
    )
});

pub(super) struct Prober {
    pub(super) secret: Key,
    pub(super) key: &'static str,
    pub(super) fence: Fence,
    pub(super) options: RemoteOptions,
    pub(super) link: watch::Sender<Link>,
    pub(super) doubt: Arc<Notify>,
}

impl Prober {
    pub(super) async fn run(self, mut kubeconfig: watch::Receiver<Option<Stored>>) {
        loop {
            let stored = kubeconfig.borrow_and_update().clone();
            let serve = async {
                match stored {
                    None => self.announce(Link::Connecting),
                    Some(stored) => match Box::pin(credentials::read(&stored)).await {
                        Ok(config) => self.keep(&Arc::new(config)).await,
                        Err(why) => self.fail(&self.unusable(&why)),
                    },
                }
            };
            let serve = async {
                if AssertUnwindSafe(serve).catch_unwind().await.is_err() {
                    self.fail(&self.unusable("it caused a panic, which is a bug in fleetwright"));
                }
                std::future::pending().await
            };
            tokio::select! {
                () = serve => {}
                changed = kubeconfig.changed() => if changed.is_err() { return },
            }
        }
    }

    /// Returns only if the credentials cannot be used at all.
    async fn keep(&self, config: &Arc<Config>) {
        let (mut retry, mut said) = (FIRST_RETRY, String::new());
        let mut first_probe = self.fence.planner().map(|planner| planner.connecting(&self.secret, config));
        loop {
            // After a failure nothing of the old connection is trusted.
            let cluster = match Cluster::connect_remote(config, self.fence.clone()) {
                Ok(cluster) => cluster,
                Err(error) => return self.fail(&self.unusable(&error.to_string())),
            };
            let error = loop {
                let probed = Box::pin(self.probe(&cluster)).await;
                drop(first_probe.take());
                match probed {
                    Ok(version) => self.announce(Link::Up { cluster: cluster.clone(), version }),
                    Err(error) => break error,
                }
                (retry, said) = (FIRST_RETRY, String::new());
                let period = crate::beat::next_poll(self.options.probe_period);
                sleep(period.min(FIRST_RETRY)).await;
                let _ = timeout(period.saturating_sub(FIRST_RETRY), self.doubt.notified()).await;
            };
            drop(cluster);
            let why = self.explain(config, &error);
            // Some messages hold the time, and would be news at every attempt.
            if differs_in_words(&said, &why) {
                self.fail(&why);
                said = why;
            }
            sleep(jittered(retry.min(self.options.probe_period))).await;
            retry = retry.saturating_mul(2);
        }
    }

    /// A server checks the credentials of this request although it would answer it without any.
    async fn probe(&self, cluster: &Cluster) -> Result<Arc<str>, ApiError> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Version {
            git_version: String,
        }
        let asked = timeout(self.options.timeout, cluster.rest().get_path::<Version>("/version"));
        let version = asked.await.map_err(|_| ApiError::Timeout)??;
        let version =
            version.ok_or_else(|| ApiError::Invalid("it has no /version, so it is no API server".into()))?;
        Ok(one_line(&version.git_version, 256).into())
    }

    fn unusable(&self, why: &str) -> String {
        format!("key {} of Secret {} cannot be used: {why}", self.key, self.secret)
    }

    fn explain(&self, config: &Config, error: &ApiError) -> String {
        let advice = match error {
            ApiError::Refused(_) => "",
            ApiError::Timeout => "; check the network, or raise --remote-timeout",
            _ => "; check that it runs, and that the kubeconfig has its address and CA",
        };
        format!("{} (from Secret {}): {error}{advice}", config.cluster_url, self.secret)
    }

    fn fail(&self, why: &str) {
        let why = one_line(why, 1500);
        tracing::warn!("{why}");
        self.announce(Link::Down(why.into()));
    }

    fn announce(&self, link: Link) {
        if let Some(planner) = self.fence.planner() {
            planner.linked(&self.secret, &link);
        }
        self.count(&link, 1.0);
        self.count(&self.link.send_replace(link), -1.0);
    }

    fn count(&self, link: &Link, step: f64) {
        let state = match link {
            Link::Connecting => return,
            Link::Up { .. } => "up",
            Link::Down(_) => "down",
        };
        CLUSTERS.with_label_values(&[state]).add(step);
        if self.secret.name() == MANAGED_CLUSTER_SECRET && self.key == Kubeconfigs::of_managed_clusters().key
        {
            MANAGED.with_label_values(&[state]).add(step);
        }
    }
}

impl Drop for Prober {
    fn drop(&mut self) {
        self.announce(Link::Connecting);
    }
}

/// So that clusters which were lost together are not asked together.
fn jittered(wait: Duration) -> Duration {
    wait.mul_f64(0.75 + fastrand::f64() / 4.0)
}
