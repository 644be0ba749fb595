//! A gateway before a real API server, for the few answers that a real one cannot be made to give.

use std::collections::HashMap;
use std::io::{self, Read};
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::Result;
use axum::Router;
use axum::body::{Body, Bytes};
use axum::http::{StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use axum_server::tls_rustls::RustlsConfig;
use futures::channel::{mpsc, oneshot};
use futures::{StreamExt, stream};
use serde_json::{Value, json};

use crate::client::{Client, JSON};
use crate::pki::Authority;

#[derive(Clone)]
enum Answer {
    Fixed(StatusCode, Bytes),
    Unfinished,
}

/// Passes every request on as a GET by one user, except for the paths that it was told to answer.
pub struct Front {
    address: SocketAddr,
    answers: Arc<Mutex<HashMap<String, Answer>>>,
    _runtime: tokio::runtime::Runtime,
}

impl Front {
    pub fn start(authority: &Authority, upstream: Client) -> Result<Self> {
        let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
        let serving = authority.issue_server()?;
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
        let tls = runtime.block_on(RustlsConfig::from_pem(serving.certificate.into(), serving.key.into()))?;
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        listener.set_nonblocking(true)?;
        let front = Self { address: listener.local_addr()?, answers: Arc::default(), _runtime: runtime };

        let answers = front.answers.clone();
        let router = Router::new().fallback(async move |uri: Uri| {
            let path = uri.path().trim_end_matches('/');
            let answer = answers.lock().unwrap_or_else(PoisonError::into_inner).get(path).cloned();
            match answer {
                Some(Answer::Fixed(code, body)) => respond(code, body.into()),
                Some(Answer::Unfinished) => {
                    let beginning = stream::iter([io::Result::Ok("{")]);
                    respond(StatusCode::OK, Body::from_stream(beginning.chain(stream::pending())))
                }
                None => relay(upstream, uri).await,
            }
        });
        let server = front._runtime.block_on(async { axum_server::from_tcp_rustls(listener, tls) })?;
        front._runtime.spawn(server.serve(router.into_make_service()));
        Ok(front)
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    pub fn answer(&self, path: &str, body: impl Into<Bytes>) {
        self.answers().insert(path.into(), Answer::Fixed(StatusCode::OK, body.into()));
    }

    pub fn fail(&self, path: &str, code: u16, message: &str) {
        let (code, body) = failure(code, message);
        self.answers().insert(path.into(), Answer::Fixed(code, body));
    }

    /// Answers to `path` begin, but never end.
    pub fn stall(&self, path: &str) {
        self.answers().insert(path.into(), Answer::Unfinished);
    }

    pub fn restore(&self) {
        self.answers().clear();
    }

    fn answers(&self) -> MutexGuard<'_, HashMap<String, Answer>> {
        self.answers.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn respond(code: StatusCode, body: Body) -> Response {
    (code, [(header::CONTENT_TYPE, JSON)], body).into_response()
}

pub(crate) fn failure(code: u16, message: &str) -> (StatusCode, Bytes) {
    let code = StatusCode::from_u16(code).unwrap_or(StatusCode::BAD_GATEWAY);
    let status = json!({
        "apiVersion": "v1",
        "kind": "Status",
        "status": "Failure",
        "code": code.as_u16(),
        "reason": code.canonical_reason().unwrap_or_default().replace(' ', ""),
        "message": message,
    });
    (code, status.to_string().into())
}

async fn relay(upstream: Client, uri: Uri) -> Response {
    let (begin, begun) = oneshot::channel();
    // Not on the runtime, whose end would wait for a watch.
    std::thread::spawn(move || {
        let path = uri.path_and_query().map_or("/", |path| path.as_str());
        let mut body = match upstream.send("GET", path, JSON, &Value::Null) {
            Ok(body) => body.into_reader(),
            Err(error) => {
                let (code, body) = failure(error.code, &error.message);
                return drop(begin.send(respond(code, body.into())));
            }
        };
        let (sender, chunks) = mpsc::unbounded();
        drop(begin.send(respond(StatusCode::OK, Body::from_stream(chunks))));
        let mut buffer = [0; 16 * 1024];
        while let Ok(length @ 1..) = body.read(&mut buffer)
            && sender.unbounded_send(io::Result::Ok(buffer[..length].to_vec())).is_ok()
        {}
    });
    begun.await.unwrap_or_else(|_| StatusCode::BAD_GATEWAY.into_response())
}
