//! Stops writes the moment that leadership is in doubt.
//!
//! Cancelling the reconcilers is not enough: after a pause of the whole process, one of them may
//! run before the timer that would cancel it. So every write checks the clock as it is sent.

use std::{
    pin::Pin,
    sync::Arc,
    task::{Context, Poll},
};

use bytes::Bytes;
use http::{Method, Request};
use hyper::body::{Frame, SizeHint};
use kube::client::Body;
use parking_lot::Mutex;
use tokio::time::Instant;
use tower::BoxError;

use crate::plan::{self, Planner};

#[derive(Clone, Copy, Default)]
enum State {
    #[default]
    Closed,
    OpenUntil(Instant),
    Open,
}

/// Starts closed. That of a plan never opens.
#[derive(Clone, Default)]
pub(crate) struct Fence(Arc<Mutex<State>>, Option<Arc<Planner>>);

#[derive(Debug, thiserror::Error)]
#[error("not the leader")]
pub(super) struct Fenced;

impl Fence {
    pub(crate) fn for_plan(planner: Arc<Planner>) -> Self {
        Self(Arc::default(), Some(planner))
    }

    pub(crate) fn planner(&self) -> Option<&Planner> {
        self.1.as_deref()
    }

    pub(super) fn admits(&self, request: &Request<Body>) -> bool {
        request.method() == Method::GET || self.is_open() || (self.1.is_some() && plan::is_harmless(request))
    }

    pub(crate) fn open(&self) {
        *self.0.lock() = State::Open;
    }

    pub(crate) fn open_until(&self, deadline: Instant) {
        *self.0.lock() = State::OpenUntil(deadline);
    }

    pub(crate) fn close(&self) {
        *self.0.lock() = State::Closed;
    }

    pub(crate) fn is_open(&self) -> bool {
        match *self.0.lock() {
            _ if self.1.is_some() => false,
            State::Closed => false,
            State::OpenUntil(deadline) => Instant::now() < deadline,
            State::Open => true,
        }
    }
}

/// A body that looks at the fence again as it goes onto the wire. A write that was admitted may first wait
/// for a connection, or for the process to be resumed, and a server acts on no request whose body is missing.
pub(super) struct Guarded {
    body: Body,
    fence: Option<Fence>,
}

impl Guarded {
    pub(super) fn wrap(request: Request<Body>, fence: Option<&Fence>) -> Request<Self> {
        // All that a plan's fence has admitted is harmless.
        let fence = fence.filter(|fence| request.method() != Method::GET && fence.1.is_none()).cloned();
        request.map(|body| Self { body, fence })
    }
}

impl hyper::body::Body for Guarded {
    type Data = Bytes;
    type Error = BoxError;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, BoxError>>> {
        if self.fence.take().is_some_and(|fence| !fence.is_open()) {
            return Poll::Ready(Some(Err(Fenced.into())));
        }
        Pin::new(&mut self.body).poll_frame(cx).map_err(Into::into)
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn that_of_a_plan_admits_only_dry_runs_even_if_it_is_opened() {
        let post = |query| Request::post(format!("/api/v1/namespaces{query}")).body(Body::empty()).unwrap();
        let fence = Fence::for_plan(Arc::default());
        fence.open();
        assert!(fence.admits(&post("?dryRun=All")) && !fence.admits(&post("")) && !fence.is_open());
        assert!(!Fence::default().admits(&post("?dryRun=All")));
    }

    #[tokio::test(start_paused = true)]
    async fn closes_by_itself_at_the_deadline() {
        let fence = Fence::default();
        assert!(!fence.is_open());
        fence.open_until(Instant::now() + Duration::from_secs(10));
        tokio::time::advance(Duration::from_secs(9)).await;
        assert!(fence.is_open());
        tokio::time::advance(Duration::from_secs(1)).await;
        assert!(!fence.is_open());
    }
}
