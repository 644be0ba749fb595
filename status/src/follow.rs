//! Follows the hub by watches.

use std::{
    collections::BTreeMap,
    io,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, Instant},
};

use fleetwright_runtime::{
    cluster::{Cluster, Namespaces},
    watch::{self, Cache},
};
use jiff::Timestamp;
use tokio::{sync::Notify, time};

use crate::{
    item::Item,
    judge::judge,
    output::{Output, is_abandoned},
    report::Report,
    source::{Listing, Listings, Outcome, Scope, Source, is_about_the_connection},
};

/// A burst of changes makes one frame.
const GATHERING: Duration = Duration::from_millis(200);
/// For what no object announces: an expired Lease, a broken watch, a resized terminal. It sends no request.
const TICK: Duration = Duration::from_secs(1);

struct Feed {
    cache: Cache<Item>,
    has_news: Arc<AtomicBool>,
    /// When it began, or last brought something.
    heard: Instant,
}

impl Feed {
    fn start(hub: &Cluster, source: &Source, changed: Arc<Notify>) -> Self {
        let (kind, has_news) = (source.kind, Arc::new(AtomicBool::new(false)));
        let (resource, namespaces) = (&kind.resource(), &Namespaces::only([&source.namespace]));
        let flag = has_news.clone();
        let cache = Cache::new(
            &watch::Source { cluster: hub, resource, namespaces, query: source.query() },
            move |object| Some(judge(kind, object)),
            move |_| {
                flag.store(true, Ordering::Relaxed);
                changed.notify_one();
            },
        );
        Self { cache, has_news, heard: Instant::now() }
    }

    fn refresh(&mut self, listing: &mut Listing) {
        match (self.cache.progress().now(""), &listing.outcome) {
            (None, _) => {}
            // An outage installs no CRD.
            (Some(Err(error)), Outcome::Absent) if is_about_the_connection(&error) => {}
            (Some(result), _) => listing.outcome = result.into(),
        }
        if matches!(listing.outcome, Outcome::Absent) {
            listing.items.clear();
        } else if self.has_news.swap(false, Ordering::Relaxed) {
            self.heard = Instant::now();
            listing.items.clear();
            self.cache.for_each("", |_, item| listing.items.push(item.clone()));
        }
    }
}

/// Ends only when the output fails, or has no reader.
pub(crate) async fn follow(
    hub: &Cluster,
    scope: &Scope,
    patience: Duration,
    output: &mut Output,
) -> io::Result<()> {
    let (mut feeds, mut listings) = (BTreeMap::<Source, Feed>::new(), Listings::default());
    let (changed, mut outage) = (Arc::new(Notify::new()), None);
    output.announce(&scope.server)?;
    while !is_abandoned() {
        for (source, feed) in &mut feeds {
            feed.refresh(listings.0.entry(source.clone()).or_default());
        }
        let sources = scope.sources(&listings);
        feeds.retain(|source, _| sources.contains(source));
        listings.0.retain(|source, _| sources.contains(source));
        let mut is_starting = false;
        for source in sources {
            let feed =
                feeds.entry(source.clone()).or_insert_with(|| Feed::start(hub, &source, changed.clone()));
            let is_pending = matches!(listings.0.entry(source).or_default().outcome, Outcome::Pending);
            is_starting |= is_pending && feed.heard.elapsed() < patience;
        }
        if !is_starting {
            let now = Timestamp::now();
            let mut report = Report::new(scope, &listings, now);
            // One outage is told once, though each attempt may fail in other words.
            outage = report.outage.map(|cause| outage.take().unwrap_or(cause));
            report.outage = outage.clone();
            output.show(report, now)?;
            let _ = time::timeout(TICK, changed.notified()).await;
        }
        time::sleep(GATHERING).await;
    }
    Ok(())
}
