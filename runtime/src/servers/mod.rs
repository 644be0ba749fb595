//! The servers for metrics and probes.

mod guard;
mod probes;
mod rulings;

use std::{
    io,
    net::{Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener},
    sync::Arc,
};

use axum::{Router, extract::State, http::header::CONTENT_TYPE, routing::get};
pub(crate) use guard::guarded;
pub(crate) use probes::Probes;

use crate::{controller::Status, manager::StartError, metrics, options::BindAddress};

/// Opens the port of one server, so that a taken one fails the start rather than a task.
pub(crate) fn listen(
    server: &'static str,
    flag: &'static str,
    address: BindAddress,
) -> Result<Option<TcpListener>, StartError> {
    let (shown, bound) = match address {
        BindAddress::Off => return Ok(None),
        BindAddress::Socket(socket) => (socket.to_string(), TcpListener::bind(socket)),
        BindAddress::Port(port) => (format!(":{port}"), bind_everywhere(port)),
    };
    let ready = bound.and_then(|listener| listener.set_nonblocking(true).map(|()| listener));
    ready.map(Some).map_err(|cause| StartError::Listen { server, flag, address: shown, cause })
}

fn bind_everywhere(port: u16) -> io::Result<TcpListener> {
    match TcpListener::bind((Ipv6Addr::UNSPECIFIED, port)) {
        // The host has no IPv6.
        Err(error) if error.kind() != io::ErrorKind::AddrInUse => {
            TcpListener::bind((Ipv4Addr::UNSPECIFIED, port))
        }
        result => result,
    }
}

pub(crate) fn announce(server: &str, listener: &TcpListener) {
    let address = listener.local_addr().as_ref().map(SocketAddr::to_string).unwrap_or_default();
    tracing::info!(server, address, "listening");
}

pub(crate) async fn serve(server: &str, listener: TcpListener, routes: Router) -> io::Result<()> {
    announce(server, &listener);
    axum_server::from_tcp(listener)?.serve(routes.into_make_service()).await
}

pub(crate) fn metrics_routes(controllers: &[(&'static str, Arc<Status>)]) -> Router {
    let scrape = async |State(controllers): State<Arc<[_]>>| {
        ([(CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], metrics::render(&controllers))
    };
    Router::new().route("/metrics", get(scrape)).with_state(Arc::from(controllers))
}
