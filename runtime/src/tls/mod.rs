//! The certificates of our servers: from a folder, or issued by us and shared through a Secret.

mod files;
mod secret;
pub(crate) mod serving;

pub(crate) use files::follow_files;
pub(crate) use secret::SharedCertificate;
pub(crate) use serving::{Server, Serving};

/// Why there is no certificate to serve.
#[derive(Debug, thiserror::Error)]
pub(crate) enum CertificateError {
    #[error(transparent)]
    Api(#[from] crate::client::ApiError),
    #[error("cannot issue a certificate: {0}")]
    Issue(#[from] rcgen::Error),
    #[error("cannot read {0:?}: {1}")]
    Read(std::path::PathBuf, std::io::Error),
    #[error("tls.crt and tls.key must hold a PEM certificate and its private key")]
    Unusable,
}
