//! Serves the webhook routes over TLS, and measures them.

use std::{
    io,
    net::TcpListener,
    sync::LazyLock,
    time::{Duration, Instant},
};

use axum::{
    Router,
    extract::{MatchedPath, Request},
    middleware::{self, Next},
    response::Response,
    routing::get,
};
use axum_server::Handle;
use prometheus::{CounterVec, Gauge, GaugeVec, HistogramVec};
use tokio_util::sync::CancellationToken;

use crate::{metrics, tls::Serving};

/// For the requests that are under way when the server stops.
const DRAIN: Duration = Duration::from_secs(2);

static REQUESTS: LazyLock<CounterVec> = LazyLock::new(|| {
    metrics::counter("controller_runtime_webhook_requests_total", "Webhook requests.", &["webhook", "code"])
});
static LATENCY: LazyLock<HistogramVec> = LazyLock::new(|| {
    metrics::histogram(
        "controller_runtime_webhook_latency_seconds",
        "Time to answer a webhook.",
        &["webhook"],
    )
});
static IN_FLIGHT: LazyLock<GaugeVec> = LazyLock::new(|| {
    metrics::gauge(
        "controller_runtime_webhook_requests_in_flight",
        "Webhook requests under way.",
        &["webhook"],
    )
});

/// Serves until `delay` after `stop`, since a Service routes to a pod for a while after it has gone.
pub(crate) async fn serve(
    listener: TcpListener,
    routes: Router,
    serving: Serving,
    stop: CancellationToken,
    delay: Duration,
) -> io::Result<()> {
    let routes = routes.route("/healthz", get(async || "ok")).route_layer(middleware::from_fn(measure));

    let handle = Handle::new();
    let server = serving.accept(listener)?.handle(handle.clone());
    let shut_down = async {
        stop.cancelled().await;
        tokio::time::sleep(delay).await;
        handle.graceful_shutdown(Some(DRAIN));
        std::future::pending().await
    };
    tokio::select! {
        result = server.serve(routes.into_make_service()) => result,
        never = shut_down => never,
    }
}

/// Counts down when dropped, which also happens when the caller hangs up.
struct InFlight(Gauge);

impl Drop for InFlight {
    fn drop(&mut self) {
        self.0.dec();
    }
}

async fn measure(route: MatchedPath, request: Request, next: Next) -> Response {
    let (route, started) = (route.as_str(), Instant::now());
    let in_flight = InFlight(IN_FLIGHT.with_label_values(&[route]));
    in_flight.0.inc();
    let response = next.run(request).await;
    LATENCY.with_label_values(&[route]).observe(started.elapsed().as_secs_f64());
    REQUESTS.with_label_values(&[route, response.status().as_str()]).inc();
    response
}
