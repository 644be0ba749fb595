//! A TCP connection to a pod, through the API server and the kubelet.
//!
//! kube's own takes a task, a 128 KiB read buffer and a 1 MiB pipe for each connection, and we keep
//! hundreds. In `v4.channel.k8s.io` each WebSocket message starts with its channel: 0 for data and
//! 1 for an error. The server opens both channels with the two bytes of the port's number.

use std::{
    io,
    pin::Pin,
    task::{Context, Poll, ready},
};

use bytes::{Buf, Bytes};
use futures::{SinkExt, StreamExt};
use http::{HeaderMap, Request, Response, StatusCode, header};
use hyper::upgrade::Upgraded;
use hyper_util::rt::TokioIo;
use kube::{Config, client::Body, core::Status};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio_tungstenite::{
    WebSocketStream,
    tungstenite::{
        Message,
        handshake::{client::generate_key, derive_accept_key},
        protocol::{Role, WebSocketConfig},
    },
};

use super::{ApiError, Peer, Resource, rest::requests, stack};
use crate::{
    Key,
    text::{one_line, root_cause},
};

const PROTOCOL: &str = "v4.channel.k8s.io";
const DATA: u8 = 0;
const ERROR: u8 = 1;
const READ_BUFFER: usize = 2048;
const LARGEST_MESSAGE: usize = 1 << 20;

/// What the container runtime says of a failure is the error of a read.
pub struct Forwarded<S = TokioIo<Upgraded>> {
    socket: WebSocketStream<S>,
    unread: Bytes,
    /// By channel, how much of the port's number is still to come.
    prefix: [usize; 2],
}

impl Forwarded {
    pub(crate) async fn open(config: &Config, pod: &Key, port: u16) -> Result<Self, ApiError> {
        let client =
            stack::build(config, None, Peer::Upgrading).map_err(|it| ApiError::Invalid(it.to_string()))?;
        let pods = requests(&Resource::pods(), pod)?;
        let (target, key) = (pods.get_subresource("portforward", pod.name())?, generate_key());
        let request = Request::get(format!("{}?ports={port}", target.uri().path()))
            .header(header::CONNECTION, "Upgrade")
            .header(header::UPGRADE, "websocket")
            .header(header::SEC_WEBSOCKET_VERSION, "13")
            .header(header::SEC_WEBSOCKET_PROTOCOL, PROTOCOL)
            .header(header::SEC_WEBSOCKET_KEY, &key)
            .body(Body::empty())
            .map_err(|error| ApiError::Invalid(error.to_string()))?;
        let response = client.send(request).await?;
        if response.status() != StatusCode::SWITCHING_PROTOCOLS {
            return Err(refusal(response).await);
        }
        if !accepts(response.headers(), &key) {
            return Err(ApiError::Invalid(format!("the answer is not a WebSocket that speaks {PROTOCOL}")));
        }
        let upgraded = hyper::upgrade::on(response).await;
        Ok(Self::over(TokioIo::new(upgraded.map_err(|it| ApiError::Unreachable(root_cause(&it)))?)).await)
    }
}

fn accepts(headers: &HeaderMap, key: &str) -> bool {
    let has = |name, value: &str| headers.get(name).is_some_and(|found| found == value);
    has(header::SEC_WEBSOCKET_ACCEPT, &derive_accept_key(key.as_bytes()))
        && has(header::SEC_WEBSOCKET_PROTOCOL, PROTOCOL)
}

/// The API server refuses with a Status, the kubelet with plain text.
async fn refusal(response: Response<Body>) -> ApiError {
    let code = response.status();
    let body = response.into_body().collect_bytes().await.unwrap_or_default();
    let status = serde_json::from_slice::<Status>(&body).ok().filter(|status| !status.message.is_empty());
    let status = status.unwrap_or_else(|| {
        let text = one_line(String::from_utf8_lossy(&body).trim(), 300);
        Status::failure(format!("{code} {text}").trim_end(), "")
    });
    ApiError::Refused(Box::new(status.with_code(code.as_u16())))
}

impl<S: AsyncRead + AsyncWrite + Unpin> Forwarded<S> {
    pub(crate) async fn over(stream: S) -> Self {
        let config = WebSocketConfig::default()
            .read_buffer_size(READ_BUFFER)
            .write_buffer_size(0)
            .max_frame_size(Some(LARGEST_MESSAGE))
            .max_message_size(Some(LARGEST_MESSAGE));
        let socket = WebSocketStream::from_raw_socket(stream, Role::Client, Some(config)).await;
        Self { socket, unread: Bytes::new(), prefix: [2; 2] }
    }

    fn receive(&mut self, mut message: Bytes) -> io::Result<()> {
        let Ok(channel) = message.try_get_u8() else { return Ok(()) };
        let Some(prefix) = self.prefix.get_mut(usize::from(channel)) else { return Ok(()) };
        let skipped = message.len().min(*prefix);
        *prefix -= skipped;
        message.advance(skipped);
        match channel {
            _ if message.is_empty() => {}
            ERROR => return Err(io::Error::other(one_line(&String::from_utf8_lossy(&message), 500))),
            _ => self.unread = message,
        }
        Ok(())
    }
}

impl<S: AsyncRead + AsyncWrite + Unpin> AsyncRead for Forwarded<S> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        while self.unread.is_empty() {
            match ready!(self.socket.poll_next_unpin(cx)).transpose().map_err(io::Error::other)? {
                Some(Message::Binary(message)) => self.receive(message)?,
                Some(Message::Close(_)) | None => return Poll::Ready(Ok(())),
                Some(_) => {}
            }
        }
        let length = self.unread.len().min(buffer.remaining());
        buffer.put_slice(&self.unread.split_to(length));
        Poll::Ready(Ok(()))
    }
}

impl<S: AsyncRead + AsyncWrite + Unpin> AsyncWrite for Forwarded<S> {
    fn poll_write(self: Pin<&mut Self>, cx: &mut Context<'_>, data: &[u8]) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(cx, &[io::IoSlice::new(data)])
    }

    /// Several TLS records then travel as one message.
    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        parts: &[io::IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        ready!(self.socket.poll_ready_unpin(cx)).map_err(io::Error::other)?;
        let mut message = vec![DATA];
        for part in parts {
            message.extend_from_slice(&part[..part.len().min(LARGEST_MESSAGE - message.len())]);
        }
        let length = message.len() - 1;
        self.socket.start_send_unpin(Message::binary(message)).map_err(io::Error::other)?;
        Poll::Ready(Ok(length))
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.socket.poll_flush_unpin(cx).map_err(io::Error::other)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.socket.poll_close_unpin(cx).map_err(io::Error::other)
    }
}

#[cfg(test)]
mod tests {
    use tokio::io::{AsyncReadExt, AsyncWriteExt, DuplexStream, duplex};

    use super::*;

    async fn after(messages: &[&[u8]]) -> (Forwarded<DuplexStream>, WebSocketStream<DuplexStream>) {
        let (ours, theirs) = duplex(1 << 16);
        let mut kubelet = WebSocketStream::from_raw_socket(theirs, Role::Server, None).await;
        for message in messages {
            kubelet.send(Message::binary(message.to_vec())).await.unwrap();
        }
        (Forwarded::over(ours).await, kubelet)
    }

    #[tokio::test]
    async fn only_the_data_after_the_ports_number_is_read() {
        let long = [&[DATA][..], &[b'x'; 3 * READ_BUFFER]].concat();
        let (mut forwarded, mut kubelet) =
            after(&[b"", b"\0\x4b", b"\x01\x4b\x09", b"\0\x09ab", b"\0", b"\x07other", &long]).await;
        kubelet.close(None).await.unwrap();
        let mut read = String::new();
        forwarded.read_to_string(&mut read).await.unwrap();
        assert_eq!(read, format!("ab{}", "x".repeat(3 * READ_BUFFER)));
    }

    #[tokio::test]
    async fn what_is_written_goes_to_the_data_channel() {
        let (mut forwarded, mut kubelet) = after(&[]).await;
        forwarded.write_all(b"hello").await.unwrap();
        forwarded.flush().await.unwrap();
        assert_eq!(kubelet.next().await.unwrap().unwrap(), Message::binary(&b"\0hello"[..]));
    }

    #[tokio::test]
    async fn the_error_channel_fails_the_read() {
        let (mut forwarded, _kubelet) = after(&[b"\0\x4b\x09", b"\x01\x4b\x09", b"\x01not\nlistening"]).await;
        assert_eq!(forwarded.read_u8().await.unwrap_err().to_string(), "not listening");
    }
}
