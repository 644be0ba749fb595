//! A kubelet that does nothing but relay port-forwards over WebSocket to the etcd members.

use std::collections::HashMap;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result};
use futures::{SinkExt, StreamExt};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::oneshot;
use tokio_rustls::TlsAcceptor;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::handshake::server::{Callback, ErrorResponse, Request, Response};
use tokio_tungstenite::tungstenite::http::{HeaderValue, StatusCode, header::SEC_WEBSOCKET_PROTOCOL};

use super::lock;
use crate::pki::Issued;

const PROTOCOL: &str = "v4.channel.k8s.io";
const ETCD_PORT: u16 = 2379;
const DATA: u8 = 0;
const ERRORS: u8 = 1;

/// Where each Node's member listens.
type Routes = Arc<Mutex<HashMap<String, SocketAddr>>>;

/// Serves all the Nodes of one cluster, until it is dropped.
pub(super) struct Kubelet {
    pub(super) port: u16,
    routes: Routes,
    _running: oneshot::Sender<()>,
}

impl Kubelet {
    pub(super) fn start(serving: &Issued) -> Result<Self> {
        let config = serving.server_config()?;
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let listener = std::net::TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        listener.set_nonblocking(true)?;
        let (running, stopped) = oneshot::channel();
        let kubelet =
            Self { port: listener.local_addr()?.port(), routes: Routes::default(), _running: running };
        runtime.spawn(serve(listener, TlsAcceptor::from(Arc::new(config)), kubelet.routes.clone()));
        std::thread::spawn(move || runtime.block_on(stopped));
        Ok(kubelet)
    }

    pub(super) fn route(&self, node: &str, member: SocketAddr) {
        lock(&self.routes).insert(node.into(), member);
    }

    pub(super) fn forget(&self, node: &str) {
        lock(&self.routes).remove(node);
    }
}

async fn serve(listener: std::net::TcpListener, tls: TlsAcceptor, routes: Routes) -> Result<()> {
    let listener = TcpListener::from_std(listener)?;
    loop {
        let (connection, _) = listener.accept().await?;
        tokio::spawn(relay(connection, tls.clone(), routes.clone()));
    }
}

struct Handshake<'a> {
    routes: &'a Routes,
    member: &'a mut Option<SocketAddr>,
}

impl Callback for Handshake<'_> {
    fn on_request(self, request: &Request, mut response: Response) -> Result<Response, ErrorResponse> {
        let offers = request.headers().get_all(SEC_WEBSOCKET_PROTOCOL).iter();
        let mut protocols = offers.flat_map(|offer| offer.to_str().unwrap_or_default().split(','));
        let is_understood = protocols.any(|protocol| protocol.trim() == PROTOCOL)
            && request.uri().query() == Some(&format!("port={ETCD_PORT}"));
        let node = request.uri().path().strip_prefix("/portForward/kube-system/etcd-");
        *self.member = node.filter(|_| is_understood).and_then(|node| lock(self.routes).get(node).copied());
        if self.member.is_none() {
            let mut refusal =
                ErrorResponse::new(Some(format!("the kubelet does not serve {}", request.uri())));
            *refusal.status_mut() = StatusCode::NOT_FOUND;
            return Err(refusal);
        }
        response.headers_mut().insert(SEC_WEBSOCKET_PROTOCOL, HeaderValue::from_static(PROTOCOL));
        Ok(response)
    }
}

async fn relay(connection: TcpStream, tls: TlsAcceptor, routes: Routes) -> Result<()> {
    connection.set_nodelay(true)?;
    let mut member = None;
    let handshake = Handshake { routes: &routes, member: &mut member };
    let mut socket = tokio_tungstenite::accept_hdr_async(tls.accept(connection).await?, handshake).await?;
    let frame = |channel: u8, bytes: &[u8]| Message::binary([&[channel], bytes].concat());
    // Each channel opens with the number of its port.
    for channel in [DATA, ERRORS] {
        socket.send(frame(channel, &ETCD_PORT.to_le_bytes())).await?;
    }
    let mut etcd = match TcpStream::connect(member.context("no route")?).await {
        Ok(etcd) => etcd,
        Err(error) => {
            let complaint = format!("error forwarding port {ETCD_PORT} to pod: {error}");
            socket.send(frame(ERRORS, complaint.as_bytes())).await?;
            return Ok(socket.close(None).await?);
        }
    };
    etcd.set_nodelay(true)?;
    let mut buffer = vec![0; 16 * 1024];
    loop {
        tokio::select! {
            read = etcd.read(&mut buffer) => match read.unwrap_or(0) {
                0 => return Ok(socket.close(None).await?),
                length => socket.send(frame(DATA, &buffer[..length])).await?,
            },
            message = socket.next() => match message.transpose()? {
                Some(Message::Binary(bytes)) if bytes.first() == Some(&DATA) => etcd.write_all(&bytes[1..]).await?,
                Some(_) => {}
                None => return Ok(()),
            },
        }
    }
}
