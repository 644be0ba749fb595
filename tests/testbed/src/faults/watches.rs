//! Watches that fall behind, or expire.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use axum::body::{Body, Bytes};
use futures::{StreamExt, stream};
use tokio::sync::watch;
use tokio::time::{Instant, sleep_until};

const EXPIRED: &str = concat!(
    r#"{"type":"ERROR","object":{"apiVersion":"v1","kind":"Status","status":"Failure","#,
    r#""reason":"Expired","code":410,"message":"too old resource version"}}"#,
    "\n",
);

/// What ails the watches at present.
#[derive(Clone, Copy, Default)]
pub(super) struct Trouble {
    pub(super) held_until: Option<Instant>,
    /// Chooses the half of the paths that is held. Without it, all are.
    pub(super) half: Option<u64>,
    /// A watch that began at a lower count ends, and loses what was held.
    pub(super) expiries: u64,
}

impl Trouble {
    fn hold_of(&self, path: &str) -> Option<Instant> {
        let hash = |half| BuildHasherDefault::<DefaultHasher>::default().hash_one((half, path));
        self.held_until.filter(|_| self.half.is_none_or(|half| hash(half) % 2 == 0))
    }
}

/// Passes on whole events only, so that an expiry never lands in the middle of one.
pub(super) fn relay(events: Body, path: String, trouble: watch::Receiver<Trouble>) -> Body {
    let began = trouble.borrow().expiries;
    let start = Some((events.into_data_stream(), trouble, Vec::new(), path));
    Body::from_stream(stream::unfold(start, move |state| async move {
        let (mut events, mut trouble, mut unsent, path) = state?;
        loop {
            tokio::select! {
                chunk = events.next() => match chunk? {
                    Ok(chunk) => unsent.extend_from_slice(&chunk),
                    Err(error) => return Some((Err(error), None)),
                },
                changed = trouble.changed() => changed.ok()?,
            }
            let now = *trouble.borrow_and_update();
            if let Some(until) = now.hold_of(&path) {
                sleep_until(until).await;
            }
            if now.expiries != began {
                return Some((Ok(Bytes::from(EXPIRED)), None));
            }
            if let Some(end) = unsent.iter().rposition(|byte| *byte == b'\n') {
                let lines = Bytes::from_iter(unsent.drain(..=end));
                return Some((Ok(lines), Some((events, trouble, unsent, path))));
            }
        }
    }))
}
