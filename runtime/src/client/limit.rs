//! Bounds what a remote server can make us hold.

use std::{
    pin::Pin,
    task::{Context, Poll, ready},
};

use bytes::Bytes;
use hyper::body::{Body, Frame};
use tower::BoxError;

/// For a response, or for one event of a watch.
const LIMIT: usize = 64 << 20;

/// A body that fails once it passes the limit.
pub(super) struct Limited<B> {
    body: B,
    /// Each line is read and dropped by itself.
    is_watch: bool,
    held: usize,
}

impl<B> Limited<B> {
    pub(super) fn new(body: B, is_watch: bool) -> Self {
        Self { body, is_watch, held: 0 }
    }
}

impl<B: Body<Data = Bytes, Error: Into<BoxError>> + Unpin> Body for Limited<B> {
    type Data = Bytes;
    type Error = BoxError;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, BoxError>>> {
        let frame = ready!(Pin::new(&mut self.body).poll_frame(cx)).transpose().map_err(Into::into)?;
        if let Some(data) = frame.as_ref().and_then(Frame::data_ref) {
            let line_end = self.is_watch.then(|| data.iter().rposition(|byte| *byte == b'\n')).flatten();
            self.held = line_end.map_or(self.held + data.len(), |end| data.len() - end);
        }
        if self.held > LIMIT {
            return Poll::Ready(Some(Err(format!("its answer is larger than {} MiB", LIMIT >> 20).into())));
        }
        Poll::Ready(frame.map(Ok))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Repeated(Bytes, usize);

    impl Body for Repeated {
        type Data = Bytes;
        type Error = BoxError;

        fn poll_frame(
            mut self: Pin<&mut Self>,
            _: &mut Context<'_>,
        ) -> Poll<Option<Result<Frame<Bytes>, BoxError>>> {
            self.1 -= 1;
            Poll::Ready((self.1 > 0).then(|| Ok(Frame::data(self.0.clone()))))
        }
    }

    async fn is_read_whole(line: Vec<u8>, is_watch: bool) -> bool {
        let mut body = Limited::new(Repeated(line.into(), 80), is_watch);
        while let Some(frame) = std::future::poll_fn(|cx| Pin::new(&mut body).poll_frame(cx)).await {
            if frame.is_err() {
                return false;
            }
        }
        true
    }

    #[tokio::test]
    async fn only_a_watch_may_go_on_for_ever_and_only_in_lines() {
        assert!(is_read_whole(vec![b'\n'; 1 << 20], true).await);
        assert!(!is_read_whole(vec![b'\n'; 1 << 20], false).await);
        assert!(!is_read_whole(vec![b' '; 1 << 20], true).await);
    }
}
