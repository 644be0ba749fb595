//! The certificate that a server presents, which can be swapped while it runs.

use std::{
    fmt, io,
    net::{SocketAddr, TcpListener},
    sync::{Arc, LazyLock},
};

use axum_server::{
    accept::NoDelayAcceptor,
    tls_rustls::{RustlsAcceptor, RustlsConfig},
};
use parking_lot::RwLock;
use prometheus::GaugeVec;
use rustls::{
    crypto::aws_lc_rs,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
    server::{ClientHello, ResolvesServerCert},
    sign::CertifiedKey,
};
use time::OffsetDateTime;
use tokio::sync::watch;

use super::CertificateError;
use crate::metrics;

static VALIDITY: LazyLock<GaugeVec> = LazyLock::new(|| {
    metrics::gauge(
        "fleetwright_webhook_certificate_timestamp_seconds",
        "When the served certificate begins and ends.",
        &["bound"],
    )
});

#[derive(Debug)]
pub(crate) struct KeyPair {
    certified: Arc<CertifiedKey>,
    begins: OffsetDateTime,
    expires: OffsetDateTime,
}

impl KeyPair {
    /// Fails unless the key belongs to the certificate.
    pub(crate) fn parse(chain: &[u8], key: &[u8]) -> Result<Self, CertificateError> {
        let parse = || {
            let chain: Vec<_> = CertificateDer::pem_slice_iter(chain).collect::<Result<_, _>>().ok()?;
            let validity = x509_parser::parse_x509_certificate(chain.first()?).ok()?.1.validity().clone();
            let (begins, expires) = (validity.not_before.to_datetime(), validity.not_after.to_datetime());
            let key = PrivateKeyDer::from_pem_slice(key).ok()?;
            let certified = CertifiedKey::from_der(chain, key, &aws_lc_rs::default_provider()).ok()?;
            Some(Self { certified: Arc::new(certified), begins, expires })
        };
        parse().ok_or(CertificateError::Unusable)
    }
}

/// One of our servers that speak TLS.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Server {
    Webhook,
    Metrics,
}

/// The word in its flags, its Service and its Secret.
impl fmt::Display for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Webhook => "webhook",
            Self::Metrics => "metrics",
        })
    }
}

/// Cheap to clone.
#[derive(Clone, Debug)]
pub(crate) struct Serving {
    pub(crate) server: Server,
    pair: Arc<RwLock<Option<KeyPair>>>,
    authority: watch::Sender<Option<Vec<u8>>>,
}

impl Serving {
    /// Every handshake fails until a certificate is loaded.
    pub(crate) fn new(server: Server) -> Self {
        Self { server, pair: Arc::default(), authority: watch::Sender::default() }
    }

    /// A server on `listener` that presents whichever certificate is current.
    pub(crate) fn accept(
        self,
        listener: TcpListener,
    ) -> io::Result<axum_server::Server<SocketAddr, RustlsAcceptor<NoDelayAcceptor>>> {
        crate::servers::announce(&self.server.to_string(), &listener);
        let mut tls = rustls::ServerConfig::builder_with_provider(aws_lc_rs::default_provider().into())
            .with_safe_default_protocol_versions()
            .map_err(io::Error::other)?
            .with_no_client_auth()
            .with_cert_resolver(Arc::new(self));
        tls.alpn_protocols = vec![b"http/1.1".to_vec()];
        let server = axum_server::from_tcp_rustls(listener, RustlsConfig::from_config(Arc::new(tls)))?;
        // Otherwise a small answer can wait 40 ms for the acknowledgement of an earlier packet.
        Ok(server.map(|tls| tls.acceptor(NoDelayAcceptor::new())))
    }

    pub(super) fn load(&self, chain: &[u8], key: &[u8], ca: &[u8]) -> Result<(), CertificateError> {
        let pair = KeyPair::parse(chain, key)?;
        let mut current = self.pair.write();
        if current.as_ref().is_none_or(|current| current.certified.cert != pair.certified.cert) {
            tracing::info!(expires = %pair.expires.date(), "loaded the {} certificate", self.server);
            if self.server == Server::Webhook {
                for (bound, time) in [("not_before", pair.begins), ("not_after", pair.expires)] {
                    VALIDITY.with_label_values(&[bound]).set(time.unix_timestamp() as f64);
                }
            }
            *current = Some(pair);
        }
        self.authority.send_if_modified(|current| current.replace(ca.to_vec()).as_deref() != Some(ca));
        Ok(())
    }

    /// The CAs that clients need, as PEM. `None` until there is a certificate; empty if it came without any.
    pub(crate) fn authority(&self) -> watch::Receiver<Option<Vec<u8>>> {
        self.authority.subscribe()
    }

    pub(crate) fn is_ready(&self) -> bool {
        self.pair.read().as_ref().is_some_and(|pair| OffsetDateTime::now_utc() < pair.expires)
    }
}

impl ResolvesServerCert for Serving {
    fn resolve(&self, _: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        self.pair.read().as_ref().map(|pair| pair.certified.clone())
    }
}
