//! Looks at one cluster from the hub, as a klusterlet would from inside.

mod nodes;
mod reader;
mod traits;

use std::{collections::BTreeMap, panic::AssertUnwindSafe, sync::Arc, time::Duration};

use fleetwright_apis::cluster_info::detect::Detected;
use fleetwright_runtime::{
    cluster::Cluster,
    remote::{Link, Remote},
};
use futures::{FutureExt, future::OptionFuture};
pub(crate) use nodes::Resources;
use parking_lot::Mutex;
use tokio::time::{Instant, sleep, sleep_until};
use tokio_util::task::AbortOnDropHandle;

use self::reader::Reader;
use crate::job::PANICKED;

/// Changes tend to come together.
const GATHERING: Duration = Duration::from_millis(20);
/// However busy a cluster is, its status is written no more often.
const REPORT_INTERVAL: Duration = Duration::from_millis(500);
/// The next probe may be too far off for one failed health check to stand until then.
const HEALTH_RETRY: Duration = Duration::from_secs(4);

#[derive(Clone, PartialEq)]
pub(crate) enum Sight {
    /// It has yet to answer or fail.
    Pending,
    Down {
        why: Arc<str>,
        since: Instant,
    },
    Up(Arc<Facts>),
}

/// What a cluster that answers says. `None` could not be read.
#[derive(Default, PartialEq)]
pub(crate) struct Facts {
    pub(crate) version: String,
    pub(crate) resources: Option<Resources>,
    pub(crate) id: Option<String>,
    pub(crate) detected: Option<Detected>,
    /// Its ClusterClaims.
    pub(crate) claims: Option<BTreeMap<String, String>>,
    pub(crate) errors: Vec<String>,
    /// One of those is for lack of permission.
    pub(crate) is_forbidden: bool,
}

/// Looks until it is dropped.
pub(crate) struct Observer {
    latest: Arc<Mutex<Sight>>,
    _task: AbortOnDropHandle<()>,
}

impl Observer {
    /// `wake` hears of each change.
    pub(crate) fn start(
        remote: Arc<Remote>,
        timeout: Duration,
        wake: impl Fn() + Send + Sync + 'static,
    ) -> Self {
        let latest = Arc::new(Mutex::new(Sight::Pending));
        let shared = latest.clone();
        let publish = move |mut sight: Sight| {
            let mut latest = shared.lock();
            if let (Sight::Down { since, .. }, Sight::Down { since: first, .. }) = (&mut sight, &*latest) {
                *since = *first;
            }
            let is_news = *latest != sight;
            if is_news {
                *latest = sight;
                wake();
            }
            is_news
        };
        let task = tokio::spawn(async move {
            if AssertUnwindSafe(observe(&remote, timeout, &publish)).catch_unwind().await.is_err() {
                publish(Sight::Down { why: PANICKED.into(), since: Instant::now() });
            }
        });
        Self { latest, _task: AbortOnDropHandle::new(task) }
    }

    pub(crate) fn sight(&self) -> Sight {
        self.latest.lock().clone()
    }
}

fn leads_to(link: &Link, connection: &Cluster) -> bool {
    matches!(link, Link::Up { cluster, .. } if cluster.is(connection))
}

async fn observe(remote: &Remote, timeout: Duration, publish: &impl Fn(Sight) -> bool) {
    let (mut link, mut reader) = (remote.link(), None::<Reader>);
    let (mut is_probed, mut was_in_doubt) = (true, false);
    loop {
        is_probed |= link.has_changed().unwrap_or(false);
        let state = link.borrow_and_update().clone();
        reader.take_if(|reader| !leads_to(&state, reader.cluster()));
        let mut next = Instant::now();
        match state {
            Link::Connecting => {}
            Link::Down(why) => {
                publish(Sight::Down { why, since: Instant::now() });
            }
            Link::Up { cluster, version } => {
                let reading = reader.get_or_insert_with(|| Reader::new(cluster.clone(), timeout));
                let mut ahead = link.clone();
                let lost = ahead.wait_for(|link| !leads_to(link, &cluster));
                let read = tokio::select! {
                    read = Box::pin(reading.read(&version, is_probed)) => read,
                    true = lost.map(|seen| seen.is_ok()) => continue,
                };
                let (sight, is_in_doubt) = match read {
                    Ok((facts, is_in_doubt)) => (Sight::Up(Arc::new(facts)), is_in_doubt),
                    Err(why) => (Sight::Down { why, since: Instant::now() }, false),
                };
                // If the whole cluster is away, a probe says so better than each read does.
                if !std::mem::replace(&mut was_in_doubt, is_in_doubt) && is_in_doubt {
                    remote.doubt();
                    is_probed = link.changed().await.is_ok();
                    continue;
                }
                if publish(sight) {
                    next = Instant::now() + REPORT_INTERVAL;
                }
            }
        }
        is_probed = tokio::select! {
            Some(()) = OptionFuture::from(reader.as_ref().map(Reader::changed)) => false,
            () = sleep(HEALTH_RETRY), if reader.as_ref().is_some_and(Reader::is_ailing) => true,
            probed = link.changed() => if probed.is_ok() { true } else { return },
        };
        sleep_until(next.max(Instant::now() + GATHERING)).await;
    }
}
