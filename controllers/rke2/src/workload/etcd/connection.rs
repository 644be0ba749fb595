//! gRPC to one member, over TLS, through a port-forward to its pod.
//!
//! A broken connection shows as any of several errors, by chance. They all get one text, so that
//! no status is rewritten while nothing changes, and the detail goes to the debug log.

use std::{error::Error, sync::Arc};

use fleetwright_runtime::{
    Key,
    cluster::Cluster,
    text::{one_line, root_cause},
};
use http::{Uri, uri::PathAndQuery};
use hyper::client::conn::http2::{self, SendRequest};
use hyper_util::rt::{TokioExecutor, TokioIo};
use prost::Message;
use rustls::{CertificateError, ClientConfig, RootCertStore, client::Resumption, pki_types::ServerName};
use tokio_rustls::TlsConnector;
use tokio_util::task::AbortOnDropHandle;
use tonic::{Code, body::Body, client::Grpc};
use tonic_prost::ProstCodec;

use crate::pki::EtcdAuthority;

const PORT: u16 = 2379;
const LARGEST_ANSWER: usize = 64 << 10;
const CLOSED: &str =
    "the connection is refused or closed; check that etcd runs there, and has the cluster's etcd CA";

pub(super) fn tls(authority: &EtcdAuthority) -> Result<TlsConnector, String> {
    let credentials = authority.credentials()?;
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(credentials.roots);
    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let config = ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
    let config = config.and_then(|it| {
        it.with_root_certificates(roots).with_client_auth_cert(vec![credentials.certificate], credentials.key)
    });
    let mut config = config.map_err(|error| error.to_string())?;
    config.alpn_protocols = vec![b"h2".to_vec()];
    config.resumption = Resumption::disabled();
    Ok(Arc::new(config).into())
}

pub(super) struct Connection {
    sender: SendRequest<Body>,
    _task: AbortOnDropHandle<Result<(), hyper::Error>>,
}

pub(super) struct Failure {
    pub(super) cause: String,
    pub(super) is_not_found: bool,
}

impl Connection {
    pub(super) async fn open(cluster: &Cluster, tls: &TlsConnector, node: &str) -> Result<Self, String> {
        let pod = Key::new("kube-system", &format!("etcd-{node}"));
        let forwarded = cluster.port_forward(&pod, PORT).await;
        let forwarded = forwarded.map_err(|error| format!("the port-forward fails: {error}"))?;
        let name = ServerName::try_from("localhost").map_err(|error| error.to_string())?;
        let secured = tls.connect(name, forwarded).await.map_err(|error| {
            match error.get_ref().and_then(|inner| inner.downcast_ref()) {
                Some(rustls::Error::InvalidCertificate(flaw)) => distrusted(flaw).to_owned(),
                _ => closed(&error),
            }
        })?;
        let greeted = http2::handshake(TokioExecutor::new(), TokioIo::new(secured)).await;
        let (sender, task) = greeted.map_err(|error| closed(&error))?;
        Ok(Self { sender, _task: AbortOnDropHandle::new(tokio::spawn(task)) })
    }

    pub(super) async fn call<A: Default + Message + 'static>(
        &self,
        method: &'static str,
        request: impl Message + 'static,
    ) -> Result<A, Failure> {
        let mut sender = self.sender.clone();
        let send = tower::service_fn(move |request| sender.send_request(request));
        let mut grpc = Grpc::with_origin(send, Uri::from_static("https://localhost"))
            .max_decoding_message_size(LARGEST_ANSWER);
        let (request, method) = (tonic::Request::new(request), PathAndQuery::from_static(method));
        let answer = grpc.unary(request, method, ProstCodec::default()).await;
        answer.map(tonic::Response::into_inner).map_err(|status| Failure {
            cause: status.source().map_or_else(|| one_line(status.message(), 300), closed),
            is_not_found: status.code() == Code::NotFound,
        })
    }
}

fn closed(error: &(dyn Error + 'static)) -> String {
    tracing::debug!("a connection to etcd has ended: {}", root_cause(error));
    CLOSED.to_owned()
}

/// rustls's own texts hold the time.
fn distrusted(flaw: &CertificateError) -> &'static str {
    use CertificateError as Flaw;
    match flaw {
        Flaw::UnknownIssuer
        | Flaw::BadSignature
        | Flaw::UnsupportedSignatureAlgorithmForPublicKeyContext { .. } => {
            "its certificate is not signed by the cluster's etcd CA"
        }
        Flaw::Expired | Flaw::ExpiredContext { .. } => {
            "its certificate has expired; restart RKE2 there to renew it"
        }
        Flaw::NotValidYet | Flaw::NotValidYetContext { .. } => {
            "its certificate is not valid yet; check the clocks"
        }
        _ => "its certificate is not that of a server named localhost",
    }
}
