//! A proxy before real API servers that reads each request, and mistreats those that it is told to.
//!
//! It ends TLS, so its clients must log in with a token.

mod call;
mod watches;

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::{Result, bail};
use axum::body::Body;
use axum::http::{Request, Response, header};
use axum::response::IntoResponse;
pub use call::Call;
use hyper::body::Incoming;
use hyper::service::service_fn;
use hyper_rustls::{HttpsConnector, HttpsConnectorBuilder};
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::{TokioExecutor, TokioIo};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use tokio::net::TcpListener;
use tokio::sync::{broadcast, watch};
use tokio::time::{Instant, sleep};
use tokio_rustls::TlsAcceptor;
use watches::Trouble;

use crate::ControlPlane;
use crate::client::JSON;
use crate::front::failure;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Treatment {
    Pass,
    /// Answers with this code in the server's place.
    Refuse(u16),
    /// Says nothing for that long, then closes the connection. The server never hears of the request.
    Swallow(Duration),
    /// Lets the server act, says nothing for that long, then closes the connection.
    LoseReply(Duration),
    /// Lets the server act, and answers that much later.
    DelayReply(Duration),
    /// Passes, while the watches of half of the paths, chosen by the number, stand still for that long.
    LagWatches(Duration, u64),
    /// Passes, while all watches stand still for that long, and then end with 410.
    ExpireWatches(Duration),
}

type Judge = Box<dyn Fn(&Call) -> Treatment + Send + Sync>;

struct Shared {
    judge: Judge,
    record: Mutex<Record>,
    trouble: watch::Sender<Trouble>,
    /// Names the entrance whose connections are to close.
    severing: broadcast::Sender<&'static str>,
}

#[derive(Default)]
struct Record {
    calls: Vec<Call>,
    unanswered: usize,
}

pub struct FaultProxy {
    shared: Arc<Shared>,
    runtime: tokio::runtime::Runtime,
}

struct Entrance {
    name: &'static str,
    server: SocketAddr,
    client: Client<HttpsConnector<HttpConnector>, Body>,
    shared: Arc<Shared>,
}

impl FaultProxy {
    pub fn start(judge: impl Fn(&Call) -> Treatment + Send + Sync + 'static) -> Result<Self> {
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
        let (trouble, severing) = (watch::Sender::default(), broadcast::Sender::new(64));
        let shared = Shared { judge: Box::new(judge), record: Mutex::default(), trouble, severing };
        Ok(Self { shared: Arc::new(shared), runtime })
    }

    /// A new address for `cluster`. Its audit log shows `name` at the end of each User-Agent.
    pub fn entrance(&self, name: &'static str, cluster: &ControlPlane) -> Result<SocketAddr> {
        let acceptor = TlsAcceptor::from(Arc::new(cluster.authority().issue_server()?.server_config()?));
        let (server, client) = (cluster.admin().server, client_of(cluster)?);
        let entrance = Arc::new(Entrance { name, server, client, shared: self.shared.clone() });
        let listener = self.runtime.block_on(TcpListener::bind((Ipv4Addr::LOCALHOST, 0)))?;
        let address = listener.local_addr()?;
        self.runtime.spawn(async move {
            while let Ok((socket, _)) = listener.accept().await {
                tokio::spawn(entrance.clone().serve(socket, acceptor.clone()));
            }
        });
        Ok(address)
    }

    /// Closes the connections that an entrance has now.
    pub fn sever(&self, entrance: &'static str) {
        let _ = self.shared.severing.send(entrance);
    }

    /// How many calls have come.
    pub fn mark(&self) -> usize {
        self.shared.record().calls.len()
    }

    pub fn calls(&self, mark: usize) -> Vec<Call> {
        self.shared.record().calls[mark..].to_vec()
    }

    /// Whether the servers have answered all that was passed on to them.
    pub fn is_answered(&self) -> bool {
        self.shared.record().unanswered == 0
    }
}

impl Shared {
    fn record(&self) -> MutexGuard<'_, Record> {
        self.record.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Entrance {
    async fn serve(self: Arc<Self>, socket: tokio::net::TcpStream, acceptor: TlsAcceptor) -> Result<()> {
        let mut severing = self.shared.severing.subscribe();
        socket.set_nodelay(true)?;
        let stream = TokioIo::new(acceptor.accept(socket).await?);
        let service = service_fn(|request| self.clone().answer(request));
        tokio::select! {
            served = hyper::server::conn::http1::Builder::new().serve_connection(stream, service) => served?,
            () = async { while severing.recv().await.is_ok_and(|name| name != self.name) {} } => {}
        }
        Ok(())
    }

    /// An error closes the connection without a word.
    async fn answer(self: Arc<Self>, request: Request<Incoming>) -> Result<Response<Body>> {
        let (head, body) = request.into_parts();
        let body = axum::body::to_bytes(Body::new(body), usize::MAX).await?;
        let call = Call {
            entrance: self.name,
            method: head.method.to_string(),
            path: head.uri.path().into(),
            query: head.uri.query().unwrap_or_default().into(),
            code: None,
        };
        let (treatment, index) = self.admit(&call);
        match treatment {
            Treatment::Refuse(code) => {
                let (code, status) = failure(code, "injected fault");
                return Ok((code, [(header::CONTENT_TYPE, JSON)], status).into_response());
            }
            Treatment::Swallow(silence) => {
                sleep(silence).await;
                bail!("swallowed");
            }
            Treatment::LagWatches(lag, half) => self.hold_watches(lag, Some(half), 0),
            Treatment::ExpireWatches(lag) => self.hold_watches(lag, None, 1),
            Treatment::Pass | Treatment::LoseReply(_) | Treatment::DelayReply(_) => {}
        }
        // In a task of its own, so that the request goes through even if its sender dies.
        let response =
            tokio::spawn(self.clone().forward(Request::from_parts(head, body.into()), index)).await??;
        match treatment {
            Treatment::LoseReply(silence) => {
                sleep(silence).await;
                bail!("lost");
            }
            Treatment::DelayReply(delay) => sleep(delay).await,
            _ => {}
        }
        if call.is_watch() && response.status().is_success() {
            let trouble = self.shared.trouble.subscribe();
            return Ok(response.map(|events| watches::relay(events, call.path, trouble)));
        }
        Ok(response)
    }

    /// In one step, so that whoever hears from the judge finds the call recorded.
    fn admit(&self, call: &Call) -> (Treatment, usize) {
        let mut record = self.shared.record();
        let treatment = (self.shared.judge)(call);
        record.unanswered += usize::from(!matches!(treatment, Treatment::Refuse(_) | Treatment::Swallow(_)));
        record.calls.push(call.clone());
        (treatment, record.calls.len() - 1)
    }

    fn hold_watches(&self, lag: Duration, half: Option<u64>, expiries: u64) {
        self.shared.trouble.send_modify(|trouble| {
            let expiries = trouble.expiries + expiries;
            *trouble = Trouble { held_until: Some(Instant::now() + lag), half, expiries };
        });
    }

    async fn forward(self: Arc<Self>, request: Request<Body>, index: usize) -> Result<Response<Body>> {
        let response = self.send(request).await;
        let mut record = self.shared.record();
        record.unanswered -= 1;
        record.calls[index].code = response.as_ref().ok().map(|response| response.status().as_u16());
        response
    }

    async fn send(&self, mut request: Request<Body>) -> Result<Response<Body>> {
        *request.uri_mut() = format!("https://{}{}", self.server, request.uri()).parse()?;
        let agent = request.headers().get(header::USER_AGENT).and_then(|agent| agent.to_str().ok());
        let agent = format!("{} {}", agent.unwrap_or_default(), self.name);
        request.headers_mut().insert(header::USER_AGENT, agent.parse()?);
        Ok(self.client.request(request).await?.map(Body::new))
    }
}

fn client_of(cluster: &ControlPlane) -> Result<Client<HttpsConnector<HttpConnector>, Body>> {
    let mut roots = rustls::RootCertStore::empty();
    roots.add(CertificateDer::from_pem_slice(cluster.authority().pem().as_bytes())?)?;
    let tls =
        rustls::ClientConfig::builder_with_provider(rustls::crypto::aws_lc_rs::default_provider().into())
            .with_safe_default_protocol_versions()?
            .with_root_certificates(roots)
            .with_no_client_auth();
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    let connector =
        HttpsConnectorBuilder::new().with_tls_config(tls).https_only().enable_http1().wrap_connector(tcp);
    Ok(Client::builder(TokioExecutor::new()).build(connector))
}
