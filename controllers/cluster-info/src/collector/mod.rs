//! Reads one managed cluster from the hub.
//!
//! ```text
//! reader (watches) ─facts─▶ Facts ─report─▶ Report
//!                                     └─ detect, nodes, openshift, logging (all pure)
//! ```

mod detect;
mod facts;
mod logging;
mod nodes;
mod openshift;
mod reader;
mod report;
#[cfg(test)]
mod tests;

use std::{panic::AssertUnwindSafe, sync::Arc, time::Duration};

use fleetwright_runtime::remote::{Link, Remote};
use futures::{FutureExt, future::OptionFuture};
pub(crate) use nodes::NodeCount;
use parking_lot::Mutex;
pub(crate) use report::Report;
use tokio::time::{Instant, sleep_until};
use tokio_util::task::AbortOnDropHandle;

use self::reader::Reader;
use crate::flags::Flags;

/// Changes tend to come together.
const GATHERING: Duration = Duration::from_millis(20);
/// However busy a cluster is, its Info is written no more often.
const REPORT_INTERVAL: Duration = Duration::from_millis(500);

type Latest = Arc<Mutex<Option<Arc<Report>>>>;

/// Collects until it is dropped.
pub(crate) struct Collector {
    latest: Latest,
    _task: AbortOnDropHandle<()>,
}

impl Collector {
    /// `wake` hears of each new report.
    pub(crate) fn start(
        remote: Arc<Remote>,
        flags: Arc<Flags>,
        timeout: Duration,
        wake: impl Fn() + Send + Sync + 'static,
    ) -> Self {
        let latest = Latest::default();
        let shared = latest.clone();
        let publish = move |report: Report| {
            let mut latest = shared.lock();
            let is_news = latest.as_deref() != Some(&report);
            if is_news {
                *latest = Some(Arc::new(report));
                wake();
            }
            is_news
        };
        let task = tokio::spawn(async move {
            if AssertUnwindSafe(collect(&remote, &flags, timeout, &publish)).catch_unwind().await.is_err() {
                publish(Report::failure(
                    "the collector panicked, which is a bug in fleetwright; its log has the place".to_owned(),
                ));
            }
        });
        Self { latest, _task: AbortOnDropHandle::new(task) }
    }

    /// `None` until the cluster has first answered or failed.
    pub(crate) fn report(&self) -> Option<Arc<Report>> {
        self.latest.lock().clone()
    }
}

async fn collect(remote: &Remote, flags: &Flags, timeout: Duration, publish: &impl Fn(Report) -> bool) {
    let (mut link, mut kept) = (remote.link(), None::<Reader>);
    // Each probe is the occasion to see which groups are served, which cannot be watched.
    let mut is_probed = true;
    loop {
        is_probed |= link.has_changed().unwrap_or(false);
        let state = link.borrow_and_update().clone();
        let mut next = Instant::now();
        match state {
            Link::Connecting => kept = None,
            Link::Down(why) => {
                kept = None;
                publish(Report::failure(why.to_string()));
            }
            Link::Up { cluster, version } => {
                kept.take_if(|reader| !reader.cluster().is(&cluster));
                let reader = kept.get_or_insert_with(|| Reader::new(cluster.clone(), timeout));
                let round = Box::pin(async {
                    if is_probed {
                        reader.discover().await;
                    }
                    facts::gather(reader, flags, &version).await
                });
                let mut ahead = link.clone();
                let is_over =
                    |link: &Link| !matches!(link, Link::Up { cluster: now, .. } if now.is(&cluster));
                let facts = tokio::select! {
                    facts = round => facts,
                    Ok(()) = ahead.wait_for(is_over).map(|seen| seen.map(drop)) => continue,
                };
                let (errors, is_newly_in_doubt) = reader.end_round();
                // If the whole cluster is away, a probe says so better than each read does.
                if is_newly_in_doubt {
                    remote.doubt();
                    is_probed = link.changed().await.is_ok();
                    continue;
                }
                if publish(Report::new(facts, errors, flags)) {
                    next = Instant::now() + REPORT_INTERVAL;
                }
            }
        }
        let changed = OptionFuture::from(kept.as_ref().map(Reader::changed));
        is_probed = tokio::select! {
            Some(()) = changed => false,
            probed = link.changed() => if probed.is_ok() { true } else { return },
        };
        sleep_until(next.max(Instant::now() + GATHERING)).await;
    }
}
