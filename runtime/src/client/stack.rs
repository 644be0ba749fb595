//! The HTTP stack under a client. kube's own has no TCP keepalive, User-Agent, metrics or fence.
//!
//! It stays on HTTP/1.1: hyper puts all HTTP/2 requests on one connection, where the server's
//! limit on streams would let our watches starve every other request.

use std::{sync::LazyLock, time::Duration};

use futures::FutureExt;
use http::{HeaderValue, Method, Request, Response, header::USER_AGENT};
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

use super::{ConfigError, Fence, fence::Fenced};
use crate::{metrics, text::root_cause};

static REQUESTS: LazyLock<CounterVec> = LazyLock::new(|| {
    metrics::counter("rest_client_requests_total", "Requests to API servers.", &["code", "method", "host"])
});

const AGENT: &str = concat!("fleetwright/", env!("CARGO_PKG_VERSION"));

/// With a fence, writes pass only while it is open, and a busy server is retried a few times.
/// Without one, the caller decides both.
pub(super) fn build(config: &Config, fence: Option<Fence>) -> Result<Client, ConfigError> {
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

    let host = config.cluster_url.authority().map(ToString::to_string).unwrap_or_default();
    let namespace = config.default_namespace.clone();
    let client = if config.proxy_url.is_some() {
        ClientBuilder::try_from(config).map(|builder| {
            let proxied = builder.build();
            let send = service_fn(move |request| {
                let proxied = proxied.clone();
                async move { proxied.send(request).await.map_err(BoxError::from) }
            });
            Client::new(ServiceBuilder::new().retry(retry).service(guard(send, fence, host)), namespace)
        })
    } else {
        direct(&config).map(|send| {
            Client::new(ServiceBuilder::new().retry(retry).service(guard(send, fence, host)), namespace)
        })
    };
    client.map_err(|error| failed(error.into()))
}

type Transport<B> = tower::util::BoxCloneService<Request<Body>, Response<B>, BoxError>;

fn direct(config: &Config) -> kube::Result<Transport<hyper::body::Incoming>> {
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    tcp.set_connect_timeout(Some(Duration::from_secs(10)));
    // A watch on a server that vanished is noticed within a minute.
    tcp.set_keepalive(Some(Duration::from_secs(30)));
    tcp.set_keepalive_interval(Some(Duration::from_secs(10)));
    tcp.set_keepalive_retries(Some(3));
    let http = HttpClient::builder(TokioExecutor::new())
        .pool_timer(TokioTimer::new())
        .build::<_, Body>(config.rustls_https_connector_with_connector(tcp)?);
    let service = ServiceBuilder::new()
        .layer(config.base_uri_layer())
        .option_layer(config.auth_layer()?)
        .layer(config.extra_headers_layer()?)
        .map_err(BoxError::from)
        .service(http);
    Ok(Transport::new(service))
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
    let host: std::sync::Arc<str> = host.into();
    Transport::new(service_fn(move |request: Request<Body>| {
        let (send, fence, host) = (send.clone(), fence.clone(), host.clone());
        async move {
            let method = request.method().clone();
            if method != Method::GET && fence.is_some_and(|fence| !fence.is_open()) {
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
