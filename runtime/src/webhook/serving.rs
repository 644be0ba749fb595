//! The certificate that the server presents, which can be swapped while it runs.

use std::sync::{Arc, LazyLock};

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

/// Cheap to clone.
#[derive(Clone, Debug, Default)]
pub(crate) struct Serving {
    pair: Arc<RwLock<Option<KeyPair>>>,
    authority: watch::Sender<Option<Vec<u8>>>,
}

impl Serving {
    pub(super) fn load(&self, chain: &[u8], key: &[u8], ca: &[u8]) -> Result<(), CertificateError> {
        let pair = KeyPair::parse(chain, key)?;
        let mut current = self.pair.write();
        if current.as_ref().is_none_or(|current| current.certified.cert != pair.certified.cert) {
            tracing::info!(expires = %pair.expires.date(), "loaded the webhook certificate");
            for (bound, time) in [("not_before", pair.begins), ("not_after", pair.expires)] {
                VALIDITY.with_label_values(&[bound]).set(time.unix_timestamp() as f64);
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
