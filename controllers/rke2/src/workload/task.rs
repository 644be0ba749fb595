//! Keeps the view of one cluster current: by watches, and for etcd by polling.

use std::{panic::AssertUnwindSafe, sync::Arc, time::Duration};

use fleetwright_runtime::{Key, beat, client::ApiError, cluster::Cluster, remote::Link, watch::Progress};
use futures::{FutureExt, future::OptionFuture};
use tokio::time::{Instant, sleep, sleep_until, timeout};

use super::{
    LIST,
    listing::Watches,
    shared::{News, Shared},
};
use crate::capi::CLUSTER_NAME;

const FIRST_POLL: Duration = Duration::from_millis(250);
/// How long the watch on the Secrets gets to show one that was only just written.
const SECRET_GRACE: Duration = Duration::from_secs(2);

pub(super) async fn run(shared: Arc<Shared>, secret: Key, secrets: Progress, period: Duration) {
    let work = async {
        tokio::select! {
            () = follow_link(&shared, &secret, &secrets) => {}
            () = poll_etcd(&shared, period) => {}
        }
    };
    if AssertUnwindSafe(work).catch_unwind().await.is_err() {
        disconnect(
            &shared,
            Some("the workload cluster caused a panic, which is a bug in fleetwright".into()),
        );
    }
}

async fn follow_link(shared: &Shared, secret: &Key, secrets: &Progress) {
    let mut link = shared.remote.link();
    loop {
        let current = link.borrow_and_update().clone();
        let changed = match current {
            Link::Up { cluster, .. } => {
                shared.state.lock().cluster = Some(cluster.clone());
                let is_over =
                    |link: &Link| !matches!(link, Link::Up { cluster: now, .. } if now.is(&cluster));
                tokio::select! {
                    () = watch(shared, &cluster) => Ok(()),
                    changed = link.wait_for(is_over).map(|seen| seen.map(drop)) => changed,
                }
            }
            Link::Down(why) => {
                disconnect(shared, Some(format!("cannot use the workload cluster: {why}").into()));
                link.changed().await
            }
            Link::Connecting => tokio::select! {
                () = await_secret(shared, secret, secrets) => Ok(()),
                changed = link.changed() => changed,
            },
        };
        if changed.is_err() {
            return;
        }
    }
}

/// Nothing that was known before counts any longer.
fn disconnect(shared: &Shared, why: Option<Arc<str>>) {
    shared.update(News::Announce, |state| {
        (state.cluster, state.listing, state.etcd) = (None, why.map(Err), None)
    });
    shared.poll.notify_one();
}

async fn await_secret(shared: &Shared, secret: &Key, secrets: &Progress) {
    disconnect(shared, None);
    sleep(SECRET_GRACE).await;
    loop {
        let (appeared, listed) = (shared.remote.secret_changed(), secrets.changed());
        match secrets.now(secret.namespace()) {
            _ if shared.remote.has_secret() => disconnect(shared, None),
            None => {}
            Some(Err(error)) => {
                disconnect(shared, Some(format!("cannot watch Secret {secret}: {error}").into()))
            }
            Some(Ok(())) => {
                let why = format!("Secret {secret} does not exist, or lacks the label {CLUSTER_NAME}");
                disconnect(shared, Some(why.into()));
            }
        }
        tokio::select! {
            () = appeared => {}
            () = listed => {}
        }
    }
}

async fn watch(shared: &Shared, cluster: &Cluster) {
    shared.poll.notify_one();
    loop {
        shared.state.lock().is_ahead_of_watches = false;
        let watches = Watches::start(cluster, &shared.watched);
        // Until then, what was known before a running list still stands.
        let mut deadline = None;
        loop {
            let (progressed, now) = (watches.progressed(), Instant::now());
            let mut listing = watches.read();
            if listing.is_some() {
                deadline = None;
            } else if now >= *deadline.get_or_insert(now + shared.timeout) {
                listing = Some(Err(ApiError::Timeout));
            }
            let listing = listing.map(|listing| listing.map_err(|error| shared.failed(LIST, &error)));
            let is_behind = shared.update(News::Announce, |state| {
                if !state.is_ahead_of_watches && listing.is_some_and(|listing| state.list(listing)) {
                    shared.poll.notify_one();
                }
                state.is_ahead_of_watches
            });
            if is_behind {
                break;
            }
            let overdue = OptionFuture::from(deadline.filter(|at| now < *at).map(sleep_until));
            tokio::select! {
                () = progressed => {}
                () = shared.watched.notified() => {}
                Some(()) = overdue => {}
            }
        }
    }
}

async fn poll_etcd(shared: &Shared, period: Duration) {
    let mut pause = FIRST_POLL;
    loop {
        let inspected = shared.inspect_etcd(&mut *shared.etcd.lock().await, News::Announce).await;
        let wait = if inspected.is_none() {
            Duration::MAX
        } else if shared.state.lock().is_settled() {
            pause = FIRST_POLL;
            beat::next_poll(period)
        } else {
            let wait = pause.min(period);
            pause = wait.saturating_mul(2);
            wait
        };
        if timeout(wait, shared.poll.notified()).await.is_ok() {
            pause = FIRST_POLL;
        }
    }
}
