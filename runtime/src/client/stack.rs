//! The HTTP stack under a client. kube's own has no TCP keepalive, User-Agent, metrics or fence.
//!
//! The operator's clusters get HTTP/1.1: hyper puts all HTTP/2 requests on one connection, where the
//! server's limit on streams would let our watches starve every other request. A remote cluster has
//! few watches, and there are thousands of those clusters, so each gets that one connection.

use std::{
    sync::{Arc, LazyLock},
    time::Duration,
};

use futures::{FutureExt, TryFutureExt};
use http::{HeaderValue, Request, Response, header::USER_AGENT};
use hyper_rustls::{FixedServerNameResolver, HttpsConnector};
use hyper_util::{
    client::legacy::{Client as HttpClient, connect::HttpConnector},
    rt::{TokioExecutor, TokioTimer},
};
use kube::{
    Client, Config,
    client::{Body, ClientBuilder, ConfigExt, retry::RetryPolicy},
};
use prometheus::CounterVec;
use tower::{BoxError, Service, ServiceBuilder, ServiceExt, service_fn};

use super::{
    ConfigError, Fence,
    fence::{Fenced, Guarded},
    limit::Limited,
};
use crate::{metrics, text::root_cause};

static REQUESTS: LazyLock<CounterVec> = LazyLock::new(|| {
    metrics::counter("rest_client_requests_total", "Requests to API servers.", &["code", "method", "host"])
});

const AGENT: &str = concat!("fleetwright/", env!("CARGO_PKG_VERSION"));
/// A connection keeps its buffer, which one page of a list would grow to 400 KiB. It also bounds a reply's headers.
const LARGEST_BUFFER: usize = 32 << 10;

/// Whose server a client talks to.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Peer {
    /// One that the operator named.
    Trusted,
    /// One of many, named in a Secret.
    Remote,
    /// The same, for one request that upgrades its connection, which only HTTP/1.1 can.
    Upgrading,
}

/// With a fence, writes pass only while it is open, and a busy server is retried a few times.
/// Without one, the caller decides both.
pub(super) fn build(config: &Config, fence: Option<Fence>, peer: Peer) -> Result<Client, ConfigError> {
    let failed = |error: BoxError| ConfigError::Client {
        server: config.cluster_url.to_string(),
        cause: root_cause(error.as_ref()),
    };
    let retries = if fence.is_some() { 3 } else { 0 };
    let retry = RetryPolicy::new(Duration::from_millis(100), Duration::from_secs(2), retries, true)
        .map_err(|error| failed(error.into()))?;
    let mut config = config.clone();
    config.default_retry = false;
    config.headers.push((USER_AGENT, HeaderValue::from_static(AGENT)));
    // An error only means that it is installed already.
    let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();

    let host = match (peer, config.cluster_url.authority()) {
        (Peer::Trusted, Some(authority)) => authority.to_string(),
        _ => "remote".to_owned(),
    };
    let namespace = config.default_namespace.clone();
    let client = if config.proxy_url.is_some() {
        proxied(config).map(|send| finish(guard(send, fence, host), retry, peer, namespace))
    } else {
        direct(&config, peer, fence.clone())
            .map(|send| finish(guard(send, fence, host), retry, peer, namespace))
    };
    client.map_err(failed)
}

type Transport<B> = tower::util::BoxCloneService<Request<Body>, Response<B>, BoxError>;

fn finish<B>(send: Transport<B>, retry: RetryPolicy, peer: Peer, namespace: String) -> Client
where
    B: hyper::body::Body<Data = bytes::Bytes, Error: Into<BoxError>> + Send + Unpin + 'static,
{
    let send = ServiceBuilder::new().retry(retry).service(send);
    if peer == Peer::Trusted {
        return Client::new(send, namespace);
    }
    let limited = service_fn(move |request: Request<Body>| {
        let asks_to_watch = request.uri().query().is_some_and(|query| query.contains("watch=true"));
        send.clone().oneshot(request).map_ok(move |response| {
            let is_watch = asks_to_watch && response.status().is_success();
            response.map(|body| Limited::new(body, is_watch))
        })
    });
    Client::new(limited, namespace)
}

fn proxied(config: Config) -> Result<Transport<Body>, BoxError> {
    // kube's own refusal would quote the URL, with its password.
    if !config.proxy_url.as_ref().is_some_and(|url| matches!(url.scheme_str(), Some("http" | "https"))) {
        return Err("the URL of its proxy must start with http:// or https://".into());
    }
    let client = ClientBuilder::try_from(config)?.build();
    Ok(Transport::new(service_fn(move |request| {
        let client = client.clone();
        async move { client.send(request).await.map_err(BoxError::from) }
    })))
}

fn direct(
    config: &Config,
    peer: Peer,
    fence: Option<Fence>,
) -> Result<Transport<hyper::body::Incoming>, BoxError> {
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    tcp.set_connect_timeout(Some(Duration::from_secs(10)));
    // A watch on a server that vanished is noticed within a minute.
    tcp.set_keepalive(Some(Duration::from_secs(30)));
    tcp.set_keepalive_interval(Some(Duration::from_secs(10)));
    tcp.set_keepalive_retries(Some(3));
    let mut builder = HttpClient::builder(TokioExecutor::new());
    builder.http1_max_buf_size(LARGEST_BUFFER);
    let connector = match peer {
        Peer::Trusted => config.rustls_https_connector_with_connector(tcp)?,
        Peer::Remote => {
            // The pool would take a connection that carries only watches for idle, and open a second.
            builder.pool_idle_timeout(None).pool_max_idle_per_host(2);
            offering(&["h2", "http/1.1"], config, tcp)?
        }
        Peer::Upgrading => offering(&["http/1.1"], config, tcp)?,
    };
    let http = builder.pool_timer(TokioTimer::new()).build::<_, Guarded>(connector);
    let service = ServiceBuilder::new()
        .layer(config.base_uri_layer())
        .option_layer(config.auth_layer()?)
        .layer(config.extra_headers_layer()?)
        .map_err(BoxError::from)
        .map_request(move |request| Guarded::wrap(request, fence.as_ref()))
        .service(http);
    Ok(Transport::new(service))
}

/// kube's connector offers only HTTP/1.1.
fn offering(
    protocols: &[&str],
    config: &Config,
    tcp: HttpConnector,
) -> Result<HttpsConnector<HttpConnector>, BoxError> {
    let mut tls = config.rustls_client_config()?;
    tls.alpn_protocols = protocols.iter().map(|name| name.as_bytes().to_vec()).collect();
    // It connects seldom, and the table of sessions would take more memory than the connection.
    tls.resumption = rustls::client::Resumption::disabled();
    Ok(match config.tls_server_name.clone() {
        Some(name) => {
            HttpsConnector::new(tcp, tls, true, Arc::new(FixedServerNameResolver::new(name.try_into()?)))
        }
        None => (tcp, tls).into(),
    })
}

/// Refuses writes while the fence is closed, and counts what is sent.
fn guard<S, B>(send: S, fence: Option<Fence>, host: String) -> Transport<B>
where
    S: Service<Request<Body>, Response = Response<B>, Error = BoxError, Future: Send>
        + Clone
        + Send
        + 'static,
    B: Send + 'static,
{
    let host: Arc<str> = host.into();
    Transport::new(service_fn(move |request: Request<Body>| {
        let (send, fence, host) = (send.clone(), fence.clone(), host.clone());
        async move {
            let method = request.method().clone();
            if fence.is_some_and(|fence| !fence.admits(&request)) {
                return Err(Fenced.into());
            }
            let result = send.oneshot(request).await;
            let status = result.as_ref().ok().map(Response::status);
            let code = status.as_ref().map_or("<error>", http::StatusCode::as_str);
            REQUESTS.with_label_values(&[code, method.as_str(), &host]).inc();
            result
        }
        .boxed()
    }))
}

#[cfg(test)]
mod tests {
    use tokio::{io::AsyncReadExt, net::TcpListener};

    use super::*;
    use crate::client::ApiError;

    #[tokio::test]
    async fn a_write_that_was_admitted_before_the_fence_closed_is_not_sent_after_it() {
        let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
        let server = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let config = Config::new(format!("http://{}", server.local_addr().unwrap()).parse().unwrap());
        let behind_the_guard = direct(&config, Peer::Trusted, Some(Fence::default())).unwrap();
        let write = Request::patch("/api/v1/nodes/a").body(Body::from(b"{}".to_vec())).unwrap();
        let listen = async { server.accept().await.unwrap().0.read(&mut [0; 1]).await.unwrap() };
        let (heard, sent) = tokio::join!(listen, behind_the_guard.oneshot(write));
        assert_eq!(heard, 0);
        assert!(matches!(kube::Error::Service(sent.unwrap_err()).into(), ApiError::NotLeader));
    }
}
